import re
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import qbound
from qbound.v1 import backup_pb2, spec_pb2, store_pb2


def line_q(x, a):
    distance = np.abs(np.clip(x + 0.1 * a, -1, 1))
    return -sum(0.8**k * np.maximum(distance - 0.1 * k, 0) for k in range(11))


def test_arrays_come_back_bit_for_bit(client):
    """At the most axes, so that the lengths in the encoding take two bytes."""
    state = [qbound.axis(f"s{i}") for i in range(8)]
    action = [qbound.axis(f"a{i}", -9, 9) for i in range(3)]
    store = client.create_store("wide", qbound.spec(state, action, 0.9, period=0.1))
    random = np.random.default_rng(1)
    sent = qbound.Transitions(
        np.asfortranarray(random.normal(size=(40, 8))),
        random.normal(size=(40, 3)).astype(np.float32),
        np.append(random.normal(size=39), 0),
        random.normal(size=(40, 16))[:, ::2],
        random.random(40) < 0.3,
        np.where(random.random(40) < 0.5, 0.2, np.nan),
        random.random(40) < 0.3,
    )
    store.submit(*sent)
    for found, expected in zip(store.transitions(), sent, strict=True):
        assert_array_equal(found, expected)


def test_evaluate_names_the_callers_row_beyond_one_call(line):
    actions = np.zeros(130_001)
    actions[120_003] = 7
    with pytest.raises(qbound.Error, match=r"points\[120003\].action"):
        line.evaluate(np.zeros(130_001), actions)


def test_suggested_points_give_bounds_that_hold_beyond_one_call(line):
    for _ in range(5):
        x, a = line.suggest(60)
        after = np.clip(x + 0.1 * a, -1, 1)
        line.submit(x, a, -np.abs(after), after)
        line.settle()
    x, a = np.random.default_rng(2).uniform(-1, 1, (2, 100_001))
    values = line.evaluate(x, a)
    assert values.certified
    assert (values.lower <= line_q(x, a)).all() and (line_q(x, a) <= values.upper).all()
    assert np.mean(values.upper - values.lower) < 2
    assert line.act([0.7]).action[0] < 0
    assert line.assess([0.7], [1]).regret_bound >= line_q(0.7, -1) - line_q(0.7, 1)


def test_what_is_unknown_is_nan(line, line_steps):
    assert np.isnan(line.evaluate([0.5]).estimate).all()
    line.submit(*line_steps(50))
    spec = line.status().spec
    spec.ClearField("value_slopes")
    line.update(spec)
    line.settle()
    values = line.evaluate([0.5, 0.6])
    assert not values.certified
    assert np.isnan(values.lower).all() and np.isfinite(values.estimate).all()


def test_empty_arrays(line, line_steps):
    line.submit(*line_steps(0))
    assert line.evaluate(np.empty((0, 1))).lower.shape == (0,)
    assert line.transitions().states.shape == (0, 1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([0, 0], [0], [0, 0], [0, 0]), r"actions: expected the shape \(2, axes\)"),
        (([0, 0], [0, 0], [0, 0, 0], [0, 0]), r"rewards: expected the shape \(2,\)"),
        (([0, 0], [0, 0], [0, 0], [0, np.nan]), "next_states: row 1 is not finite"),
    ],
)
def test_bad_arrays_are_named(line, arguments, message):
    with pytest.raises(ValueError, match=message):
        line.submit(*arguments)
    assert line.status().transitions == 0


def test_a_refusal_carries_its_code_and_spoils_no_later_call(client, line, line_steps):
    with pytest.raises(qbound.Error, match="state") as refusal:
        line.submit([[0, 0]], [0], 0, [[0, 0]])
    assert refusal.value.code == "INVALID_ARGUMENT"
    line.submit(*line_steps(3))
    assert line.status().transitions == 3
    with pytest.raises(qbound.Error, match="NOT_FOUND"):
        client.store("other").status()


def test_a_glitch_refutes_until_it_is_excluded(line, line_steps):
    line.submit(*line_steps(100))
    with line.writer(client_id="glitch") as writer:
        writer.write([0], [0], -100, [0])
    line.settle()
    assert line.status().guarantee == spec_pb2.GUARANTEE_REFUTED
    assert_array_equal(line.transitions(client_id="glitch").rewards, [-100])
    line.exclude(client_id="glitch")
    line.settle()
    assert line.status().guarantee == spec_pb2.GUARANTEE_CERTIFIED
    line.include(positions={"first": 100, "last": 100})
    line.settle()
    assert line.status().guarantee == spec_pb2.GUARANTEE_REFUTED


def test_any_call_of_the_api_can_be_made(client, line, line_steps):
    line.submit(*line_steps(10))
    export = backup_pb2.ExportStoreRequest(store="line")
    file = b"".join(part.chunk for part in client.stream([export], backup_pb2.ExportStoreResponse))
    requests = [backup_pb2.ImportStoreRequest(store="copy", chunk=file)]
    (imported,) = client.stream(requests, backup_pb2.ImportStoreResponse)
    assert imported.store.transitions == 10
    with pytest.raises(TypeError, match="GetStoreResponse"):
        client.call(store_pb2.GetStoreRequest(store="line"), store_pb2.DeleteStoreResponse)
    line.delete()
    assert [store.name for store in client.list_stores()] == ["copy"]


def test_proxy_variables_are_ignored(server, monkeypatch):
    with qbound.LocalServer() as no_proxy:
        monkeypatch.setenv("grpc_proxy", f"http://{no_proxy.address}")
        monkeypatch.setenv("no_grpc_proxy", "")
        with qbound.Client(server.address, timeout=5) as client:
            assert client.list_stores() == []


@pytest.mark.parametrize("index", [0, 1])
def test_the_manuals_examples_run(index, capsys):
    manual = (Path(__file__).parents[2] / "docs/api.md").read_text()
    exec(re.findall(r"```python\n(.*?)```", manual, re.DOTALL)[index], {})
    assert re.search(r"-\d", capsys.readouterr().out)


def test_a_refused_submit_names_the_callers_row_and_what_was_stored(line, line_steps):
    states, actions, rewards, after = line_steps(10_010)
    actions[10_003] = 5
    with pytest.raises(qbound.Error, match=r"transitions\[10003\].*only the first 10000 rows"):
        line.submit(states, actions, rewards, after)
    assert line.status().transitions == 10_000
