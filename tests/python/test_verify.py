"""Versions and evidence, from the command and from Python."""

import hashlib
import json
import math
import shlex
import subprocess
import sys

import numpy as np
import pytest
from google.protobuf import json_format

import qbound
from qbound.v1 import verify_pb2, version_pb2

LINE_PROGRAM = """
import json, sys
for line in sys.stdin:
    message = json.loads(line)
    x = message["reset"] / 10 - 1 if "reset" in message else x + 0.1 * message["action"][0]
    x = max(-1, min(1, x))
    print(json.dumps({"state": [x], "reward": -abs(x)}), flush=True)
"""
LAZY_PROGRAM = """
import json, sys
for line in sys.stdin:
    print(json.dumps({"action": [-json.loads(line)["state"][0]]}), flush=True)
"""


class Line:
    """The seeds 0 to 20 start from -1 to 1."""

    def reset(self, seed):
        self.x = seed / 10 - 1
        return [self.x]

    def step(self, action):
        self.x = max(-1, min(1, self.x + 0.1 * action[0]))
        return [self.x], -abs(self.x), False


def optimal(x):
    return -sum(0.8**k * max(abs(x) - 0.1 * (k + 1), 0) for k in range(11))


def lazy(state, first):
    return -state


def python(program):
    return shlex.join([sys.executable, "-c", program])


@pytest.fixture
def run(server):
    def run(*words):
        command = ["qbound", "--server", server.address, *words]
        return subprocess.run(command, capture_output=True, text=True, timeout=120)

    return run


@pytest.fixture
def learned(line, line_steps):
    line.submit(*line_steps(1000))
    line.settle()
    return line


def test_gaps_bound_the_true_loss_and_tell_a_poor_controller_from_a_good_one(learned):
    good = qbound.verify(learned, Line(), episodes=21, steps=60)
    poor = qbound.verify(learned, Line(), episodes=21, steps=60, controller=lazy)
    short = qbound.verify(learned, Line(), episodes=21, steps=2, controller=lazy)
    for evidence in (good, poor, short):
        steps = evidence.trial.steps
        for episode in evidence.episodes:
            x = episode.seed / 10 - 1
            after = 0 if evidence is good else 0.8**steps * optimal(x * 0.9**steps)
            assert episode.optimality_gap >= optimal(x) - episode.discounted_return - after
    assert poor.episodes[0].discounted_return == pytest.approx(-0.9 / (1 - 0.72))
    assert poor.mean_return == pytest.approx(np.mean([e.total_reward for e in poor.episodes]))
    assert good.largest_gap < 0.7 and poor.mean_gap > good.mean_gap + 0.2
    assert [trace.seed for trace in poor.worst[:2]] == [0, 20]


def test_a_simulator_that_beats_the_bounds_gets_no_gaps(learned):
    class Generous(Line):
        def step(self, action):
            return super().step(action)[0], 1, False

    evidence = qbound.verify(learned, Generous(), episodes=3, steps=20)
    assert not evidence.HasField("mean_gap") and "beat the store's upper bound" in evidence.text


def test_violations_are_counted_and_bounded(learned):
    clean = qbound.verify(learned, Line(), episodes=21, steps=3)
    assert clean.violated.episodes == 0
    assert clean.violated.chance_at_most == pytest.approx(1 - 0.05 ** (1 / 21))
    limits = {"x": (None, 0.75), "a": (-2, 2)}
    evidence = qbound.verify(learned, Line(), episodes=21, steps=3, limits=limits, confidence=0.99)
    assert [limit.violated.episodes for limit in evidence.limits] == [3, 0]
    p = evidence.violated.chance_at_most
    assert sum(math.comb(21, k) * p**k * (1 - p) ** (21 - k) for k in range(4)) == pytest.approx(
        0.01
    )
    assert [trace.seed for trace in evidence.worst] == [20, 19, 18]
    with pytest.raises(qbound.Error, match=r"limits\[0\]"):
        qbound.verify(learned, Line(), limits={"y": (0, 1)})


def test_a_long_trace_is_thinned_but_keeps_its_first_violation_and_its_end(learned):
    steps = iter(range(1, 10_000))

    def late_kick(state, first):
        return [1 if next(steps) == 1235 else 0]

    limits = {"x": (-0.05, 0.05)}
    evidence = qbound.verify(
        learned, Line(), episodes=1, steps=2501, seed=10, controller=late_kick, limits=limits
    )
    rows = evidence.worst[0].rows
    assert len(rows) < 1010 and (rows[0].step, rows[-1].step) == (0, 2501)
    assert next(row.step for row in rows if row.violates) == 1235


