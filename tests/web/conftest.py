import os
import shutil
import socket

import pytest
from selenium import webdriver

import qbound


@pytest.fixture(autouse=True)
def no_server_of_the_users(monkeypatch):
    for name in [name for name in os.environ if name.startswith("QBOUND_")]:
        monkeypatch.delenv(name)


@pytest.fixture
def serve():
    """Starts a server with the given flags. Its `port` is that of HTTP."""
    servers = []

    def start(*flags):
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        servers.append(qbound.LocalServer(flags=["--http", f"127.0.0.1:{port}", *map(str, flags)]))
        servers[-1].port = port
        return servers[-1]

    yield start
    for server in servers:
        server.close()


@pytest.fixture
def server(serve):
    return serve()


@pytest.fixture
def client(server):
    with qbound.Client(server.address) as client:
        yield client


@pytest.fixture(scope="session")
def chromium():
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    options.accept_insecure_certs = True
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    flags = [
        "headless",
        "window-size=1440,1500",
        "disable-gpu",
        "disable-background-networking",
        "disable-component-update",
        "no-proxy-server",
        # It is offline, but for another site whose name leads to this machine.
        "host-resolver-rules=MAP other.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    ]
    for flag in flags + ["no-sandbox"] * (os.geteuid() == 0):
        options.add_argument(f"--{flag}")
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as driver:
        yield driver


@pytest.fixture
def browser(chromium):
    """Fails the test if a script throws, or breaks the content security policy."""
    yield chromium
    errors = [entry for entry in chromium.get_log("browser") if entry["source"] != "network"]
    chromium.get("about:blank")
    assert errors == []
