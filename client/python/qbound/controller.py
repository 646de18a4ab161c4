import math
import time
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from qbound.arrays import Array, vector
from qbound.connection import Connection, Error, Link, timed_out
from qbound.outbox import Outbox
from qbound.sender import Sender
from qbound.specs import Policy, act_request
from qbound.v1.learning_pb2 import SubmitRequest
from qbound.v1.policy_pb2 import ActRequest, ActResponse, ControlRequest, ControlResponse


@dataclass(frozen=True)
class Decision:
    """The server's action and whole reply, or else the caller's fallback and the reason."""

    action: Array
    reply: ActResponse | None = None
    error: Error | None = None


class Controller(Sender[ControlResponse]):
    """A control loop's end of the Control stream, for one calling thread at a time.

    All networking is on a thread of its own, so no call outlasts its timeout. Recorded steps
    travel with the following requests, and are kept and sent again until they are on disk.
    """

    def __init__(
        self, connection: Connection, outbox: Outbox, capacity: int, timeout: float
    ) -> None:
        self._question: ActRequest | None = None  # set while act waits
        self._answer: ActResponse | Error = ActResponse()
        self._flushing = False
        # A request with both parts was refused. Its batch goes again alone, to see which was wrong.
        self._batch_suspect = False
        self._dropped: Error | None = None  # for the next flush
        super().__init__(Link(connection, ControlResponse), outbox, capacity, timeout)

    def act(
        self,
        state: ArrayLike,
        fallback: ArrayLike,
        timeout: float,
        policy: Policy = "default",
        **fields: Any,
    ) -> Decision:
        """Gives `fallback` on any failure. A reply later than `timeout` seconds is dropped.

        `fields` are those of `Store.act`.
        """
        deadline = time.monotonic() + timeout
        question = act_request(self._outbox.store, state, policy, **fields)
        with self._changed:
            self._question = question
            self._changed.notify_all()
            try:
                in_time = self._wait(lambda: self._question is None, deadline - time.monotonic())
            finally:
                self._question = None
            answer = self._answer if in_time else timed_out("no action in time", self._last_failure)
        if isinstance(answer, Error):
            return Decision(np.array(vector(fallback)), error=answer)
        return Decision(np.array(answer.action[:]), reply=answer)

    def record(
        self,
        state: ArrayLike,
        action: ArrayLike,
        reward: float | None,
        next_state: ArrayLike,
        terminated: bool = False,
        duration: float | None = None,
    ) -> None:
        """Takes a step, with the action that was really applied.

        The reward may be None if the spec has a reward expression.

        It never waits: with a full buffer it raises RESOURCE_EXHAUSTED and does not take the step.
        """
        request = SubmitRequest()
        step = request.transitions.add(
            state=vector(state),
            action=vector(action),
            reward=None if reward is None else float(reward),
            next_state=vector(next_state),
            terminated=bool(terminated),
            duration=duration,
        )
        for name in ("state", "action", "reward", "next_state", "duration"):
            if not all(map(math.isfinite, vector(getattr(step, name)))):
                raise ValueError(f"{name}: give finite numbers")
        with self._changed:
            self._check_open()
            if self.pending >= self._capacity:
                raise Error("RESOURCE_EXHAUSTED", "the buffer is full: flush, or enlarge it")
            self._outbox.add(request.SerializeToString(), 1)

    def flush(self, timeout: float | None = None) -> None:
        """Waits until all is on disk.

        A batch that the server calls invalid is dropped, so that control goes on; the next flush
        raises that error.
        """
        with self._changed:
            self._flushing = True
            self._changed.notify_all()
            try:
                ended = self._wait(lambda: not (self.pending and self._flushing), timeout)
            finally:
                self._flushing = False
            if self.pending:
                raise self._last_failure if ended and self._last_failure else self._flush_timeout()
            dropped, self._dropped = self._dropped, None
        if dropped:
            raise dropped

    def _has_work(self) -> bool:
        flushing = self._flushing and self.pending > 0
        return flushing or self._batch_suspect or self._question is not None

    def _work(self) -> None:
        # One request is under way at a time, with at most one batch. After a restart the old
        # batches ride along with the next few questions, and new steps gather behind them.
        question = None if self._batch_suspect else self._question
        request = ControlRequest(act=question)
        if self._outbox.has_unsent:
            request.submit.MergeFromString(self._outbox.send())
        reply = self._exchange(request.SerializeToString())
        if isinstance(reply, Error):
            self._on_failure(request, reply)
            if reply.transient:
                return
        else:
            self._on_reply(reply)
        if question is not None and question is self._question:
            self._answer = reply if isinstance(reply, Error) else reply.act
            self._question = None

    def _on_reply(self, reply: ControlResponse) -> None:
        self._outbox.confirm(reply.durable_sequence)
        self._batch_suspect = self._batch_suspect and self._outbox.has_resends
        if reply.storage_problem:
            self._last_failure = Error("RESOURCE_EXHAUSTED", reply.storage_problem)
            self._batch_suspect = False
            self._outbox.rewind()

    def _on_failure(self, request: ControlRequest, error: Error) -> None:
        submitted, asked = request.HasField("submit"), request.HasField("act")
        self._batch_suspect = submitted and asked and not error.transient
        if error.code == "INVALID_ARGUMENT" and submitted and not asked:
            self._outbox.drop_last_sent()
            self._dropped = self._dropped or error
        elif not asked and not error.transient:
            self._flushing = False
        self._outbox.rewind()