def test_hashes_are_those_of_the_policy_and_of_the_log_that_it_was_pinned_at(learned, line_steps):
    pin = learned.versions.pin("first")
    learned.submit(*line_steps(50))
    evidence = qbound.verify(learned, Line(), episodes=1, steps=1)
    request = version_pb2.GetPolicyRequest(store="line")
    policy = learned.client.call(request, version_pb2.GetPolicyResponse)
    assert evidence.trial.version == policy.version == pin.id
    assert evidence.policy_sha256 == hashlib.sha256(policy.image).hexdigest()
    rows = np.column_stack([*line_steps(1000), np.zeros(1000)])
    assert evidence.log_sha256 == hashlib.sha256(rows.astype("<f8").tobytes()).hexdigest()


def test_a_trial_holds_its_version_and_drops_its_gaps_if_the_store_is_refuted_meanwhile(learned):
    before = qbound.verify(learned, Line(), episodes=5, steps=10)

    class Meddling(Line):
        def reset(self, seed):
            if seed == 1:
                learned.submit([0.0] * 300, [0.0] * 300, [50.0] * 300, [0.0] * 300)
                learned.settle()
            return super().reset(seed)

    after = qbound.verify(learned, Meddling(), episodes=5, steps=10)
    assert after.mean_return == before.mean_return
    assert "is refuted" in " ".join(after.assumptions)
    assert not any(episode.HasField("optimality_gap") for episode in after.episodes)


def test_the_server_builds_past_values_and_computes_the_reward(client):
    axes = [qbound.axis("x", -1, 1)], [qbound.axis("a", -1, 1)]
    goal = [qbound.axis("goal", -1, 1)]
    spec = qbound.spec(*axes, 0.8, delay=1, parameters=goal, reward="goal - next_x + a_1")
    store = client.create_store("late", spec)
    evidence = qbound.verify(
        store, Line(), controller=lambda *_: [1], parameters=[0.5], episodes=1, steps=2, seed=10
    )
    rows = evidence.worst[0].rows
    assert [list(row.state) for row in rows] == [[0, 0], [0.1, 1], [0.2, 1]]
    assert [row.reward for row in rows] == pytest.approx([0, 0.4, 1.3])


@pytest.mark.parametrize("own", [False, True])
def test_the_command_gives_the_evidence_of_its_twin(learned, run, own):
    words = ["--simulator", python(LINE_PROGRAM), "--episodes", "21", "--steps", "15", "--json"]
    result = run("verify", "line", *words, *(["--controller", python(LAZY_PROGRAM)] * own))
    theirs = json_format.Parse(result.stdout, verify_pb2.Evidence())
    ours = qbound.verify(learned, Line(), episodes=21, steps=15, controller=lazy if own else None)
    for evidence in (theirs, ours):
        evidence.text = evidence.text.split("\n\n", 1)[1]
        evidence.trial.simulator = evidence.trial.controller = ""
    assert theirs == ours


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--simulator", "true"], "--simulator: it ended"),
        (["--simulator", "echo Loading..."], "cannot read its answer 'Loading...'"),
        (["--simulator", "cat >/dev/null", "--timeout", "1"], "flush its output"),
        (["--simulator", "yes '{\"state\": [0, 1]}'"], "has 2 numbers"),
        (["--simulator", "yes '{\"state\": [0]}'"], "reward: is missing"),
        (["--plant", "line", "--controller", "yes '{\"action\": [3]}'"], "action[0]"),
        (["--plant", "slider"], "other axes"),
        (["--plant", "line", "--version", "never"], "neither pinned nor the latest"),
        (["--plant", "line", "--episodes", "20", "--max-chance", "0.1"], "--max-chance"),
    ],
)
def test_the_command_says_what_went_wrong(line, line_steps, run, words, message):
    line.submit(*line_steps(20))
    line.settle()
    result = run("verify", "line", *words)
    assert result.returncode == 1 and message in result.stderr


def test_versions_from_the_command_and_from_python(line, line_steps, run):
    line.submit(*line_steps(30))
    line.settle()
    assert "It is live" in run("pin", "line", "monday").stdout
    line.submit(*line_steps(300))
    line.settle()
    tuesday = line.versions.pin("tuesday")
    assert [(it.name, it.live) for it in line.versions.list()] == [
        ("monday", True),
        ("tuesday", False),
    ]
    assert json.loads(run("compare", "line", "--json").stdout)["states"] == 330
    assert line.versions.compare("tuesday").candidate == tuesday.id
    assert tuesday.id in run("promote", "line", "tuesday").stdout
    assert line.act([0.5]).version == tuesday.id
    assert "pinned as tuesday" in run("status", "line").stdout
    assert "monday" in run("rollback", "line").stdout
    assert line.versions.promote("latest").name == "tuesday"
    assert line.versions.roll_back().name == "monday"
    assert run("unpin", "line").returncode == 2 and line.status().live_pin == "monday"
    line.versions.unpin("tuesday")
    assert "follows the latest" in run("unpin", "line", "--follow-latest").stdout
    assert run("unpin", "line", "monday").returncode == 0
    assert "live, latest" in run("versions", "line").stdout and line.status().pins == 0
