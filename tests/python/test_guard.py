"""The limits on an action, the loop that keeps them, and a policy held in process."""

import math
import os
import signal
import time

import numpy as np
import pytest
import rigs
from numpy.testing import assert_array_equal

import qbound
from qbound.v1.version_pb2 import GetPolicyRequest, GetPolicyResponse


def apart(axis, a, b):
    return abs(math.remainder(a - b, axis.max - axis.min) if axis.periodic else a - b)


@pytest.mark.parametrize("make", [rigs.oven, rigs.dial])
@pytest.mark.parametrize("policy", ["default", "explore"])
@pytest.mark.parametrize("learned", [True, False])
def test_every_answer_keeps_its_limits(make, policy, learned, client):
    store = make(client)
    store.settle()
    spec = store.status().spec
    if not learned:
        store = client.create_store("empty", spec)
    envelope = spec.state[0].envelope
    for state, fields in rigs.questions(spec, 300):
        if not (learned or policy == "explore" or "baseline" in fields):
            continue
        reply = store.act(state, policy, **fields)
        x = abs(math.remainder(state[0], math.tau)) if make is rigs.dial else state[0]
        assert reply.outside_envelope == (x > envelope.max)
        assert reply.HasField("expected_gain") == (learned and "baseline" in fields)
        for a, (axis, action) in enumerate(zip(spec.action, reply.action, strict=True)):
            # The least change that the baseline's limit allows, by brute force.
            allowed = list(axis.values) or np.linspace(axis.min, axis.max, 201).tolist()
            if "baseline" in fields:
                baseline = fields["baseline"][a]
                reach = 0 if reply.outside_envelope else fields["max_deviation"][a]
                assert apart(axis, action, baseline) <= reach * (1 + 1e-9)
                allowed = [x for x in [baseline, *allowed] if apart(axis, x, baseline) <= reach]
            if "previous_action" in fields:
                previous = fields["previous_action"][a]
                least = min(apart(axis, x, previous) for x in allowed) * ("baseline" in fields)
                assert apart(axis, action, previous) <= max(fields["max_change"][a], least) + 1e-9


def test_a_rate_limit_goes_the_short_way_over_a_seam(client):
    store = rigs.dial(client)
    store.settle()
    action = [2.9, 0.1]
    for _ in range(6):
        action = store.act([-2.6], previous_action=action, max_change=[0.2, 0]).action
    assert action[0] == pytest.approx(-2.6, abs=0.3)


def test_shadow_mode_reports_the_gain_and_certifies_the_baseline(line, line_steps):
    watch = {"baseline": [1], "max_deviation": [0]}
    assert line.act([0.5], **watch).action == [1]
    line.submit(*line_steps(2000))
    line.settle()
    reply = line.act([0.5], **watch)
    assert reply.action == [1] and reply.preferred_action == line.act([0.5]).action

    def value(x):  # of heading for 0 at full speed
        return -sum(0.8**k * max(x - 0.1 * k, 0) for k in range(10))

    assert reply.value.lower <= value(0.6) <= reply.value.upper
    assert reply.regret_bound >= value(0.4) - value(0.6)
    assert reply.expected_gain == pytest.approx(value(0.4) - value(0.6), rel=0.1)


def test_parameters_are_checked_and_move_the_values(client):
    store = rigs.oven(client)
    store.settle()
    near, far = (store.evaluate([[0.4, 0]], parameters=[x]).estimate[0] for x in (0.4, -0.4))
    assert near > far + 1
    for wrong in ([], [0.6], [math.nan], [0, 0]):
        with pytest.raises(qbound.Error, match="INVALID_ARGUMENT: parameters"):
            store.act([0, 0], parameters=wrong)
        with pytest.raises(ValueError, match="parameters"):
            store.frozen_policy().act([0, 0], parameters=wrong)
    assert np.isnan(store.transitions().rewards).all()


