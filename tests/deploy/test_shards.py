"""Thirty stores under load, while a shard is killed and another is added."""

import os
import signal
import socketserver
import subprocess
import threading
from contextlib import contextmanager

import pytest
from fleet import Fleet, Load, eventually
from programs import DEPLOY, PIPES, attempt, container, finish, start_job

NAMES = [f"plant-{k:02}" for k in range(30)]


class LoopbackNames(socketserver.BaseRequestHandler):
    """Stands in for a cluster's DNS: every name is 127.0.0.1."""

    def handle(self):
        query, socket = self.request
        question = query[12 : query.index(0, 12) + 5]
        is_ipv4 = question.endswith(b"\0\1\0\1")
        head = query[:2] + bytes([0x81, 0x80, 0, 1, 0, is_ipv4, 0, 0, 0, 0])
        answer = bytes([0xC0, 12, 0, 1, 0, 1, 0, 0, 0, 1, 0, 4, 127, 0, 0, 1])
        socket.sendto(head + question + answer * is_ipv4, self.client_address)


@contextmanager
def name_server():
    with socketserver.UDPServer(("127.0.0.1", 0), LoopbackNames) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"127.0.0.1:{server.server_address[1]}"
        server.shutdown()


@pytest.fixture
def fleet(tmp_path):
    with Fleet(tmp_path, ["--store-memory-mib", "4"]) as fleet:
        yield fleet


def test_nothing_is_lost_or_doubled(fleet):
    fleet.grow(2)
    fleet.command("reshard", 2)
    load = Load(fleet.client, NAMES, pause=0.1)
    load.await_progress()

    def kill_and_bring_back(shard):
        theirs = fleet.stores_of(shard)
        fleet.shards[shard].stop(signal.SIGKILL)
        for name in theirs:
            creation = fleet.command("plant", "line", "--store", name, check=False)
            assert "UNAVAILABLE" in creation.stderr
        load.await_progress(set(NAMES) - set(theirs))
        fleet.shards[shard].start()
        load.await_progress()
        print(f"shard {shard} killed: its {len(theirs)} stores were UNAVAILABLE, the rest went on")

    kill_and_bring_back(1)
    fleet.grow(3)
    load.await_progress()
    for victim in (None, fleet.shards[2], fleet.shards[0]):
        with subprocess.Popen(fleet.words("reshard", 3), **PIPES) as move:
            assert move.stdout.readline().startswith("Moved")
            victim.stop(signal.SIGKILL) if victim else move.kill()
            move.communicate()
            assert move.returncode != 0
        if victim:
            victim.start()
            fleet.await_shards()
        killed = f"shard {fleet.shards.index(victim)}" if victim else "the command"
        print(f"reshard 3 broken off by killing {killed}, with {len(fleet.stores_of(2))} moved")
    print(fleet.command("reshard", 3).stdout, end="")
    load.await_progress()
    kill_and_bring_back(2)

    total = load.check()
    homes = [fleet.stores_of(shard) for shard in range(3)]
    assert all(homes) and sorted(name for home in homes for name in home) == NAMES
    assert sum(store.transitions for store in fleet.client.list_stores()) == total
    print(f"{total} transitions sent, and each log is exactly what its plant sent")
    assert str(total) in finish(start_job(fleet, container("kubernetes", "backup")))


def test_the_command_rides_out_a_kill_and_a_move(fleet):
    """Its simulators use the C++ library's controller and writer."""
    fleet.grow(1)
    fleet.command("reshard", 1)
    plants = []
    for name, sample in zip(NAMES, ["online", "suggested"] * 3, strict=False):
        words = ["plant", "line", "--store", name, "--sample", sample, "--transitions", 4000]
        plants.append(subprocess.Popen(fleet.words("--wait", *words), **PIPES))
    eventually(lambda: sum(store.transitions > 0 for store in fleet.client.list_stores()) == 6)
    fleet.shards[0].stop(signal.SIGKILL)
    fleet.shards[0].start()
    fleet.grow(2)
    fleet.command("reshard", 2)
    assert fleet.stores_of(1)
    for plant in plants:
        finish(plant)
    assert [store.transitions for store in fleet.client.list_stores()] == [4000] * 6


needs_names = pytest.mark.skipif(
    int(attempt("nginx", "-v").stderr.split(".")[1]) < 28, reason="names need nginx 1.28"
)


@needs_names
def test_the_deployments_command_starts_the_proxy_for_the_largest_fleet(fleet):
    proxy = container("kubernetes", "nginx")
    words = [
        word.replace("/proxy", str(DEPLOY / "proxy")) for word in proxy["command"] + proxy["args"]
    ]
    settings = {
        "SHARDS": "100",
        "NAMESPACE": "ns",
        "LISTEN": fleet.address,
        "RUNTIME": fleet.folder,
    }
    settings |= {"CREDENTIALS": fleet.keys, "PATH": os.environ["PATH"]}
    with name_server() as address:
        fleet.proxy = subprocess.Popen(words, env=settings | {"NAMESERVER": address})
        eventually(
            lambda: "does not know" in fleet.command("--shard", 100, "list", check=False).stderr
        )
    assert "qbound-99.qbound-shards.ns.svc" in (fleet.folder / "fleet.conf").read_text()


@needs_names
def test_the_proxy_finds_shards_by_name(fleet):
    for _ in range(2):
        fleet.add_shard()
    with name_server() as address:
        names = [shard.address.replace("127.0.0.1", "shard.test") for shard in fleet.shards]
        fleet.start_proxy(names, NAMESERVER=address)
        eventually(lambda: fleet.command("reshard", 2, check=False).returncode == 0)
        load = Load(fleet.client, NAMES[:6], pause=0.1)
        load.await_progress()
        load.check()
