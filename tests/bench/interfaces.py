"""Each feature through Python, the command and the page, on a small store and on a large one.

Each table begins with its floor: what the interface takes to do next to nothing.
"""

import socket
import tempfile
from argparse import Namespace
from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import partial
from http.client import HTTPConnection
from pathlib import Path

import grpc
import numpy as np

import chain
import qbound
from harness import Server, Table, seconds, typical

SIZES = 1000, 100_000
Features = dict[str, Callable[[], object]]


def _compare(features: Callable[[Server, qbound.Store, int, ExitStack], Features]) -> None:
    """Features that change the store come last. Quick ones are repeated for a fifth of a second."""
    times: dict[str, list[float]] = {}
    for size in SIZES:
        with socket.create_server(("127.0.0.1", 0)) as free:
            http = f"127.0.0.1:{free.getsockname()[1]}"
        with ExitStack() as resources:
            server = resources.enter_context(Server(flags=["--http", http]))
            server.http = http
            client = resources.enter_context(qbound.Client(server.address))
            store = client.create_store("chain", chain.spec(2, certified=True))
            store.submit(*chain.random_steps(2, size))
            store.settle()
            for name, work in features(server, store, size, resources).items():
                first = seconds(work)
                time = typical(work, int(0.2 / first)) if first < 0.2 else first
                times.setdefault(name, []).append(1e3 * time)
    table = Table("", *(f"ms, n = {size:,}" for size in SIZES))
    for name, row in times.items():
        table.row(name, *row)


def _python(server: Server, store: qbound.Store, size: int, resources: ExitStack) -> Features:
    steps = chain.random_steps(2, size, seed=1)
    channel = resources.enter_context(grpc.insecure_channel(server.address))
    controller = resources.enter_context(store.controller())
    return {
        "an empty call": lambda: channel.unary_unary("/grpc.health.v1.Health/Check")(b""),
        "act": lambda: store.act([0.5, 0]),
        "controller.act": lambda: controller.act([0.5, 0], [0], 10),
        "status": store.status,
        "evaluate Q at n": lambda: store.evaluate(*steps[:2]),
        "evaluate V at n": lambda: store.evaluate(steps[0]),
        "frozen_policy": store.frozen_policy,
        "forecast": lambda: store.forecast(0.01),
        "suggest_slopes": store.suggest_slopes,
        "transitions": store.transitions,
        "suggest n": lambda: store.suggest(size),
        "submit n": lambda: store.submit(*steps),
        "submit 1": lambda: store.submit(*(column[:1] for column in steps)),
    }


def _command(server: Server, _: qbound.Store, size: int, resources: ExitStack) -> Features:
    folder = Path(resources.enter_context(tempfile.TemporaryDirectory()))
    rows = np.column_stack(chain.random_steps(2, size, seed=1))
    np.savetxt(folder / "log.csv", rows, "%.9g", ",", header="x0,x1,u,r,y0,y1", comments="")
    columns = "--state x0,x1 --action u --reward r --next-state y0,y1 --discount 0.9"
    names = map(str, range(1_000_000))
    lines = {
        "--version": "--version",
        "act": "act chain --state 0.5,0",
        "status": "status chain",
        "log": "log chain --csv",
        "slice": "slice chain --over x0,x1 --points 101",
        "diagnose": "diagnose chain",
        "export-policy": f"export-policy chain --output {folder}/chain.c",
        "export-policy, shrunk": f"export-policy chain --output {folder}/chain.c --max-bytes 8KiB",
        "snapshot create": "snapshot create chain",
    }
    features: Features = {k: partial(server.command, *line.split()) for k, line in lines.items()}
    return features | {
        "export-store": lambda: server.command("export-store", "chain", folder / next(names)),
        "import n rows": lambda: server.command(
            "import", next(names), folder / "log.csv", *columns.split()
        ),
    }


def _page(server: Server, _: qbound.Store, _size: int, resources: ExitStack) -> Features:
    def get(path: str) -> None:
        with closing(HTTPConnection(server.http)) as connection:
            connection.request("GET", path)
            reply = connection.getresponse()
            if (body := reply.read()) and reply.status != 200:
                raise RuntimeError(f"{path}: {body!r}")

    paths = {
        "a probe": "/healthz",
        "metrics": "/metrics",
        "a 64 by 64 slice": "/page/slice?store=chain&axes=0,1&window=-1,1,-1,1&at=0,0,0&cells=64",
    }
    return {name: partial(get, path) for name, path in paths.items()}


def python(_: Namespace) -> None:
    """The Python client, on a store of n transitions"""
    _compare(_python)


def command(_: Namespace) -> None:
    """The command, on a store of n transitions"""
    _compare(_command)


def page(_: Namespace) -> None:
    """What the page asks for, on a store of n transitions"""
    _compare(_page)
