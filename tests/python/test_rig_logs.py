"""Import on the logs of real rigs, which are not part of the repository."""

import itertools
import json
import math
from pathlib import Path

import numpy as np
import pytest

RIG_LOGS = Path(__file__).resolve().parents[3] / "shared/data"
needs_rig_logs = pytest.mark.skipif(not RIG_LOGS.exists(), reason=f"no {RIG_LOGS}")


def heater_errors(desk, targets, flags=""):
    """For each target in turn, the furthest reading from it in the last 1,000 of 1,800 seconds."""
    steps = round(1800 / desk.json("spec heater")[0]["period"])
    drive = f"plant heater --transitions 0 --trace 1 --steps {steps * len(targets)} {flags}"
    readings = np.array(desk.json(drive)[-1]["trace"])[:, 0].reshape(len(targets), steps)
    assert readings[0, 0] < 23
    return [
        max(abs(run[steps * 4 // 9 :] - target))
        for run, target in zip(readings, targets, strict=True)
    ]


TCLAB = ("sine_50", "sine_5min", "step")


def import_tclab(desk, flags, names=TCLAB):
    files = " ".join(f"{RIG_LOGS}/tclab/{name}.csv" for name in names)
    return desk.text(f"import heater {files} --state T1 --action Q1 --time Time {flags}")


@needs_rig_logs
@pytest.mark.parametrize(
    "names", [names for n in (1, 2, 3) for names in itertools.combinations(TCLAB, n)], ids="+".join
)
def test_any_of_the_tclab_logs_give_a_controller_for_the_heater_or_say_why_not(desk, names):
    report = import_tclab(desk, "--reward='-abs(T1-40)'", names)
    if "sine_5min" in names:  # the only one in which the power stays away from its mean
        assert "WARNING" not in report
        assert max(heater_errors(desk, [40])) <= 1.5
    else:
        assert ("changes faster than the plant" if "sine_50" in names else "always 50") in report


@needs_rig_logs
def test_the_tclab_logs_give_a_controller_that_follows_a_set_point(desk):
    import_tclab(desk, "--reward='-abs(T1-target)' --parameter target=30:55")
    flags = "--parameters 35 --parameters 50 --parameters 40"
    assert max(heater_errors(desk, [35, 50, 40], flags)) <= 1.5


@needs_rig_logs
@pytest.mark.parametrize("held_out", ["ddp", "ilqr", "sac"])
def test_the_pendulums_model_beats_no_change_on_a_file_that_it_has_not_seen(desk, held_out):
    files = [
        f"{RIG_LOGS}/pendulum/{name}.csv" for name in ("ddp", "ilqr", "sac") if name != held_out
    ]
    axes = "--state position,velocity --angle position --action torque=-4:4 --time time"
    desk.text(f"import arm {' '.join(files)} {axes} --reward='-cos(position)' --period 0.05")

    time, angle, velocity, torque = np.loadtxt(
        f"{RIG_LOGS}/pendulum/{held_out}.csv", delimiter=",", skiprows=1
    ).T
    starts = np.flatnonzero(time + 0.05 <= time[-1])
    impulse = np.concatenate([[0], np.cumsum(torque[:-1] * np.diff(time))])
    mean_torque = (np.interp(time[starts] + 0.05, time, impulse) - impulse[starts]) / 0.05
    truth = np.interp(time[starts] + 0.05, time, velocity)
    points = [
        {"state": [angle[k], velocity[k]], "action": [u]}
        for k, u in zip(starts, mean_torque, strict=True)
    ]
    (reply,) = desk.json("predict arm --points -", "\n".join(map(json.dumps, points)))
    predicted = [prediction["next_state"][1] for prediction in reply["predictions"]]
    ratio = math.dist(predicted, truth) / math.dist(velocity[starts], truth)
    print(f"{held_out}: {ratio:.2f} of the error of no change")
    assert ratio < 1


@needs_rig_logs
def test_the_period_is_short_beside_a_swing_of_the_pendulum(desk):
    files = " ".join(map(str, RIG_LOGS.glob("pendulum/*.csv")))
    axes = "--state position,velocity --angle position --action torque --reward=velocity"
    assert "WARNING" not in desk.text(f"import arm {files} {axes} --dry-run")
    assert 0.02 <= desk.json(f"import arm {files} {axes} --dry-run")[0]["period"] <= 0.1