def test_a_loop_logs_what_was_applied_through_a_hung_server(server, client):
    store = client.create_store("oven", rigs.oven_spec())
    x, sent = [0.0], [0.0]
    with store.loop(0.5, max_change=0.1, timeout=0.5, policy="explore") as loop:
        loop.start(x[0], sent[0])
        for step in range(30):
            if step == 10:
                os.kill(server.pid, signal.SIGSTOP)
                os.waitpid(server.pid, os.WUNTRACED)
            if step == 12:
                os.kill(server.pid, signal.SIGCONT)
            decision = loop.act(baseline=0.2, parameters=0)
            if step in (10, 11):
                assert decision.error.code == "DEADLINE_EXCEEDED"
                assert decision.action[0] == pytest.approx(
                    sent[-1] + np.clip(0.2 - sent[-1], -0.1, 0.1)
                )
            assert abs(decision.action[0] - sent[-1]) <= 0.1
            x.append(rigs.oven_step(x[-1], sent[-1]) / 2)
            sent.append(0.125 if step == 20 else decision.action[0])
            loop.observe(x[-1], applied=0.125 if step == 20 else None)
    log = store.transitions()
    assert_array_equal(log.states, np.c_[x, sent][1:-1])  # the first step's past is a guess
    assert_array_equal(log.next_states, np.c_[x, sent][2:])
    assert_array_equal(log.actions[:, 0], sent[2:])


def test_a_bad_reading_costs_a_loop_only_the_steps_that_touch_it(line):
    with pytest.raises(ValueError, match="max_deviation"):
        line.loop(-1)
    with line.loop(0, timeout=30) as loop:
        assert loop.act(0.5).error.code == "FAILED_PRECONDITION"
        loop.start(0.1)
        for reading, logged in [(0.2, True), (math.nan, False), (0.4, False), (0.5, True)]:
            assert loop.act(0.5).action == [0.5]
            if logged:
                loop.observe(reading, reward=0)
            else:
                with pytest.raises(ValueError, match="not logged"):
                    loop.observe(reading, reward=0)
        loop.act(0.5)
        with pytest.raises(ValueError, match="reward"):
            loop.observe(0.6)
    assert_array_equal(line.transitions().states[:, 0], [0.1, 0.4])


def test_a_bad_baseline_keeps_the_limits_and_costs_one_query(line):
    with line.loop(2, max_change=0.25, timeout=30) as loop:
        assert loop.act(5).action == [1]  # out of turn
        loop.start(0, 0.625)
        for baseline, action in [(5, 0.875), (math.nan, 0.875), (5, 1), ([0, 0], 1)]:
            decision = loop.act(baseline)
            assert decision.error.code == "INVALID_ARGUMENT" and decision.action == [action]
            loop.observe(0, reward=0)
        assert loop.act(0.5).error is None
        with pytest.raises(ValueError, match="not logged"):
            loop.observe(0, reward=0, applied=7)
        decision = loop.act(0.5)
        assert decision.error is None and decision.action[0] >= 0.75


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_a_local_policy_follows_the_store_and_outlives_the_server(server, line_steps):
    with qbound.Client(server.address, timeout=1) as client:
        spec = qbound.spec([qbound.axis("x", -1, 1)], [qbound.axis("a", -1, 1)], 0.8)
        store = client.create_store("line", spec)
        x, a, rewards, after = line_steps(200)
        store.submit(x, a, rewards, after)
        store.settle()
        with store.local_policy(period=0.01) as policy:
            before = policy.current.act(0.5)
            server.stop(signal.SIGKILL)
            eventually(lambda: policy.problem)
            assert policy.current.act(0.5).action == before.action < -0.9

            server.start()
            spec.reward = "next_x"
            store.update(spec)
            eventually(lambda: policy.current.act(0.5).action > 0.9)
            assert policy.current.version != before.version

            spec.state[0].name, spec.reward = "y", "-next_y"
            store.update(spec)
            eventually(lambda: "axes have changed" in str(policy.problem))
            assert policy.current.act(0.5).action > 0.9


def test_a_damaged_policy_is_refused(client):
    rigs.ladder(client).settle()
    for damage in (
        lambda reply: setattr(reply, "image", reply.image[:-8]),
        lambda reply: reply.spec.state.add(name="more"),
        lambda reply: setattr(reply.spec.state[0], "previous", rigs.HOSTILE),
    ):
        reply = client.call(GetPolicyRequest(store="ladder"), GetPolicyResponse)
        damage(reply)
        with pytest.raises(ValueError, match=r"image|spec"):
            qbound.FrozenPolicy(reply)
