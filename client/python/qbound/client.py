"""Stores and their calls, with NumPy arrays in and out."""

import math
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

from google.protobuf.message import Message
from numpy.typing import ArrayLike

from qbound import arrays, columns
from qbound.arrays import Array
from qbound.columns import Transitions, Values
from qbound.connection import Connection, Error, Reply, credentials_from_environment
from qbound.controller import Controller
from qbound.frozen import FrozenPolicy
from qbound.local_policy import LocalPolicy
from qbound.loop import Loop, reach
from qbound.outbox import Outbox
from qbound.specs import Bounds, Policy, act_request, ranges
from qbound.v1 import learning_pb2, log_pb2, policy_pb2, spec_pb2, store_pb2
from qbound.v1.version_pb2 import GetPolicyRequest, GetPolicyResponse
from qbound.versions import Versions
from qbound.writer import Writer

_CAPACITY = 200_000
_CALLS_AT_ONCE = 2
_BATCHES_A_STREAM = 24


class Client:
    """A connection to a server. Thread-safe.

    `address` defaults to $QBOUND_SERVER, or else 127.0.0.1:7340. `timeout` is a call's deadline in
    seconds, and `long_timeout` that of a call whose work grows with the log. Until then a call
    waits for a server that is down. `credentials` are tls_ca, tls_cert, tls_key, tls_name, and
    token or token_file. They default to the command's variables, such as $QBOUND_CLIENT_TLS_CA.
    """

    def __init__(
        self,
        address: str | None = None,
        *,
        timeout: float = 30,
        long_timeout: float = 3600,
        **credentials: Any,
    ) -> None:
        address = address or os.environ.get("QBOUND_SERVER") or "127.0.0.1:7340"
        defaults = credentials_from_environment()
        if "token" in credentials:
            defaults.pop("token_file", None)
        self.connection = Connection(address, **(defaults | credentials))
        self.timeout = timeout
        self.long_timeout = long_timeout
        self._stores: dict[str, Store] = {}

    def create_store(self, name: str, spec: spec_pb2.Spec) -> "Store":
        """Succeeds again with the same spec."""
        request = store_pb2.CreateStoreRequest(store=name, spec=spec)
        self.call(request, store_pb2.CreateStoreResponse, repeatable=True)
        return self.store(name)

    def store(self, name: str) -> "Store":
        """A store that exists already."""
        return self._stores.setdefault(name, Store(self, name))

    def list_stores(self) -> list[store_pb2.Store]:
        request = store_pb2.ListStoresRequest()
        return list(self.call(request, store_pb2.ListStoresResponse, repeatable=True).stores)

    def call(
        self,
        request: Message,
        reply: type[Reply],
        *,
        timeout: float | None = None,
        repeatable: bool = False,
    ) -> Reply:
        """Any unary call of qbound.v1. If `repeatable`, it is repeated when a restart breaks it."""
        _check_pair(request, reply)
        seconds = self.timeout if timeout is None else timeout
        encoded = request.SerializeToString()
        return reply.FromString(self.connection.unary(reply, encoded, seconds, repeatable))

    def stream(self, requests: Iterable[Message], reply: type[Reply]) -> Iterator[Reply]:
        """Any streaming call of qbound.v1, such as ExportStore."""
        encoded = (request.SerializeToString() for request in requests)
        return map(reply.FromString, self.connection.stream(reply, encoded, self.long_timeout))

    def close(self) -> None:
        self.connection.close()

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _check_pair(request: Message, reply: type[Message]) -> None:
    """The reply's type names the call, so a wrong one would make another call of the request."""
    expected = type(request).__name__.removesuffix("Request") + "Response"
    if reply.__name__ != expected:
        raise TypeError(f"reply: a {type(request).__name__} is answered by a {expected}")


def _renumbered(message: str, first: int) -> str:
    """The server counts from the start of a batch, which is the caller's row `first`."""
    return re.sub(r"^(transitions|points)\[(\d+)", lambda k: f"{k[1]}[{first + int(k[2])}", message)


def _in_callers_rows(error: Error, stored: int) -> Error:
    message = _renumbered(error.message, stored)
    if error.code == "INVALID_ARGUMENT":
        kept = f"only the first {stored} rows were stored" if stored else "no row was stored"
    else:  # the batch under way may have landed
        kept = f"the first {stored} rows are known to be stored"
    return Error(error.code, f"{message} ({kept})")


