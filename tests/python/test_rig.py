"""Running beside a real rig, through gRPC. RIG_SEEDS=10 repeats the trials of docs/rig.md."""

import json
import math
import os
import re
import signal
import subprocess
import urllib.request

import numpy as np
import pytest

import qbound

seeded = pytest.mark.parametrize("seed", range(int(os.environ.get("RIG_SEEDS", "1"))))


@pytest.fixture
def server():
    with qbound.LocalServer(flags=["--http", "127.0.0.1:0"]) as server:
        yield server


@pytest.fixture
def plant(server):
    def plant(words):
        command = ["qbound", "--server", server.address, "--json", "plant", *words.split()]
        result = subprocess.run(command, capture_output=True, text=True, timeout=600)
        assert result.returncode == 0, result.stderr
        return json.loads(result.stdout)

    return plant


@seeded
def test_cart_pendulum_learns_beside_a_poor_controller_and_then_follows_a_set_point(
    plant, client, seed
):
    report = plant(
        f"cart-pendulum --max-deviation 2 --transitions 5000 --seed {seed} --episodes 10"
    )
    assert report["terminated_in_training"] == report["terminated"] == 0
    assert report["mean_return"] > report["baseline_return"]

    store = client.store("cart-pendulum")
    spec = store.status().spec
    spec.parameters.append(qbound.axis("goal", -0.5, 0.5))
    spec.reward = "-abs(next_alpha)/0.1745 - abs(next_x - goal) - force^2/50 - 150*terminated"
    store.update(spec)
    step = "--parameters=-0.4 --parameters=0.4 --from 0,0,-0.4,0 --steps 400"
    x = np.array(plant(f"cart-pendulum --transitions 0 {step}")["trace"])[:, 2]
    assert len(x) == 400 and store.status().transitions == 5000
    error = max(np.abs(x[100:200] + 0.4).max(), np.abs(x[300:] - 0.4).max())
    print(f"return {report['mean_return']:.1f} / {report['baseline_return']:.1f}, x ±{error:.3f}")
    assert error < 0.05


@seeded
def test_pendulum_swings_up_with_delay_noise_and_dropped_replies(plant, seed):
    rig = "--rate 100 --delay 1 --noise 0,0.1 --drop 0.02"
    report = plant(f"pendulum {rig} --transitions 12000 --seed {seed}")
    assert 180 < report["replies_dropped"] < 300
    hanging = plant(f"pendulum {rig} --transitions 0 --from 3.14159,0 --steps 3000")
    theta = np.abs(np.array(hanging["trace"])[:, 0])
    print(f"up after {np.flatnonzero(theta > 0.2)[-1] / 100} s, then ±{theta[1000:].max():.3f}")
    assert theta[1000:].max() < 0.2


@pytest.mark.parametrize("kind", ["cart-pendulum", "slider --sample random"])
def test_a_seed_gives_the_same_run_again(plant, client, kind):
    for name, seed in (("first", 1), ("again", 1), ("other", 2)):
        plant(f"{kind} --store {name} --transitions 300 --seed {seed}")
    first, again, other = (
        client.store(n).transitions().actions for n in ("first", "again", "other")
    )
    assert (first == again).all() and (first != other).any()


def test_a_pin_gives_the_same_bits_through_learning_and_a_crash(plant, server, client):
    plant("slider --transitions 200")
    store = client.store("slider")
    states = np.random.default_rng(0).uniform(-0.5, 0.5, (100, 2))

    def answers(**more):
        return [store.act(state, **more).SerializeToString() for state in states]

    before = answers()
    store.versions.pin("first")
    plant("slider --transitions 400")
    assert answers() == before != answers(version="latest")
    server.stop(signal.SIGKILL)
    server.start()
    assert answers() == before


@seeded
@pytest.mark.parametrize("gain", [0.7, 1.3])
def test_heater_with_a_window_follows_a_change_of_gain(plant, client, gain, seed):
    plant(f"heater --transitions {400 + 7 * seed}")  # it always starts cold, so --seed does nothing
    store = client.store("heater")
    spec = store.status().spec
    spec.window = 200
    store.update(spec)
    store.settle()

    # It only goes on controlling and logging, with no exploration. A step is 20 s.
    heater = sensor = 22.0
    state, errors = [22.08, 0.0], []
    for step in range(400):
        action = store.act(state, parameters=[50]).action[0]
        for _ in range(200):
            sensor += 0.1 * (heater - sensor) / 15
            heater += 0.1 * (22 + 0.72 * (gain if step >= 100 else 1) * action - heater) / 150
        after = [0.32 * round(sensor / 0.32), action]
        store.submit([state], [[action]], [0.0], [after])
        state = after
        errors.append(abs(sensor - 50))
        store.settle()
    print(
        f"gain {gain}: ±{max(errors[100:300]):.2f} °C meanwhile, ±{max(errors[300:]):.2f} °C later"
    )
    assert max(errors[300:]) < 1.5


@seeded
@pytest.mark.parametrize("gain", [0.7, 1.3])
def test_heater_with_a_window_that_explores_again_follows_all_targets(plant, client, gain, seed):
    plant(f"heater --transitions {400 + 7 * seed}")
    store = client.store("heater")
    spec = store.status().spec
    spec.window = 200
    store.update(spec)
    targets = "--parameters 35 --parameters 50 --parameters 40"
    plant(f"heater --gain {gain} --transitions 200")
    report = plant(f"heater --gain {gain} --transitions 0 {targets} --steps 180 --trace 1")
    held = np.array(report["trace"])[:, 0].reshape(3, 60)[:, 30:]
    error = np.abs(held - [[35], [50], [40]]).max()
    print(f"gain {gain}, explored: ±{error:.2f} °C")
    assert error < 1.5


def test_shadow_mode_only_watches_and_the_log_has_what_was_applied(plant, client):
    report = plant("cart-pendulum --max-deviation 0 --transitions 100 --episodes 1")
    assert report["mean_return"] == report["baseline_return"] and "expected_gain" in report
    plant("cart-pendulum --store lossy --max-deviation 3 --drop 1 --transitions 100")
    for name in ("cart-pendulum", "lossy"):
        log = client.store(name).transitions()
        assert log.actions[:, 0] == pytest.approx(log.states @ [70, 13, 1.3, 2.3])


def test_metrics_show_takeovers_and_a_prediction_error_that_rises_with_drift(plant, client, server):
    plant("pendulum --rate 20 --transitions 1000")
    store = client.store("pendulum")
    before = store.status().prediction_error
    plant("pendulum --gain 3 --transitions 30")
    assert 0 < before < store.status().prediction_error / 2

    spec = store.status().spec
    spec.state[1].envelope.max = 1
    store.update(spec)
    for omega in (0, 0.5, 2):
        store.act([math.pi / 2, omega], baseline=[0], max_deviation=[1])
    status = store.status()
    assert (status.baseline_queries, status.baseline_takeovers) == (3, 1)

    plant("pendulum --transitions 100")
    pin = store.versions.pin("first")
    address = re.findall(r'"serving http".*?"(127[^"]*)"', server._log.read_text())[0]
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    metrics = direct.open(f"http://{address}/metrics").read().decode()
    assert 'qbound_store_baseline_takeovers_total{store="pendulum"} 1' in metrics
    assert 'qbound_store_prediction_error{store="pendulum"}' in metrics
    assert f'_live_pin_info{{pin="first",store="pendulum",version="{pin.id}"}} 1' in metrics
