"""The compose file, the monitoring, the unit and the manifests, each before its real reader."""

import json
import re
import shutil
import urllib.request
from pathlib import Path

from fleet import LINE, eventually, free_address
from programs import DEPLOY, attempt, container, output, running

import qbound


def test_the_compose_file_validates_and_is_confined():
    config = json.loads(output("docker-compose", "config", "--format", "json", cwd=DEPLOY))
    services = config["services"]
    assert set(services) == {"qbound", "plant", "prometheus"}
    for service in services.values():
        assert service["read_only"] and service["cap_drop"] == ["ALL"]
        assert all(port["host_ip"] == "127.0.0.1" for port in service.get("ports", []))
    mounts = services["prometheus"]["volumes"]
    secrets = [mount["volume"]["subpath"] for mount in mounts if mount["type"] == "volume"]
    assert secrets == ["credentials/cert.pem", "credentials/read-only.token"]


def test_promtool_accepts_the_rules_and_they_fire():
    output("promtool", "check", "rules", DEPLOY / "monitoring/alerts.yml")
    output("promtool", "test", "rules", Path(__file__).with_name("alerts_test.yml"))


def test_prometheus_scrapes_the_server_and_sees_a_refutation(tmp_path):
    http, web, keys = free_address(), free_address(), tmp_path / "keys"
    shipped = (DEPLOY / "monitoring/prometheus.yml").read_text()
    config = shipped.replace("/credentials", str(keys)).replace("qbound:7341", http)
    (tmp_path / "prometheus.yml").write_text(config.replace("15s", "1s"))
    rules = Path(shutil.copy(DEPLOY / "monitoring/alerts.yml", tmp_path)).read_text()

    def query(expression):
        with urllib.request.urlopen(f"http://{web}/api/v1/query?query={expression}") as reply:
            return json.load(reply)["data"]["result"]

    flags = ["--credentials", str(keys), "--tls-name", "qbound", "--http", http]
    credentials = {"tls_ca": keys / "cert.pem", "token_file": keys / "read-write.token"}
    words = ["prometheus", "--config.file=prometheus.yml", "--storage.tsdb.path=history"]
    with (
        qbound.LocalServer(flags=flags) as server,
        qbound.Client(server.address, **credentials) as client,
        running(*words, f"--web.listen-address={web}", cwd=tmp_path, log=tmp_path / "log"),
    ):
        client.create_store("false", LINE).submit([0], [0], 1000, [0])
        alerts = eventually(lambda: query('ALERTS{alertname="QboundStoreRefuted"}'))
        assert [alert["metric"]["store"] for alert in alerts] == ["false"]
        for metric in set(re.findall(r"qbound_\w+", rules)):
            assert query(metric), metric


def test_systemd_accepts_the_unit_as_hardened(tmp_path):
    unit = (DEPLOY / "systemd/qbound.service").read_text()
    here = tmp_path / "qbound.service"
    here.write_text(unit.replace("/usr/bin/qbound-server", shutil.which("qbound-server")))
    verdict = attempt("systemd-analyze", "verify", here)
    assert verdict.returncode == 0 and "qbound.service" not in verdict.stderr
    report = output("systemd-analyze", "security", "--offline=true", "--threshold=20", here)
    print(report.splitlines()[-1])


def test_the_kubernetes_api_server_accepts_the_manifests(tmp_path):
    store, peers, api = (free_address() for _ in range(3))
    output("openssl", "genrsa", "-out", tmp_path / "key")
    (tmp_path / "tokens").write_text("secret,admin,1,system:masters\n")
    etcd = ["etcd", f"--listen-client-urls=http://{store}", f"--listen-peer-urls=http://{peers}"]
    etcd += [f"--advertise-client-urls=http://{store}", f"--initial-cluster=default=http://{peers}"]
    etcd += [f"--initial-advertise-peer-urls=http://{peers}"]
    server = ["kube-apiserver", f"--etcd-servers=http://{store}", "--token-auth-file=tokens"]
    server += ["--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--cert-dir=certs"]
    server += [f"--secure-port={api.partition(':')[2]}", "--endpoint-reconciler-type=none"]
    server += ["--service-account-key-file=key", "--service-account-signing-key-file=key"]
    server += [f"--service-account-issuer=https://{api}", "--service-cluster-ip-range=10.0.0.0/24"]
    kubectl = ["kubectl", "--kubeconfig=/dev/null", f"--cache-dir={tmp_path}/cache"]
    kubectl += [f"--server=https://{api}", "--token=secret"]
    kubectl += [f"--certificate-authority={tmp_path}/certs/apiserver.crt"]
    options = {"cwd": tmp_path, "log": tmp_path / "log"}
    with running(*etcd, **options), running(*server, **options):
        eventually((tmp_path / "certs/apiserver.crt").exists)
        eventually(lambda: attempt(*kubectl, "get", "--raw=/readyz").returncode == 0, 300)
        # The namespace warns of any pod that is not `restricted`.
        for folder in ("kubernetes", "kubernetes/simulators"):
            print(output(*kubectl, "apply", "--warnings-as-errors", "-k", DEPLOY / folder), end="")
        replicas = ["get", "statefulset/qbound", "-o=jsonpath={.spec.replicas}"]
        assert output(*kubectl, "-n", "qbound", *replicas) == "2"


def test_the_server_takes_the_flags_of_the_stateful_set(tmp_path, monkeypatch):
    output("qbound-server", "--credentials", tmp_path, "--make-credentials")
    text = " ".join(container("kubernetes", "server")["args"])
    for there, here in [
        ("/credentials", tmp_path),
        ("/backups", tmp_path),
        ("0.0.0.0:7341", free_address()),
        ("qbound:7340", free_address()),
    ]:
        text = text.replace(there, str(here))
    monkeypatch.setenv("QBOUND_SHARD", "1")
    with qbound.LocalServer(flags=text.split()) as server:
        words = ["qbound", "--server", server.address, "--tls-ca", tmp_path / "cert.pem"]
        words += ["--token-file", tmp_path / "read-only.token", "status", "s"]
        assert "shard 1 has not joined" in attempt(*words).stderr
