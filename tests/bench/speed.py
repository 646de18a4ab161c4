"""How fast the clients are."""

import subprocess
import time
from argparse import Namespace
from collections.abc import Callable
from statistics import median

import numpy as np

import qbound
from harness import ROOT, Server, Table


def latency(_: Namespace) -> None:
    """The C++ client: an action beside an empty call, and the writer's rate"""
    subprocess.run(ROOT / "build/tests/client_speed", check=True)


def _time(table: Table, name: str, call: Callable[[], object], repeats: int) -> None:
    wall, cpu = [], time.process_time()
    for _ in range(repeats):
        start = time.perf_counter()
        call()
        wall.append(time.perf_counter() - start)
    table.row(name, 1e3 * median(wall), 1e3 * (time.process_time() - cpu) / repeats)


def python(_: Namespace) -> None:
    """The Python client, on small and on large arrays"""
    x, a = np.random.default_rng(0).uniform(-1, 1, (2, 1_000_000))
    after = np.clip(x + 0.1 * a, -1, 1)
    axes = [qbound.axis("x", -1, 1)], [qbound.axis("a", -1, 1)]
    table = Table("call", "median ms", "client CPU ms")
    with Server() as server, qbound.Client(server.address) as client:
        spec = qbound.spec(*axes, 0.8, slopes=[5, 0.5], value_range=(-5, 2))
        store = client.create_store("line", spec)

        def submit(rows: int) -> None:
            store.submit(x[:rows], a[:rows], -np.abs(after[:rows]), after[:rows])

        submit(1000)
        store.settle()
        _time(table, "act", lambda: store.act([0.5]), 1000)
        with store.controller() as controller:
            _time(table, "controller.act", lambda: controller.act([0.5], [0], 10), 1000)
        with store.local_policy() as policy:
            rows = list(x[:1000, None])
            _time(table, "1,000 acts in process", lambda: [policy.current.act(s) for s in rows], 20)
        _time(table, "evaluate 1", lambda: store.evaluate(x[:1], a[:1]), 1000)
        _time(table, "evaluate 100,000", lambda: store.evaluate(x[:100_000], a[:100_000]), 3)
        _time(table, "suggest 100,000", lambda: store.suggest(100_000), 3)
        _time(table, "submit 1", lambda: submit(1), 200)
        _time(table, "submit 1,000,000", lambda: submit(1_000_000), 1)
        _time(table, "read those back", store.transitions, 1)
