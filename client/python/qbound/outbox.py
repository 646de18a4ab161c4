"""The transitions that are not yet known to be on the server's disk."""

import secrets
from collections import deque
from dataclasses import dataclass, field

from qbound.arrays import BATCH_ROWS, Encoded
from qbound.v1.learning_pb2 import SubmitRequest


@dataclass
class _Batch:
    pieces: list[bytes | memoryview] = field(default_factory=list)
    size: int = 0


class Outbox:
    """Not thread-safe.

    A batch keeps its number and its content from the first time that it is sent, which is what
    lets the server count it once. Until then it grows, so a slow server gets fewer, larger batches.
    """

    def __init__(self, store: str, client_id: str | None) -> None:
        self.store = store
        self.client_id = client_id or secrets.token_hex(12)
        self.size = 0  # transitions
        self._batches: deque[_Batch] = deque()  # element i has the number _confirmed + i + 1
        self._confirmed = 0
        self._sent = 0  # how many of the batches went out on the present stream
        self._sealed = 0  # and how many on any stream

    @property
    def has_unsent(self) -> bool:
        return self._sent < len(self._batches)

    @property
    def has_resends(self) -> bool:
        return self._sent < self._sealed

    def add(self, encoded: bytes | memoryview, count: int) -> None:
        """Takes `count` transitions, encoded as the field of a SubmitRequest."""
        if len(self._batches) == self._sealed or self._batches[-1].size + count > BATCH_ROWS:
            self._batches.append(_Batch())
        self._batches[-1].pieces.append(encoded)
        self._batches[-1].size += count
        self.size += count

    def add_rows(self, runs: list[Encoded]) -> None:
        for run in runs:
            self.add(run.data, len(run))

    def send(self) -> bytes:
        """The first unsent batch, as an encoded SubmitRequest."""
        batch = self._batches[self._sent]
        self._sent += 1
        self._sealed = max(self._sealed, self._sent)
        head = SubmitRequest(
            store=self.store, client_id=self.client_id, sequence=self._confirmed + self._sent
        )
        return b"".join([head.SerializeToString(), *batch.pieces])

    def confirm(self, sequence: int) -> None:
        """Forgets the batches up to this number."""
        while self._confirmed < sequence and self._sealed > 0:
            self.size -= self._batches.popleft().size
            self._confirmed += 1
            self._sealed -= 1
            self._sent = max(self._sent - 1, 0)

    def confirm_sent(self) -> None:
        self.confirm(self._confirmed + self._sent)

    def rewind(self) -> None:
        """Marks all as unsent, after a broken stream."""
        self._sent = 0

    def drop_last_sent(self) -> None:
        """Forgets a batch that the server refused. The next takes over its number."""
        self._sent -= 1
        self._sealed -= 1
        self.size -= self._batches[self._sent].size
        del self._batches[self._sent]
