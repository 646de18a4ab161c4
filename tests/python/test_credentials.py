"""TLS and tokens, through the Python client and, by way of the command, the C++ one."""

import subprocess

import pytest

import qbound

SPEC = qbound.spec([qbound.axis("x")], [qbound.axis("a", -1, 1)], 0.9)


def through_python(address, **credentials):
    with qbound.Client(address, timeout=1, **credentials) as client:
        try:
            client.list_stores()
            client.timeout = 30
            client.create_store("rig", SPEC).submit([0], [0], 0, [0])
        except qbound.Error as error:
            return error.code
    return "OK"


def through_command(address, **credentials):
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in credentials.items()]
    words = ["plant", "car-on-hill", "--transitions", "5"]
    result = subprocess.run(["qbound", "--server", address, *flags, *words], capture_output=True)
    return result.stderr.decode().split(": ")[1] if result.returncode else "OK"


@pytest.fixture(params=[through_python, through_command])
def outcome(request):
    return request.param


def test_tls_and_tokens(outcome, tmp_path):
    flags = ["--credentials", str(tmp_path), "--tls-name", "rig.test"]
    tls = {"tls_ca": tmp_path / "cert.pem"}
    writing, reading = tmp_path / "read-write.token", tmp_path / "read-only.token"
    with qbound.LocalServer(flags=flags) as server:
        assert outcome(server.address, **tls, token_file=writing) == "OK"
        assert outcome(server.address, **tls, token_file=writing, tls_name="rig.test") == "OK"
        assert (
            outcome(server.address, **tls, token_file=writing, tls_name="x.test") == "UNAVAILABLE"
        )
        assert outcome(server.address, **tls, token_file=reading) == "PERMISSION_DENIED"
        assert outcome(server.address, **tls) == "UNAUTHENTICATED"
        assert outcome(server.address) == "UNAVAILABLE"


def test_credentials_come_from_the_environment_unless_given(outcome, tmp_path, monkeypatch):
    monkeypatch.setenv("QBOUND_CLIENT_TLS_CA", str(tmp_path / "cert.pem"))
    monkeypatch.setenv("QBOUND_CLIENT_TOKEN_FILE", str(tmp_path / "read-write.token"))
    with qbound.LocalServer(flags=["--credentials", str(tmp_path)]) as server:
        assert outcome(server.address) == "OK"
        reading = tmp_path / "read-only.token"
        assert outcome(server.address, token_file=reading) == "PERMISSION_DENIED"


def test_mutual_tls(outcome, tmp_path):
    cert, key = tmp_path / "client.pem", tmp_path / "client.key"
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=rig"
    subprocess.run([*request.split(), "-out", cert, "-keyout", key], check=True)
    flags = ["--credentials", str(tmp_path), "--tls-client-ca", str(cert)]
    options = {"tls_ca": tmp_path / "cert.pem", "token_file": tmp_path / "read-write.token"}
    with qbound.LocalServer(flags=flags) as server:
        assert outcome(server.address, **options, tls_cert=cert, tls_key=key) == "OK"
        assert outcome(server.address, **options) == "UNAVAILABLE"
