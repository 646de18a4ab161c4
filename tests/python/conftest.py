import os

import numpy as np
import pytest
from desk import Desk

import qbound


@pytest.fixture(autouse=True)
def no_server_of_the_users(monkeypatch):
    for name in [name for name in os.environ if name.startswith("QBOUND_")]:
        monkeypatch.delenv(name)


@pytest.fixture
def server():
    with qbound.LocalServer() as server:
        yield server


@pytest.fixture
def client(server):
    with qbound.Client(server.address) as client:
        yield client


@pytest.fixture
def line(client):
    """An empty store for the plant of `line_steps`."""
    state, action = [qbound.axis("x", -1, 1)], [qbound.axis("a", -1, 1)]
    spec = qbound.spec(state, action, 0.8, slopes=[5, 0.5], value_range=(-5, 2))
    return client.create_store("line", spec)


@pytest.fixture
def line_steps():
    """Makes that many seeded (states, actions, rewards, next_states)."""

    def steps(count):
        x, a = np.random.default_rng(0).uniform(-1, 1, (2, count, 1))
        after = np.clip(x + 0.1 * a, -1, 1)
        return x, a, -np.abs(after[:, 0]), after

    return steps


@pytest.fixture(scope="module")
def shared_server():
    with qbound.LocalServer() as server:
        yield server


@pytest.fixture
def desk(shared_server, tmp_path):
    desk = Desk(shared_server.address, tmp_path)
    yield desk
    for store in desk.stores():
        desk.text(f"delete {store}")
