"""What Writer and Controller have in common: an outbox, and a thread that empties it."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, Generic, TypeVar

from qbound.connection import RETRY_PAUSE, Error, Link, Reply, timed_out
from qbound.outbox import Outbox

Self = TypeVar("Self", bound="Sender[Any]")


class Sender(ABC, Generic[Reply]):
    def __init__(self, link: Link[Reply], outbox: Outbox, capacity: int, timeout: float) -> None:
        if capacity < 1:
            raise ValueError("capacity: give a number of transitions, at least 1")
        self._link = link
        self._capacity = capacity
        self._timeout = timeout
        self._changed = threading.Condition()  # guards all below, and the subclasses' fields
        self._outbox = outbox
        self._last_failure: Error | None = None  # since the last good reply
        self._closed = False
        self._thread = threading.Thread(target=self._run, name="qbound", daemon=True)
        self._thread.start()

    @property
    def client_id(self) -> str:
        """The source's name in the log."""
        return self._outbox.client_id

    @property
    def pending(self) -> int:
        """How many transitions are not yet known to be on disk."""
        return self._outbox.size

    @abstractmethod
    def flush(self, timeout: float | None = None) -> None:
        """Waits until all is on disk."""

    def close(self) -> None:
        """Flushes, then stops, also if the flush fails."""
        try:
            if not self._closed:
                self.flush()
        finally:
            with self._changed:
                self._closed = True
                self._changed.notify_all()
            self._link.cancel()
            self._thread.join()

    def __enter__(self: Self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @abstractmethod
    def _has_work(self) -> bool: ...

    @abstractmethod
    def _work(self) -> None:
        """One exchange. Called with the lock held."""

    def _exchange(self, request: bytes) -> Reply | Error:
        self._changed.release()
        try:
            reply = self._link.exchange(request)
        finally:
            self._changed.acquire()
        self._last_failure = reply if isinstance(reply, Error) else None
        return reply

    def _wait(self, done: Callable[[], object], timeout: float | None) -> bool:
        self._check_open()
        return bool(self._changed.wait_for(done, self._timeout if timeout is None else timeout))

    def _check_open(self) -> None:
        if self._closed:
            raise ValueError(f"this {type(self).__name__} is closed")

    def _flush_timeout(self) -> Error:
        return timed_out(f"{self.pending} transitions are not yet on disk", self._last_failure)

    def _run(self) -> None:
        with self._changed:
            while True:
                self._changed.wait_for(lambda: self._closed or self._has_work())
                if self._closed:
                    return
                self._work()
                self._changed.notify_all()
                # Retries are paced, but a caller who wakes the thread does not wait for that.
                if self._last_failure and self._last_failure.transient:
                    self._changed.wait(RETRY_PAUSE)
