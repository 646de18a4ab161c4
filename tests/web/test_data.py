"""What the HTTP port answers, without a browser."""

import contextlib
import http.client
import json
import socket
import ssl
import subprocess
from urllib.parse import urlencode

import numpy as np
import pytest

import line

PLANE = {"store": "line", "axes": "0,1", "window": "-1,1,-1,1", "at": "0,0", "cells": 8}


def request(server, path, method="GET", **headers):
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", server.port)) as connection:
        connection.request(
            method, path, headers={k.replace("_", "-"): v for k, v in headers.items()}
        )
        reply = connection.getresponse()
        return reply.status, reply.read(), reply.headers


def ask(server, subject, **query):
    status, body, _ = request(server, f"/page/{subject}?{urlencode({'store': 'line'} | query)}")
    assert status == 200, body
    return json.loads(body)


def test_a_slice_has_the_figures_of_the_api(server, client):
    store = line.learned(client)
    cut = ask(server, "slice", **PLANE)
    x, a = (grid.reshape(-1, 1) for grid in np.meshgrid(*[np.linspace(-7 / 8, 7 / 8, 8)] * 2))
    values = store.evaluate(x, a)
    for name in ("lower", "upper", "estimate"):
        assert cut[name] == pytest.approx(getattr(values, name))
    assert cut["policy"][0] == pytest.approx([store.act(state).action[0] for state in x])
    x0, x1, a0, a1 = np.transpose(cut["blocks"])
    assert len(x0) == store.status().blocks
    assert np.sum((x1 - x0) * (a1 - a0)) == pytest.approx(4)
    assert len(cut["knots"][0]) == store.status().vertices


def test_returns_are_those_of_the_episodes_when_two_plants_take_turns(server, client):
    store = client.create_store("line", line.spec())
    columns = line.episodes(100)
    for first in range(0, 100, 2):
        store.submit(*(np.concatenate(c[first : first + 2].swapaxes(0, 1)) for c in columns))
    ends, returns = np.transpose(ask(server, "log")["returns"])
    # The last two may still be under way.
    assert returns == pytest.approx(columns[2].sum(axis=1)[:98])
    assert list(ends[:4]) == [39, 40, 79, 80]

    store.exclude(positions={"first": 0, "last": 39})
    assert ask(server, "log")["returns"][0][0] == 79


def test_a_long_log_gives_a_short_reply(server, client):
    store = client.create_store("line", line.spec(slopes=None))
    columns = line.episodes(2000)
    store.submit(*(np.concatenate(column) for column in columns))
    while not (log := ask(server, "log"))["complete"]:
        pass
    assert len(log["sample"]) == 2000
    assert 128 <= len(log["returns"]) <= 256
    assert np.mean(log["returns"], axis=0)[1] == pytest.approx(columns[2].mean() * 20, rel=0.01)


def test_the_history_of_the_width_outlives_a_restart_but_not_the_declaration(server, client):
    store = client.create_store("line", line.spec())
    for seed in range(5):
        line.feed(store, line.episodes(2, seed=seed))
    history = ask(server, "store")["widths"]
    transitions, widths = np.transpose(history)
    assert list(transitions) == [40, 80, 120, 160, 200]
    assert all(np.diff(widths) < 0)
    assert widths[-1] == pytest.approx(store.status().average_width, rel=0.03)

    server.stop()
    server.start()
    store.settle()
    assert ask(server, "store")["widths"] == history
    store.update(line.spec(slopes=(6, 0.6)))
    store.settle()
    assert len(ask(server, "store")["widths"]) == 1


@pytest.mark.parametrize(
    "field, text",
    [("axes", "0,2"), ("axes", "-1,0"), ("at", "0"), ("at", "nan,0"), ("cells", "100000")],
)
def test_a_bad_request_names_its_field(server, client, field, text):
    client.create_store("line", line.spec())
    status, body, _ = request(server, "/page/slice?" + urlencode(PLANE | {field: text}))
    assert (status, body.decode().split(":")[0]) == (400, field)


def test_only_this_site_may_ask_and_only_to_read(server):
    assert request(server, "/page/stores", Host="localhost:1")[0] == 200
    assert request(server, "/page/stores", Host="localhost.other.test")[0] == 403
    assert request(server, "/page/stores", Sec_Fetch_Site="same-site")[0] == 403
    assert request(server, "/page/stores", "POST")[0] == 405
    assert request(server, "/page/store?store=none")[0] == 404


def test_a_request_cannot_make_the_server_hold_much(server):
    whole = request(server, "/chart.min.js")[1]
    many = "bytes=" + ",".join(["0-"] * 2700)
    assert request(server, "/chart.min.js", Range=many, Accept_Encoding="br")[1] == whole
    for opening in (b"GET /", b"GET / HTTP/1.1\r\nName: "):
        with socket.create_connection(("127.0.0.1", server.port)) as endless:
            endless.sendall(opening)
            with pytest.raises(ConnectionError):
                endless.sendall(b"x" * 2**26)
    assert request(server, "/healthz")[0] == 200


def test_a_client_certificate_also_serves_a_resumed_session(serve, tmp_path):
    cert, key = tmp_path / "cert.pem", tmp_path / "key.pem"
    new = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost"
    subprocess.run([*new.split(), "-out", cert, "-keyout", key], check=True, capture_output=True)
    server = serve("--tls-cert", cert, "--tls-key", key, "--tls-client-ca", cert)
    tls = ssl.create_default_context(cafile=cert)
    tls.load_cert_chain(cert, key)
    session = None
    for resumed in (False, True):
        plain = socket.create_connection(("127.0.0.1", server.port))
        with tls.wrap_socket(plain, server_hostname="localhost", session=session) as secure:
            secure.sendall(b"GET /page/stores HTTP/1.1\r\nHost: rig.test\r\n\r\n")
            assert secure.recv(12) == b"HTTP/1.1 200"
            assert secure.session_reused == resumed
            session = secure.session
