"""Sharding: each store has one home, also while it moves and when a shard fails."""

import json
import shutil
import signal
import subprocess

import pytest
from fleet import LINE, Fleet, Load, eventually

import qbound
from qbound.v1 import backup_pb2, log_pb2, shard_pb2

# Of every length, for the hash. Each of three shards gets several.
NAMES = [f"plant-{k}" + "a" * k for k in range(9)]


@pytest.fixture
def fleet(tmp_path):
    with Fleet(tmp_path, ["--store-memory-mib", "4"]) as fleet:
        fleet.grow(2)
        fleet.command("reshard", 2)
        yield fleet


@pytest.fixture
def stores(fleet, line_steps):
    stores = [fleet.client.create_store(name, LINE) for name in NAMES]
    for store in stores:
        store.submit(*line_steps(10))
    return stores


def refusal(call, *arguments):
    with pytest.raises(qbound.Error) as caught:
        call(*arguments)
    return str(caught.value)


def on_shard(fleet, shard, request):
    reply = getattr(shard_pb2, type(request).__name__.replace("Request", "Response"))
    with fleet.direct(shard) as client:
        return client.call(request, reply, timeout=60)


def begin_growing(fleet):
    """Returns a store that has to move, and its old home."""
    size = shard_pb2.FleetSize(**{"from": 2, "to": 3})
    for shard in range(3):
        on_shard(fleet, shard, shard_pb2.BeginReshardRequest(fleet=size))
    shards = [on_shard(fleet, k, shard_pb2.GetShardRequest()).shard for k in range(2)]
    return next((name, shard.number) for shard in shards for name in shard.leaving)


def assert_whole(fleet):
    listed = fleet.client.list_stores()
    assert [(store.name, store.transitions) for store in listed] == [(name, 10) for name in NAMES]
    homes = [fleet.stores_of(shard) for shard in range(len(fleet.shards))]
    assert sorted(name for home in homes for name in home) == NAMES


def test_one_address_reaches_every_store_and_a_wrong_shard_refuses(fleet, stores):
    assert_whole(fleet)
    for shard in range(2):
        name = fleet.stores_of(shard)[0]
        with fleet.direct(1 - shard) as wrong:
            assert f"belongs on shard {shard}" in refusal(wrong.create_store, name, LINE)
        fleet.command("plant", "line", "--store", name, "--transitions", 20, "--episodes", 1)

        # grpcurl follows no redirect, so the proxy's first choice is the home.
        token = fleet.credentials["token_file"].read_text().strip()
        words = ["grpcurl", "-cacert", fleet.keys / "cert.pem", "-d", json.dumps({"store": name})]
        words += ["-H", f"authorization: Bearer {token}", "-H", f"qbound-store: {name}"]
        reply = subprocess.check_output([*words, fleet.address, "qbound.v1.StoreService/GetStore"])
        assert json.loads(reply)["store"]["transitions"] == "30"
    assert "NOT_FOUND" in refusal(fleet.client.store("absent").status)
    assert "INVALID_ARGUMENT" in fleet.command("status", "no\nname é", check=False).stderr
    assert "INVALID_ARGUMENT" in refusal(fleet.client.store("no\nname é").status)


def test_a_shard_that_is_down_or_lost_its_disk_has_no_twin_and_its_backup_mends_it(fleet, stores):
    for _ in range(2):
        made = fleet.command("--json", "backup", "nightly", "--replace")
    assert json.loads(made.stdout)["stores"] == len(NAMES)
    assert "ALREADY_EXISTS" in fleet.command("backup", "nightly", check=False).stderr
    shutil.move(fleet.data_dir(1) / "backups/nightly", fleet.folder / "saved")
    lost, kept = fleet.stores_of(1)[0], fleet.stores_of(0)[0]

    def assert_unavailable():
        for words in (["status", lost], ["plant", "line", "--store", lost], ["list"]):
            assert "UNAVAILABLE" in fleet.command(*words, check=False).stderr
        assert fleet.client.store(kept).status().transitions == 10

    fleet.lose_disk(1)
    assert_unavailable()
    fleet.shards[1].start()
    fleet.await_shards()
    assert_unavailable()
    assert "--rejoin" in fleet.command("reshard", 2, check=False).stderr

    fleet.lose_disk(1)
    shutil.move(fleet.folder / "saved", fleet.data_dir(1))
    fleet.shards[1].start()
    fleet.await_shards()
    fleet.command("reshard", 2, "--rejoin")
    assert_whole(fleet)


def test_a_shards_directory_opens_as_that_shard_alone(fleet):
    fleet.shards[1].stop()
    for flags in ([], ["--shard", "0", "--proxy", fleet.address]):
        with pytest.raises(RuntimeError, match="with --shard 1"):
            qbound.LocalServer(fleet.data_dir(1), flags)


def test_growing_and_shrinking_under_load_loses_and_doubles_nothing(fleet):
    load = Load(fleet.client, NAMES, pause=0.05)
    fleet.grow(3)
    load.await_progress()
    for count in (3, 2):
        fleet.command("reshard", count)
        assert bool(fleet.stores_of(2)) == (count == 3)
        load.await_progress()
    load.check()


def test_a_move_keeps_what_was_learned_and_survives_kills_half_way(fleet, stores):
    fleet.grow(3)
    name, old = begin_growing(fleet)
    store = fleet.client.store(name)
    store.settle()
    fleet.command("pin", name)
    before = store.act([0.3])
    snapshot = backup_pb2.CreateSnapshotRequest(store=name, name="kept")
    fleet.client.call(snapshot, backup_pb2.CreateSnapshotResponse)
    finish = shard_pb2.FinishReshardRequest(shards=3)
    assert "has not moved" in refusal(on_shard, fleet, 2, finish)
    with fleet.direct(2) as new:
        assert "is moving" in refusal(new.create_store, name, LINE)

    on_shard(fleet, old, shard_pb2.MoveStoreRequest(store=name))
    assert store.act([0.3]) == before
    assert before.version in fleet.command("versions", name).stdout
    assert "finish qbound reshard" in refusal(store.delete)
    assert "finish qbound reshard 3" in fleet.command("reshard", 2, check=False).stderr
    for shard in fleet.shards:
        shard.stop(signal.SIGKILL)
        shard.start()
    fleet.await_shards()
    assert_whole(fleet)
    fleet.command("reshard", 3)
    assert_whole(fleet)
    assert name in fleet.stores_of(2)
    # A new client's download follows no redirect, so the proxy and the shards agree on each home.
    with qbound.Client(fleet.address, **fleet.credentials) as fresh:
        for other in NAMES:
            request = log_pb2.ReadTransitionsRequest(store=other)
            assert list(fresh.stream([request], log_pb2.ReadTransitionsResponse))
    assert "kept" in fleet.command("snapshot", "list", name).stdout


def test_a_store_that_its_new_home_cannot_take_stays_in_service(fleet, stores):
    fleet.add_shard("--max-stores", "1")
    fleet.start_proxy()
    assert "--max-stores" in fleet.command("reshard", 3, check=False).stderr
    assert len(fleet.stores_of(2)) == 1
    assert_whole(fleet)
    assert all(eventually(store.status).transitions == 10 for store in stores)
