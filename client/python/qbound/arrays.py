"""From NumPy arrays to protobuf.

A message for each row would cost microseconds. But rows of doubles all have the same encoding, so
NumPy lays out the bytes of a whole repeated field at once.
"""

from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike, NDArray

from qbound.v1.learning_pb2 import SubmitRequest
from qbound.v1.policy_pb2 import EvaluateRequest
from qbound.v1.transition_pb2 import Point, Transition

Array = NDArray[np.float64]
# One row of bytes for each message or field.
Encoded = NDArray[np.uint8]

MAX_ROWS = 100_000  # of one call
BATCH_ROWS = 10_000  # of the transitions that are sent together

_VARINT, _FIXED64, _DELIMITED = 0, 1, 2  # protobuf's wire types


def vector(numbers: ArrayLike) -> list[float]:
    if isinstance(numbers, tuple) and not numbers:
        return []  # the default of most arguments, for which NumPy would take a microsecond
    return np.asarray(numbers, dtype=np.float64).ravel().tolist()


def matrix(name: str, numbers: ArrayLike, rows: int | None = None) -> Array:
    """One row an item. A flat array is one column."""
    array = np.asarray(numbers, dtype=np.float64)
    if array.ndim not in (1, 2) or rows not in (None, len(array)):
        wanted = "n" if rows is None else rows
        raise ValueError(f"{name}: expected the shape ({wanted}, axes), not {array.shape}")
    array = array[:, None] if array.ndim == 1 else array
    finite = np.isfinite(array)
    if not finite.all():
        raise ValueError(f"{name}: row {np.argwhere(~finite)[0, 0]} is not finite")
    return array


def _column(name: str, numbers: ArrayLike, rows: int) -> Array:
    array = np.asarray(numbers, dtype=np.float64)
    if array.shape not in ((), (rows,), (rows, 1)):
        raise ValueError(f"{name}: expected the shape ({rows},), not {array.shape}")
    return np.broadcast_to(array.reshape(-1, 1), (rows, 1))


def _bytes(numbers: Array) -> Encoded:
    return np.ascontiguousarray(numbers, dtype="<f8").view(np.uint8)


def _varint(number: int) -> list[int]:
    return [number] if number < 128 else [number % 128 + 128, *_varint(number // 128)]


def _field(number: int, wire_type: int, *parts: Encoded) -> list[Encoded]:
    head = _varint(number << 3 | wire_type)
    if wire_type == _DELIMITED:
        head += _varint(sum(part.shape[1] for part in parts))
    return [np.broadcast_to(np.array(head, np.uint8), (len(parts[0]), len(head))), *parts]


def _packed(number: int, numbers: Array) -> list[Encoded]:
    return _field(number, _DELIMITED, _bytes(numbers))


def encode_transitions(
    states: ArrayLike,
    actions: ArrayLike,
    rewards: ArrayLike | None,
    next_states: ArrayLike,
    terminated: ArrayLike,
    durations: ArrayLike,
    inexact: ArrayLike,
) -> list[Encoded]:
    """As the field of a SubmitRequest, in runs of at most a batch of rows of one length."""
    origins = matrix("states", states)
    rows = len(origins)
    if rows == 0:
        return []
    ended = _column("terminated", terminated, rows) != 0
    fields = [
        *_packed(Transition.STATE_FIELD_NUMBER, origins),
        *_packed(Transition.ACTION_FIELD_NUMBER, matrix("actions", actions, rows)),
        *_packed(Transition.NEXT_STATE_FIELD_NUMBER, matrix("next_states", next_states, rows)),
        *_field(Transition.TERMINATED_FIELD_NUMBER, _VARINT, ended.view(np.uint8)),
    ]
    marked = _column("inexact", inexact, rows) != 0
    if marked.any():
        fields += _field(Transition.INEXACT_FIELD_NUMBER, _VARINT, marked.view(np.uint8))
    if rewards is not None:
        earned = matrix("rewards", _column("rewards", rewards, rows))
        fields += _field(Transition.REWARD_FIELD_NUMBER, _FIXED64, _bytes(earned))
    seconds = _column("durations", durations, rows)
    timed = ~np.isnan(seconds[:, 0])
    duration = _field(Transition.DURATION_FIELD_NUMBER, _FIXED64, _bytes(seconds))
    cuts = sorted({*range(0, rows, BATCH_ROWS), *np.flatnonzero(timed[1:] != timed[:-1]) + 1, rows})
    runs = []
    for start, end in pairwise(cuts):
        parts = [part[start:end] for part in (fields + duration if timed[start] else fields)]
        runs.append(np.hstack(_field(SubmitRequest.TRANSITIONS_FIELD_NUMBER, _DELIMITED, *parts)))
    return runs


def encode_points(states: ArrayLike, actions: ArrayLike | None) -> Encoded:
    """As the field of an EvaluateRequest."""
    where = matrix("states", states)
    fields = _packed(Point.STATE_FIELD_NUMBER, where)
    if actions is not None:
        fields += _packed(Point.ACTION_FIELD_NUMBER, matrix("actions", actions, len(where)))
    return np.hstack(_field(EvaluateRequest.POINTS_FIELD_NUMBER, _DELIMITED, *fields))
