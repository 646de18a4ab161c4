"""How the server does with much data, and with a second core."""

import math
import os
import signal
import sqlite3
import tempfile
from argparse import Namespace
from contextlib import closing
from functools import partial
from time import perf_counter, sleep
from typing import NamedTuple

import numpy as np

import chain
import qbound
from harness import Server, Table, client_speed, seconds
from qbound.v1.spec_pb2 import Approximator

LEARNERS = {"estimate": False, "bounds and estimate": True}


class Learning(NamedTuple):
    seconds: float  # to store and learn
    mib: float
    again: float  # seconds to learn from the log alone


def _learning(count: int, certified: bool, cores: int, *, again: bool = True) -> Learning:
    steps = chain.random_steps(3, count)
    spec = partial(chain.spec, 3, certified=certified, memory_budget_mib=8192)  # to keep them all
    everywhere = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(everywhere)[:cores])  # the server inherits it
    with Server(flags=["--memory-mib", "16384"]) as server, qbound.Client(server.address) as client:
        os.sched_setaffinity(0, everywhere)
        store = client.create_store("chain", spec())
        time = seconds(lambda: store.submit(*steps)) + seconds(store.settle)
        mib = server.peak_mib()
        if not again:
            return Learning(time, mib, math.nan)
        update = seconds(lambda: store.update(spec(discount=0.499)))
        return Learning(time, mib, update + seconds(store.settle))


def growth(_: Namespace) -> None:
    """Learning 100,000 transitions on one core and on two (best of three), and ten times as many"""
    headings = "seconds", "1 core / 2", "from the log", "time at 10x", "memory at 10x"
    table = Table("learner", *headings)
    for name, certified in LEARNERS.items():
        runs = [[_learning(100_000, certified, cores) for cores in (1, 2)] for _run in range(3)]
        one, two = (Learning(*best) for best in np.min(runs, axis=0))
        more = _learning(1_000_000, certified, 2, again=False)
        speedups = one.seconds / two.seconds, one.again / two.again
        table.row(name, two.seconds, *speedups, more.seconds / two.seconds, more.mib / two.mib)


def _bare_sqlite(states: int, count: int) -> float:
    """The seconds that it takes to write the bytes of the log, in batches of the same size."""
    blob = np.random.default_rng(0).random((10_000, 2 * states + 3)).tobytes()
    with tempfile.TemporaryDirectory() as folder, closing(sqlite3.connect(f"{folder}/db")) as db:
        db.executescript(
            "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; CREATE TABLE log (rows BLOB)"
        )

        def write() -> None:
            with db:
                db.execute("INSERT INTO log VALUES (?)", [blob])

        return sum(seconds(write) for _ in range(count // 10_000))


def log(_: Namespace) -> None:
    """Storing beside bare SQLite, and the first answer after a restart on ten million"""
    table = Table("", "transitions", "seconds", "bare SQLite", "share of its rate")
    (found,) = client_speed("writer")
    bare = _bare_sqlite(found["states"], found["transitions"])
    table.row("C++", found["transitions"], found["seconds"], bare, bare / found["seconds"])
    steps = chain.random_steps(3, 1_000_000)
    bare = _bare_sqlite(3, 10_000_000)
    with Server() as server:
        with qbound.Client(server.address) as client:
            store = client.create_store("chain", chain.spec(3))
            time = sum(seconds(lambda: store.submit(*steps)) for _round in range(10))
            table.row("Python", 10_000_000, time, bare, bare / time)
            table.row("then settle", "", seconds(store.settle))
        for how in signal.SIGKILL, signal.SIGTERM:
            server.stop(how)
            start = seconds(server.start)
            with qbound.Client(server.address) as client:
                answer = seconds(partial(_first_answer, client.store("chain")))
            table.row(f"restart after {how.name}", "", start + answer)


def _first_answer(store: qbound.Store) -> None:
    try:
        store.act([0, 0, 0])
    except qbound.Error:  # it has no snapshot, and is still learning
        store.settle()
        store.act([0, 0, 0])


def evaluate(_: Namespace) -> None:
    """Q at a million points, in batches from Python"""
    table = Table("bounds", "blocks", "points a second")
    points = chain.random_steps(2, 1_000_000, seed=1)[:2]
    grid = Approximator(kind=Approximator.KIND_SLOPED_BLOCKS, one_pass=True)
    for name, approximator, count in (
        ("sloped blocks", grid, 210_000),
        ("pyramids", None, 500_000),
    ):
        spec = chain.spec(2, certified=True)
        if approximator:
            spec.value_slopes.approximator.CopyFrom(approximator)
        with Server() as server, qbound.Client(server.address) as client:
            store = client.create_store("chain", spec)
            store.submit(*chain.random_steps(2, count))
            store.settle()
            time = seconds(partial(store.evaluate, *points))
            table.row(name, store.status().blocks, len(points[0]) / time)


def fresh(_: Namespace) -> None:
    """Seconds from a plant's first step in a new place until Act knows that place"""
    table = Table("transitions before", "bounds", "estimate")
    place, random = np.array([0.8, 0.8]), np.random.default_rng(0)
    for count in 6000, 60_000, 600_000:
        with Server() as server, qbound.Client(server.address) as client:
            store = client.create_store("chain", chain.spec(2, certified=True))
            states, actions, _rewards, _after = chain.random_steps(2, count)
            store.submit(*chain.step((states - 1) / 2, actions))
            store.settle()
            first, start = store.act(place).value, perf_counter()
            bounds = estimate = math.inf
            while max(bounds, estimate) == math.inf and (now := perf_counter() - start) < 30:
                reply = store.act(place)
                if reply.value.upper - reply.value.lower < 0.9 * (first.upper - first.lower):
                    bounds = min(bounds, now)
                if reply.coverage > 0.5:
                    estimate = min(estimate, now)
                near = place + random.uniform(-0.05, 0.05, (1, 2))
                store.submit(*chain.step(near, random.uniform(-1, 1, (1, 1))))
                sleep(0.01)
            table.row(count, bounds, estimate)
