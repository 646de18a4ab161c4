"""From encoded replies to NumPy arrays.

Protobuf merges the repeats of a singular message, and joins their repeated fields. So a reply's
list of rows, parsed as if it were one message of repeated doubles, comes out as columns, at the
speed of the parser and with no Python object for a row.
"""

from typing import Any, Literal, NamedTuple

import numpy as np
from google.protobuf import descriptor_pb2, message_factory
from numpy.typing import NDArray

from qbound.arrays import Array
from qbound.v1.learning_pb2 import SuggestResponse
from qbound.v1.log_pb2 import ReadTransitionsResponse
from qbound.v1.policy_pb2 import EvaluateResponse
from qbound.v1.spec_pb2 import GUARANTEE_CERTIFIED, Spec


class Transitions(NamedTuple):
    """One row a step, in the order of Store.submit's arguments. What a step lacks is NaN."""

    states: Array
    actions: Array
    rewards: Array
    next_states: Array
    terminated: NDArray[np.bool_]
    durations: Array
    inexact: NDArray[np.bool_]


class Values(NamedTuple):
    """One entry a point. What the store does not know is NaN."""

    lower: Array
    upper: Array
    estimate: Array
    certified: bool
    version: str  # empty if nothing is learned, or the policy changed between the calls


class _Columns:
    """Reads the doubles in the field `rows` of a type of reply as columns."""

    def __init__(self, reply: Any, rows: str) -> None:
        listed = reply.DESCRIPTOR.fields_by_name[rows]
        kinds = descriptor_pb2.FieldDescriptorProto
        file = descriptor_pb2.FileDescriptorProto(name=f"{rows}.proto", syntax="proto3")
        numbers, packed = (file.message_type.add(name=name) for name in ("Numbers", "Packed"))
        for field in listed.message_type.fields:
            if field.type == kinds.TYPE_DOUBLE:
                same = {"name": field.name, "number": field.number}
                numbers.field.add(**same, type=kinds.TYPE_DOUBLE, label=kinds.LABEL_REPEATED)
                packed.field.add(**same, type=kinds.TYPE_BYTES)
        file.message_type.add(name="Reply").field.add(
            name="numbers", number=listed.number, type=kinds.TYPE_MESSAGE, type_name=".Numbers"
        )
        self._types: Any = message_factory.GetMessages([file])

    def read(self, encoded: bytes) -> dict[str, Array]:
        # Repeated doubles are written as one run of bytes, which NumPy takes as it is.
        numbers = self._types["Reply"].FromString(encoded).numbers
        packed = self._types["Packed"].FromString(numbers.SerializeToString())
        names = packed.DESCRIPTOR.fields_by_name
        return {name: np.frombuffer(getattr(packed, name), "<f8").copy() for name in names}


_POINTS = _Columns(SuggestResponse, "points")
_VALUES = _Columns(EvaluateResponse, "values")
_STEPS = _Columns(ReadTransitionsResponse, "transitions")


def decode_points(reply: bytes, count: int) -> tuple[Array, Array]:
    columns = _POINTS.read(reply)
    return columns["state"].reshape(count, -1), columns["action"].reshape(count, -1)


def decode_values(encoded: bytes) -> Values:
    reply, columns = EvaluateResponse.FromString(encoded), _VALUES.read(encoded)
    # Within a reply, each of these is set for all points or for none.
    lower, upper, estimate = (
        columns[name] if len(columns[name]) else np.full(len(reply.values), np.nan)
        for name in ("lower", "upper", "estimate")
    )
    return Values(lower, upper, estimate, reply.guarantee == GUARANTEE_CERTIFIED, reply.version)


def join_values(parts: list[Values]) -> Values:
    lower, upper, estimate = np.hstack([np.empty((3, 0)), *(np.array(part[:3]) for part in parts)])
    certified = bool(parts) and all(part.certified for part in parts)
    versions = {part.version for part in parts}
    return Values(lower, upper, estimate, certified, versions.pop() if len(versions) == 1 else "")


def decode_transitions(replies: bytes, spec: Spec) -> Transitions:
    """Takes any number of replies, joined."""
    columns = _STEPS.read(replies)
    # Some fields are left out of some rows, so only the rows themselves can tell.
    steps = ReadTransitionsResponse.FromString(replies).transitions

    def optional(name: Literal["reward", "duration"]) -> Array:
        given = columns[name]
        if len(given) == len(steps):
            return given
        column = np.full(len(steps), np.nan)
        if len(given):
            column[[step.HasField(name) for step in steps]] = given
        return column

    return Transitions(
        columns["state"].reshape(-1, len(spec.state)),
        columns["action"].reshape(-1, len(spec.action)),
        optional("reward"),
        columns["next_state"].reshape(-1, len(spec.state)),
        np.array([step.terminated for step in steps], dtype=bool),
        optional("duration"),
        np.array([step.inexact for step in steps], dtype=bool),
    )
