"""What a plant costs: pendulums that explore at 10 Hz, each on its own store, through the proxy."""

import math
import os
import threading
import time
from collections import Counter
from pathlib import Path

from fleet import Fleet
from programs import output

import qbound

PLANTS, PERIOD, WARM_UP, SECONDS = 50, 0.1, 60, 60
STATE = [qbound.axis("angle", -math.pi, math.pi, periodic=True), qbound.axis("rate", -8, 8)]
SPEC = qbound.spec(STATE, [qbound.axis("torque", -2, 2)], 0.95)


def swing(store, angle, steps, stopping):
    rate, phase = 0.0, angle * PERIOD
    with store.controller() as controller:
        while not stopping.wait(PERIOD - (time.monotonic() + phase) % PERIOD):
            (torque,) = controller.act([angle, rate], [0], 5, "explore").action
            faster = max(-8, min(8, rate + 0.75 * math.sin(angle) + 0.15 * torque))
            after = math.remainder(angle + 0.05 * faster, math.tau)
            controller.record([angle, rate], [torque], -(angle**2) - rate**2 / 10, [after, faster])
            angle, rate = after, faster
            steps[store.name] += 1


def usage(fleet):
    """CPU seconds and bytes. The learners are the threads of low priority."""
    used = Counter()
    workers = output("ps", "-o", "pid=", "--ppid", fleet.proxy.pid).split()
    for name, pid in [("shard", fleet.shards[0].pid), *(("proxy", pid) for pid in workers)]:
        process = Path(f"/proc/{pid}")
        for stat in (process / "stat", *process.glob("task/*/stat")):
            fields = stat.read_text().rpartition(")")[2].split()
            seconds = (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")
            if stat.parent == process:
                used[f"{name} cpu"] += seconds
                used[f"{name} memory"] += int(fields[21]) * os.sysconf("SC_PAGE_SIZE")
            elif name == "shard" and int(fields[16]) > os.nice(0):
                used["learning cpu"] += seconds
    return used


def test_costs_of_a_plant(tmp_path):
    steps, stopping = Counter(), threading.Event()
    with Fleet(tmp_path, ["--store-memory-mib", "8"]) as fleet:
        fleet.grow(1)
        fleet.command("reshard", 1)
        idle = usage(fleet)
        clients = [qbound.Client(fleet.address, **fleet.credentials) for _ in range(PLANTS)]
        plants = [
            threading.Thread(
                target=swing, args=(client.create_store(f"p{k}", SPEC), k / PLANTS, steps, stopping)
            )
            for k, client in enumerate(clients)
        ]
        for plant in plants:
            plant.start()
        time.sleep(WARM_UP)
        before, first = usage(fleet), steps.total()
        time.sleep(SECONDS)
        after, count = usage(fleet), steps.total() - first
        stopping.set()
        for plant in plants:
            plant.join()
        assert sum(store.transitions for store in fleet.client.list_stores()) == steps.total()
        fleet.shards[0].stop()
        logs = sum(path.stat().st_size for path in fleet.data_dir(0).glob("stores/*.log.db"))
        others = sum(path.stat().st_size for path in fleet.data_dir(0).glob("stores/*")) - logs

    print(f"{count / SECONDS:.0f} steps a second")
    for name in ("shard cpu", "learning cpu", "proxy cpu"):
        print(f"{name}: {(after[name] - before[name]) / count * 1e6:.0f} µs a step")
    for name in ("shard memory", "proxy memory"):
        print(f"{name}: {(after[name] - idle[name]) / PLANTS / 2**20:.2f} MiB a plant")
    print(f"log: {logs / steps.total():.0f} bytes a step")
    print(f"snapshots: {others / PLANTS / 2**20:.2f} MiB a plant")