class Store:
    """One plant's transitions and all that is learned from them. Arrays have one row an item."""

    def __init__(self, client: Client, name: str) -> None:
        self.client = client
        self.name = name
        self.versions = Versions(client, name)
        # Those of past submits, to use again: the server remembers only so many client ids.
        self._idle_outboxes: list[Outbox] = []

    def status(self) -> store_pb2.Store:
        request = store_pb2.GetStoreRequest(store=self.name)
        return self._ask(request, store_pb2.GetStoreResponse).store

    def update(self, spec: spec_pb2.Spec) -> None:
        """Replaces the spec. Unless only retention or units change, the store learns again.

        It does so from what is left of its log; settle waits for that.
        """
        request = store_pb2.UpdateStoreRequest(store=self.name, spec=spec)
        self._ask(request, store_pb2.UpdateStoreResponse, self.client.long_timeout)

    def delete(self) -> None:
        self._idle_outboxes.clear()
        request = store_pb2.DeleteStoreRequest(store=self.name)
        self.client.call(request, store_pb2.DeleteStoreResponse)

    def submit(
        self,
        states: ArrayLike,
        actions: ArrayLike,
        rewards: ArrayLike | None,
        next_states: ArrayLike,
        terminated: ArrayLike = False,
        durations: ArrayLike = math.nan,
        inexact: ArrayLike = False,
    ) -> None:
        """Returns once all is on disk, exactly once.

        Rows go in batches of 10,000. If one is refused, those before it stay, and the error says
        how many. `rewards` may be None if the spec has a reward expression. An `inexact` row is not
        one real step: it trains the estimate, and neither supports nor refutes a bound.
        """
        runs = arrays.encode_transitions(
            states, actions, rewards, next_states, terminated, durations, inexact
        )
        try:
            outbox = self._idle_outboxes.pop()
        except IndexError:
            outbox = Outbox(self.name, None)
        outbox.add_rows(runs)
        rows = outbox.size
        while outbox.has_unsent:
            try:
                self._ask_encoded(outbox.send(), learning_pb2.SubmitResponse)
            except Error as error:
                raise _in_callers_rows(error, stored=rows - outbox.size) from None
            outbox.confirm_sent()
            self._stream_some(outbox)
        self._idle_outboxes.append(outbox)

    def _stream_some(self, outbox: Outbox) -> None:
        """Lets the next batches travel while the server writes.

        What fails here is left unsent, for a single call to store or to be refused.
        """
        if not outbox.has_unsent:
            return
        batches = [outbox.send() for _ in range(_BATCHES_A_STREAM) if outbox.has_unsent]
        reply = learning_pb2.SubmitStreamResponse
        with suppress(Error):
            for stored in self.client.connection.stream(reply, iter(batches), self.client.timeout):
                outbox.confirm(reply.FromString(stored).sequence)
        outbox.rewind()

    def writer(self, capacity: int = _CAPACITY, client_id: str | None = None) -> Writer:
        """`capacity` bounds its buffer. The store must not have seen `client_id` before."""
        outbox = Outbox(self.name, client_id)
        return Writer(self.client.connection, outbox, capacity, self.client.timeout)

    def controller(self, capacity: int = _CAPACITY, client_id: str | None = None) -> Controller:
        """The arguments are those of `writer`."""
        outbox = Outbox(self.name, client_id)
        return Controller(self.client.connection, outbox, capacity, self.client.timeout)

    def loop(
        self,
        max_deviation: ArrayLike,
        *,
        max_change: ArrayLike | None = None,
        timeout: float = 0.1,
        policy: Policy = "default",
        version: str = "",
        capacity: int = _CAPACITY,
        client_id: str | None = None,
    ) -> Loop:
        """A loop whose actions lie within `max_deviation` of the baseline: 0 only watches.

        They also lie within `max_change` of the action before. A reply later than `timeout` seconds
        is dropped.
        """
        spec = self.status().spec
        deviation = reach("max_deviation", max_deviation, spec)
        change = None if max_change is None else reach("max_change", max_change, spec)
        controller = self.controller(capacity, client_id)
        return Loop(controller, spec, deviation, change, timeout, policy, version)

    def frozen_policy(self, version: str = "", max_bytes: int = 0) -> FrozenPolicy:
        """The policy as it is now, to evaluate in this process."""
        request = GetPolicyRequest(store=self.name, version=version, max_bytes=max_bytes)
        return FrozenPolicy(self._ask(request, GetPolicyResponse, self.client.long_timeout))

    def local_policy(self, version: str = "", period: float = 1) -> LocalPolicy:
        """The policy in this process, refreshed every `period` seconds."""
        request = GetPolicyRequest(store=self.name, version=version)
        return LocalPolicy(self.client.connection, request, period, self.client.timeout)

    def settle(self) -> None:
        """Waits until all that was submitted has been learned."""
        request = learning_pb2.SettleRequest(store=self.name)
        self._ask(request, learning_pb2.SettleResponse, self.client.long_timeout)

    def suggest(self, count: int, starts: Sequence[Bounds] = ()) -> tuple[Array, Array]:
        """The states and actions to simulate next. `starts` is a (min, max) for each state axis."""
        request = learning_pb2.SuggestRequest(store=self.name, count=count, starts=ranges(starts))
        reply = self._ask_encoded(request.SerializeToString(), learning_pb2.SuggestResponse)
        return columns.decode_points(reply, count)

    def suggest_slopes(self, margin: float | None = None) -> learning_pb2.SuggestSlopesResponse:
        request = learning_pb2.SuggestSlopesRequest(store=self.name, margin=margin)
        return self._ask(request, learning_pb2.SuggestSlopesResponse, self.client.long_timeout)

    def forecast(
        self, width: float, starts: Sequence[Bounds] = ()
    ) -> learning_pb2.ForecastResponse:
        request = learning_pb2.ForecastRequest(store=self.name, width=width, starts=ranges(starts))
        return self._ask(request, learning_pb2.ForecastResponse)

    def act(
        self,
        state: ArrayLike,
        policy: Policy = "default",
        **fields: Any,
    ) -> policy_pb2.ActResponse:
        """`fields` are the others of ActRequest, such as baseline, parameters and version."""
        request = act_request(self.name, state, policy, **fields)
        return self._ask(request, policy_pb2.ActResponse)

    def assess(self, state: ArrayLike, action: ArrayLike) -> policy_pb2.AssessResponse:
        request = policy_pb2.AssessRequest(
            store=self.name, state=arrays.vector(state), action=arrays.vector(action)
        )
        return self._ask(request, policy_pb2.AssessResponse)

    def evaluate(
        self,
        states: ArrayLike,
        actions: ArrayLike | None = None,
        *,
        parameters: ArrayLike = (),
        version: str = "",
    ) -> Values:
        """Q*(state, action) for any number of rows, or V*(state) without actions."""
        head = policy_pb2.EvaluateRequest(
            store=self.name, parameters=arrays.vector(parameters), version=version
        ).SerializeToString()
        rows = arrays.encode_points(states, actions)

        def ask(first: int) -> Values:
            request = head + rows[first : first + arrays.MAX_ROWS].tobytes()
            try:
                reply = self._ask_encoded(request, policy_pb2.EvaluateResponse)
            except Error as error:
                raise Error(error.code, _renumbered(error.message, first)) from None
            return columns.decode_values(reply)

        firsts = range(0, len(rows), arrays.MAX_ROWS)
        if len(firsts) == 1:
            return ask(0)
        # While the server works on one part, another is on its way or being decoded.
        with ThreadPoolExecutor(_CALLS_AT_ONCE) as pool:
            return columns.join_values(list(pool.map(ask, firsts)))

    def transitions(self, **selection: Any) -> Transitions:
        """The log, or the part of it that the fields of a Selection pick."""
        request = log_pb2.ReadTransitionsRequest(store=self.name, selection=selection)
        spec = self.status().spec
        replies = self.client.connection.stream(
            log_pb2.ReadTransitionsResponse,
            iter([request.SerializeToString()]),
            self.client.long_timeout,
        )
        return columns.decode_transitions(b"".join(replies), spec)

    def exclude(self, **selection: Any) -> None:
        """Learns again without what a Selection picks, such as client_id="monday"."""
        request = log_pb2.ExcludeTransitionsRequest(store=self.name, selection=selection)
        self._ask(request, log_pb2.ExcludeTransitionsResponse, self.client.long_timeout)

    def include(self, **selection: Any) -> None:
        request = log_pb2.IncludeTransitionsRequest(store=self.name, selection=selection)
        self._ask(request, log_pb2.IncludeTransitionsResponse, self.client.long_timeout)

    def _ask(self, request: Message, reply: type[Reply], timeout: float | None = None) -> Reply:
        return self.client.call(request, reply, timeout=timeout, repeatable=True)

    def _ask_encoded(self, request: bytes, reply: type[Message]) -> bytes:
        return self.client.connection.unary(reply, request, self.client.timeout, repeatable=True)
