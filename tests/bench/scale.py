"""How the server does with much data, and with a second core."""

import os
import sqlite3
import tempfile
from argparse import Namespace
from pathlib import Path

import numpy as np

import chain
import qbound
from harness import Server, Table, seconds

LEARNERS = {"estimate": False, "bounds and estimate": True}


def _learning(count: int, certified: bool, cores: int) -> tuple[float, float]:
    """The seconds and the MiB that it takes to store and learn so many transitions."""
    steps = chain.random_steps(3, count)
    everywhere = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(everywhere)[:cores])  # the server inherits it
    with Server() as server, qbound.Client(server.address) as client:
        os.sched_setaffinity(0, everywhere)
        store = client.create_store("chain", chain.spec(3, certified=certified))
        return seconds(lambda: store.submit(*steps)) + seconds(store.settle), server.peak_mib()


def growth(_: Namespace) -> None:
    """Learning 100,000 transitions on one core and on two, and ten times as many"""
    table = Table("learner", "seconds", "1 core / 2", "time at 10x", "memory at 10x")
    for name, certified in LEARNERS.items():
        alone, _mib = _learning(100_000, certified, 1)
        time, mib = _learning(100_000, certified, 2)
        more_time, more_mib = _learning(1_000_000, certified, 2)
        table.row(name, time, alone / time, more_time / time, more_mib / mib)


def _bare_sqlite(path: Path, blobs: list[bytes]) -> None:
    database = sqlite3.connect(path)
    database.executescript(
        "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; CREATE TABLE log (rows BLOB)"
    )
    for blob in blobs:
        with database:
            database.execute("INSERT INTO log VALUES (?)", [blob])
    database.close()


def log(_: Namespace) -> None:
    """Storing ten million transitions beside bare SQLite, and the first answer after a restart"""
    steps = chain.random_steps(3, 1_000_000)
    blobs = [part.tobytes() for part in np.split(np.column_stack(steps), 100)] * 10
    table = Table("", "seconds")
    with tempfile.TemporaryDirectory() as directory:
        table.row("bare SQLite", seconds(lambda: _bare_sqlite(Path(directory, "bare"), blobs)))
    with Server() as server:
        with qbound.Client(server.address) as client:
            store = client.create_store("chain", chain.spec(3))
            table.row("submit", sum(seconds(lambda: store.submit(*steps)) for _round in range(10)))
            table.row("then settle", seconds(store.settle))
        server.stop()
        start = seconds(server.start)
        with qbound.Client(server.address) as client:
            answer = seconds(lambda: client.store("chain").act([0, 0, 0]))
        table.row("restart to an answer", start + answer)


def evaluate(_: Namespace) -> None:
    """Evaluate in batches from Python, with bounds from 100,000 transitions"""
    table = Table("", "blocks", "points a second")
    points = chain.random_steps(3, 300_000, seed=1)[:2]
    with Server() as server, qbound.Client(server.address) as client:
        store = client.create_store("chain", chain.spec(3, certified=True))
        store.submit(*chain.random_steps(3, 100_000))
        store.settle()
        time = seconds(lambda: store.evaluate(*points))
        table.row("Q", store.status().blocks, len(points[0]) / time)
