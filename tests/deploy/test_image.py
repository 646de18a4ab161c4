"""The Dockerfile, built and run by buildah. That needs root."""

import json
import os
import re
import shutil
import signal
from contextlib import contextmanager
from pathlib import Path

import pytest
from fleet import ROOT, eventually, free_address
from programs import attempt, output, running

WORK = ROOT / "build/deploy"
BUILDAH = ["buildah", "--root", WORK / "images", "--runroot", WORK / "run", "--storage-driver=vfs"]
BASE = "docker.io/library/debian:bookworm-slim"
CONDA = "docker.io/mambaorg/micromamba:2"


def provide_base():
    """No registry is asked: a minimal Debian and the micromamba on PATH stand in for the bases."""
    if BASE.partition(":")[0] in output(*BUILDAH, "images"):
        return
    sources = output("apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian")
    shutil.rmtree(WORK / "base", ignore_errors=True)
    output("debootstrap", "--variant=minbase", "bookworm", WORK / "base", sources.split()[0])
    blank = output(*BUILDAH, "from", "scratch").strip()
    output(*BUILDAH, "add", blank, WORK / "base", "/")
    if trusted := os.environ.get("SSL_CERT_FILE"):  # a mirror may have an authority of its own
        output(*BUILDAH, "copy", blank, os.path.realpath(trusted), "/etc/mirror.pem")
        output(*BUILDAH, "config", "--env", "MAMBA_SSL_VERIFY=/etc/mirror.pem", blank)
    output(*BUILDAH, "commit", "--rm", blank, BASE)
    blank = output(*BUILDAH, "from", "scratch").strip()
    output(*BUILDAH, "copy", blank, os.path.realpath(shutil.which("micromamba")), "/bin/micromamba")
    output(*BUILDAH, "commit", "--rm", blank, CONDA)
    shutil.rmtree(WORK / "base")


@pytest.fixture(scope="module")
def image():
    """A container of the image, and the image's settings. KEEP_IMAGE=1 takes the last one built."""
    assert os.geteuid() == 0, "debootstrap and buildah's chroot need root"
    if not os.environ.get("KEEP_IMAGE"):
        provide_base()
        flags = ["--isolation", "chroot", "--pull-never", "--format", "docker", "-t", "qbound"]
        output(*BUILDAH, "bud", *flags, ROOT)
        output(*BUILDAH, "rmi", "--prune")
    name = output(*BUILDAH, "from", "--pull-never", "qbound").strip()
    yield name, json.loads(output(*BUILDAH, "inspect", "--type", "image", "qbound"))
    output(*BUILDAH, "rm", name)


def server_below(pid):
    if Path(f"/proc/{pid}/comm").read_text() == "qbound-server\n":
        return pid
    children = attempt("ps", "-o", "pid=", "--ppid", pid).stdout.split()
    return next(filter(None, map(server_below, map(int, children))), None)


def test_the_image_is_under_150_mb(image):
    root = output(*BUILDAH, "mount", image[0]).strip()
    size = int(output("du", "--summarize", "--bytes", root).split()[0])
    print(f"{size / 1e6:.1f} MB unpacked")
    assert size < 150e6


def test_it_is_healthy_learns_line_and_has_it_after_a_restart(image, tmp_path):
    name, config = image[0], image[1]["Docker"]["config"]
    assert list(config["Volumes"]) == ["/data"]
    address = free_address()
    inside = [*BUILDAH, "run", "--isolation=chroot", f"--env=QBOUND_LISTEN={address}"]
    inside += ["--env=QBOUND_TLS_NAME=qbound", name, "--"]
    # As an engine does, buildah makes the volume on the first run, and keeps it for the next.
    assert "line" in output(*inside, "sh", "-c", "qbound plant && date")
    container = json.loads(output(*BUILDAH, "inspect", name))["ContainerID"]
    (data,) = WORK.glob(f"images/vfs-containers/{container}/userdata/buildah-volumes/*")
    outside = ["qbound", "--json", "--server", address, "--tls-ca", data / "credentials/cert.pem"]
    token = ["--token-file", data / "credentials/read-write.token"]

    def healthy():
        return attempt(*inside, *config["Healthcheck"]["Test"][1:]).returncode == 0

    @contextmanager
    def serving():
        assert not healthy()
        with running(
            *inside, *config["Entrypoint"], *config["Cmd"], log=tmp_path / "log"
        ) as engine:
            server = eventually(lambda: server_below(engine.pid))
            try:
                eventually(healthy)
                assert re.search(r"Uid:\s+10001\s", Path(f"/proc/{server}/status").read_text())
                yield
            finally:
                os.kill(server, signal.SIGTERM)
                assert engine.wait(60) == 0

    with serving():
        assert "UNAUTHENTICATED" in attempt(*outside, "list").stderr
        learned = json.loads(output(*outside, *token, "plant", "line", "--transitions", 1000))
        assert learned["average_width"] < 0.6
    with serving():
        store = json.loads(output(*outside, *token, "status", "line"))["store"]
        acted = json.loads(output(*outside, *token, "act", "line", "--state", 0.5))
    assert (store["transitions"], store["guarantee"]) == ("1000", "GUARANTEE_CERTIFIED")
    assert acted["action"][0] < -0.5
    assert (tmp_path / "log").read_text().count('"event":"stopped"') == 2
    print(f"width {learned['average_width']:.3f} from 1000 transitions, all there after a restart")
