"""The report after an import."""

import numpy as np
import pytest
from desk import AXES, GOAL, as_csv


@pytest.mark.parametrize("gain", [0.5, 0])
def test_the_diagnosis_finds_the_noise_the_coverage_and_whether_the_action_matters(desk, gain):
    random = np.random.default_rng(1)
    rows, x = [], 0.0
    for k in range(600):
        rows.append((k, x, u := random.uniform(-1, 1)))
        x = 0.5 * x + gain * u + random.normal(0, 0.1)
    desk.write("log.csv", as_csv("time,x,u", rows))
    _, report = desk.json(f"import rig log.csv --state x=-10:10 --action u=-1:1 {GOAL}")
    assert desk.json("spec rig")[0]["period"] == 1
    states = np.array(rows)[:, 1]
    (fit,) = report["fits"]
    assert fit["error"] == pytest.approx(0.1, rel=0.12)
    assert fit["no_change_error"] == pytest.approx(np.sqrt(np.mean(np.diff(states) ** 2)))
    assert report["covered"] == len(set(np.floor(states[:-1]))) / 20
    assert report["effects"][0]["shown"] == (gain > 0)
    assert any("do not show what u does" in warning for warning in report["warnings"]) == (
        gain == 0
    )
    trace = report["traces"][1]
    first = int(trace["first_position"])
    measured = [sample["measured"][0] for sample in trace["samples"]]
    assert measured == list(states[first : first + len(measured)])
    (reply,) = desk.json("predict rig --state 0.2 --action 1")
    assert reply["predictions"][0]["next_state"][0] == pytest.approx(0.1 + gain, abs=0.05)


def test_an_action_that_only_follows_the_state_does_not_show(desk):
    random = np.random.default_rng(2)
    rows, x = [], 0.0
    for _ in range(400):
        rows.append((x, u := -0.8 * x))
        x += u + random.normal(0, 0.1)
    desk.write("log.csv", as_csv("x,u", rows))
    assert "WARNING: The data do not show what u does" in desk.text(
        f"import rig log.csv {AXES} {GOAL}"
    )


def test_a_coarse_sensor_does_not_hide_the_action(desk):
    random = np.random.default_rng(3)
    rows, x = [], 0.0
    for _ in range(2000):
        rows.append((round(x), u := random.choice([-1, 0.5, 1])))
        x += 0.25 * u - 0.01 * x
    desk.write("log.csv", as_csv("x,u", rows))
    assert desk.json(f"import rig log.csv {AXES} {GOAL}")[1]["effects"][0]["shown"]
