import math

from numpy.typing import ArrayLike

from qbound.arrays import encode_transitions
from qbound.connection import Connection, Error, Link, timed_out
from qbound.outbox import Outbox
from qbound.sender import Sender
from qbound.v1.learning_pb2 import SubmitStreamResponse


class Writer(Sender[SubmitStreamResponse]):
    """Sends transitions in the background, in order and exactly once, through restarts.

    Thread-safe. A batch that the server refuses for good ends the writer: all before that batch
    is stored, nothing after it is, and every later call raises the refusal.
    """

    def __init__(
        self, connection: Connection, outbox: Outbox, capacity: int, timeout: float
    ) -> None:
        self._refusal: Error | None = None
        super().__init__(Link(connection, SubmitStreamResponse), outbox, capacity, timeout)

    def write(
        self,
        states: ArrayLike,
        actions: ArrayLike,
        rewards: ArrayLike | None,
        next_states: ArrayLike,
        terminated: ArrayLike = False,
        durations: ArrayLike = math.nan,
        inexact: ArrayLike = False,
        *,
        timeout: float | None = None,
    ) -> None:
        """Takes one row a step, all or none. Waits only while the buffer is full.

        The buffer exceeds its capacity by at most the rows of one call.
        """
        runs = encode_transitions(
            states, actions, rewards, next_states, terminated, durations, inexact
        )
        with self._changed:
            if not self._wait(lambda: self._refusal or self.pending < self._capacity, timeout):
                raise timed_out("the writer's buffer is full", self._last_failure)
            if self._refusal:
                raise self._refusal
            if not self.pending:
                self._changed.notify_all()
            self._outbox.add_rows(runs)

    def flush(self, timeout: float | None = None) -> None:
        """Waits until all is on disk. After DEADLINE_EXCEEDED the writer goes on trying."""
        with self._changed:
            if not self._wait(lambda: not self._has_work(), timeout):
                raise self._flush_timeout()
            if self._refusal:
                raise self._refusal

    def _has_work(self) -> bool:
        return self.pending > 0 and not self._refusal

    def _work(self) -> None:
        # A SubmitStreamRequest has the fields of a SubmitRequest.
        reply = self._exchange(self._outbox.send())
        if not isinstance(reply, Error):
            self._outbox.confirm(reply.sequence)
        elif reply.transient:
            self._outbox.rewind()
        else:
            self._refusal = reply
