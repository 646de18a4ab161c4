"""The promises of Writer and Controller, against a server that dies, hangs or fills its disk."""

import os
import resource
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from numpy.testing import assert_array_equal

import qbound

FALLBACK = [42.0]


@contextmanager
def frozen(server):
    os.kill(server.pid, signal.SIGSTOP)
    os.waitpid(server.pid, os.WUNTRACED)
    try:
        yield
    finally:
        os.kill(server.pid, signal.SIGCONT)


@contextmanager
def full_disk(server):
    resource.prlimit(server.pid, resource.RLIMIT_FSIZE, (1, resource.RLIM_INFINITY))
    try:
        yield
    finally:
        resource.prlimit(server.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)


def test_writer_loses_and_doubles_nothing_through_kills(server, line, line_steps):
    steps = line_steps(3000)
    with line.writer(capacity=100) as writer:
        for first in range(0, 3000, 10):
            writer.write(*(column[first : first + 10] for column in steps))
            assert writer.pending < 110
            if first % 800 == 790:
                server.stop(signal.SIGKILL)
                server.start()
    assert_array_equal(line.transitions().states, steps[0])


def test_a_large_submit_loses_and_doubles_nothing_through_kills(server, client, line_steps):
    axes = [qbound.axis("x")], [qbound.axis("a", -1, 1)]
    store, steps = client.create_store("large", qbound.spec(*axes, 0.8)), line_steps(600_000)
    with ThreadPoolExecutor(1) as pool:
        submitted = pool.submit(store.submit, *steps)
        for stored in (30_000, 200_000):  # amid the batches that are streamed
            while store.status().transitions < stored and not submitted.done():
                time.sleep(0.001)
            server.stop(signal.SIGKILL)
            server.start()
        submitted.result()
    assert_array_equal(store.transitions().states, steps[0])


def test_a_full_writer_refuses_and_keeps_what_it_has(server, line, line_steps):
    with line.writer(capacity=5) as writer, full_disk(server):
        writer.write(*line_steps(5))
        with pytest.raises(qbound.Error, match="buffer is full"):
            writer.write(*line_steps(1), timeout=0.1)
    assert line.status().transitions == 5


def test_controller_loses_and_doubles_nothing_through_kills(server, line, line_steps):
    steps = line_steps(600)
    with line.controller() as controller:
        for i, step in enumerate(zip(*steps, strict=True)):
            down = 100 <= i % 200 < 110
            if i % 200 == 100:
                server.stop(signal.SIGKILL)
            if i % 200 == 110:
                server.start()
            decision = controller.act(step[0], FALLBACK, 0.002 if down else 30, "explore")
            assert (decision.action.tolist() == FALLBACK) == down, decision.error
            controller.record(*step)
    assert_array_equal(line.transitions().states, steps[0])


def test_a_hung_server_gives_the_fallback_and_its_late_reply_is_dropped(server, line):
    def ask(baseline, timeout):
        # With no deviation allowed, a reply repeats its own request's baseline.
        return controller.act(0, FALLBACK, timeout, "explore", baseline=baseline, max_deviation=0)

    with line.controller() as controller:
        assert ask(0.25, 30).action == [0.25]
        with frozen(server):
            late = ask(0.5, 0.05)
        assert (late.action, late.error.code) == (FALLBACK, "DEADLINE_EXCEEDED")
        assert ask(0.75, 30).action == [0.75]


def test_a_call_to_a_hung_server_ends_at_its_deadline(server):
    with (
        qbound.Client(server.address, timeout=0.05) as client,
        frozen(server),
        pytest.raises(qbound.Error, match="DEADLINE_EXCEEDED"),
    ):
        client.list_stores()


def test_controller_acts_through_a_full_disk(server, line, line_steps):
    steps = line_steps(50)
    with line.controller(capacity=50) as controller, full_disk(server):
        for step in zip(*steps, strict=True):
            assert controller.act(step[0], FALLBACK, 30, "explore").error is None
            controller.record(*step)
        with pytest.raises(qbound.Error, match="RESOURCE_EXHAUSTED"):
            controller.record(0, 0, 0, 0)
    assert_array_equal(line.transitions().states, steps[0])


def test_only_an_invalid_step_is_dropped(line):
    with line.controller() as controller:
        controller.record(0.1, 0, -0.1, 0.1)
        assert controller.act([0, 0], FALLBACK, 30).error.code == "INVALID_ARGUMENT"
        controller.flush()
        controller.record([0, 0], 0, 0, 0)
        assert controller.act(0, FALLBACK, 30, "explore").error.code == "INVALID_ARGUMENT"
        controller.record(0.2, 0, -0.2, 0.2)
        assert controller.act(0, FALLBACK, 30, "explore").error is None
        with pytest.raises(qbound.Error, match="state"):
            controller.flush()
        with pytest.raises(ValueError, match="reward"):
            controller.record(0, 0, float("nan"), 0)
    assert_array_equal(line.transitions().states, [[0.1], [0.2]])


def test_streams_that_the_server_ends_as_idle_open_again(line_steps):
    spec = qbound.spec([qbound.axis("x")], [qbound.axis("a", -1, 1)], 0.8)
    flags = ["--stream-idle-seconds", "0.2"]
    with qbound.LocalServer(flags=flags) as server, qbound.Client(server.address) as client:
        store = client.create_store("line", spec)
        with store.writer() as writer, store.controller() as controller:
            for pause in (1.5, 0):
                writer.write(*line_steps(2))
                controller.record(0, 0, 0, 0)
                assert controller.act(0, FALLBACK, 30, "explore").error is None
                time.sleep(pause)
        assert store.status().transitions == 6
