"""Importing a log again, after it has grown or was broken off."""

import contextlib
import itertools
import math
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest
from desk import AXES, GOAL, Desk, as_csv, moves

import qbound


def ramp(rows, turn=math.inf):
    """A log in which x counts up, and from the row `turn` on is negative."""
    return as_csv("time,x,u", [(k, k if k < turn else -k, k % 3) for k in range(rows)])


def test_a_log_that_has_grown_adds_only_its_new_rows(desk):
    for rows in (4, 4, 9, 4, 30, 9):
        log = desk.steps(ramp(rows), f"{AXES} {GOAL}")
    assert moves(log) == [(k, k % 3, k + 1) for k in range(29)]
    desk.write("later.csv", ramp(50))
    assert len(desk.steps(ramp(40), "later.csv")) == 49
    # The last step of a resampled log waits for the rest of its rows.
    whole = desk.steps(ramp(30), f"{AXES} {GOAL} --period 4", "whole")
    for rows in (7, 18, 30):
        log = desk.steps(ramp(rows), f"{AXES} {GOAL} --period 4", "grown")
    assert log == whole


def test_logs_that_only_begin_alike_are_stored_whole(desk):
    desk.write("a.csv", ramp(20))
    desk.write("b.csv", ramp(20, turn=19))
    for _ in range(2):
        log = desk.steps(ramp(30, turn=10), f"a.csv b.csv {AXES} {GOAL}")
        assert len(log) == 29 + 19 + 19
    assert moves(desk.steps(ramp(22, turn=19), "")[len(log) :]) == [(-19, 1, -20), (-20, 2, -21)]


def test_a_log_that_has_grown_is_known_after_retention_has_dropped_its_rows(desk):
    for rows in (20, 40):
        desk.steps(ramp(rows), f"{AXES} {GOAL} --retention 20")
    desk.text("settle rig")
    desk.text("snapshot create rig learned")
    assert desk.json("log rig")[0]["state"] == [19]
    assert [x for x, _, _ in moves(desk.steps(ramp(45), ""))] == list(range(19, 44))


@contextlib.contextmanager
def breaking_link(address, submits):
    """The address of a relay to a server, which refuses all batches after so many."""

    class Relay(grpc.GenericRpcHandler):
        def service(self, details):
            def forward(request, context):
                if details.method.endswith("/Submit") and next(sent) >= submits:
                    context.abort(grpc.StatusCode.INTERNAL, "the link broke")
                return channel.unary_unary(details.method)(request)

            return grpc.unary_unary_rpc_method_handler(forward)

    sent = itertools.count()
    relay = grpc.server(ThreadPoolExecutor(1), [Relay()])
    port = relay.add_insecure_port("127.0.0.1:0")
    with grpc.insecure_channel(address) as channel:
        relay.start()
        try:
            yield f"127.0.0.1:{port}"
        finally:
            relay.stop(None)


@pytest.mark.parametrize("rows", [20_100, 20_200])
def test_an_import_that_was_broken_off_is_completed_even_if_the_log_has_grown_since(desk, rows):
    desk.steps(ramp(10), f"{AXES} {GOAL}")
    desk.write("log.csv", ramp(20_100))
    with breaking_link(desk.address, submits=2) as link:
        assert "part-way" in Desk(link, desk.folder).error("import rig log.csv --no-wait")
    with qbound.Client(desk.address) as client:
        assert len(client.store("rig").transitions().states) == 20_000
        desk.write("log.csv", ramp(rows))
        desk.text("import rig log.csv --no-wait")
        assert client.store("rig").transitions().states[:, 0].tolist() == list(range(rows - 1))
