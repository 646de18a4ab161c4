"""How soon an action comes, beside a call that does nothing and beside a neural policy."""

import json
import subprocess
from argparse import Namespace
from pathlib import Path

import chain
import qbound
from harness import Server, Table, client_speed, typical


def latency(_: Namespace) -> None:
    """Act from C++ beside an empty call of its kind, on an idle store and on a busy one"""
    table = Table("store", "call" + 16 * " ", "median us", "of empty", "p99 us", "of empty")
    floor = {}
    for found in client_speed("calls"):
        if found["call"].startswith("empty"):
            floor = found
        figures = [(1e6 * found[key], found[key] / floor[key]) for key in ("median", "p99")]
        table.row(found["setting"], found["call"], *figures[0], *figures[1])


def local(options: Namespace) -> None:
    """A policy in process, beside Stable-Baselines3's predict under --peer-python"""
    script = Path(__file__).with_name("predict_peer.py")
    theirs = json.loads(subprocess.check_output([options.peer_python, script]))["seconds"]
    table = Table("policy", "us", "predict us", "ratio")
    times = {f"C++, {found['plant']}": found["seconds"] for found in client_speed("local")}
    with Server() as server, qbound.Client(server.address) as client:
        store = client.create_store("chain", chain.spec(4, discount=0.99))
        store.submit(*chain.random_steps(4, 30_000))
        store.settle()
        policy, states = store.frozen_policy(), list(chain.random_steps(4, 1000, seed=1)[0])
        times["Python, chain"] = typical(lambda: [policy.act(s) for s in states], 20) / len(states)
    for name, ours in times.items():
        table.row(name, 1e6 * ours, 1e6 * theirs, theirs / ours)
