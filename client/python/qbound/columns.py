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


def _columnar(reply: Any, rows: str) -> Any:
    """A message type that reads the doubles in the field `rows` of `reply` as columns."""
    listed = reply.DESCRIPTOR.fields_by_name[rows]
    kinds = descriptor_pb2.FieldDescriptorProto
    file = descriptor_pb2.FileDescriptorProto(name=f"{rows}.proto", syntax="proto3")
    columns = file.message_type.add(name="Columns")
    for field in listed.message_type.fields:
        if field.type == kinds.TYPE_DOUBLE:
            columns.field.add(
                name=field.name,
                number=field.number,
                type=kinds.TYPE_DOUBLE,
                label=kinds.LABEL_REPEATED,
            )
    file.message_type.add(name="Reply").field.add(
        name="columns", number=listed.number, type=kinds.TYPE_MESSAGE, type_name=".Columns"
    )
    return message_factory.GetMessages([file])["Reply"]


_POINTS = _columnar(SuggestResponse, "points")
_VALUES = _columnar(EvaluateResponse, "values")
_STEPS = _columnar(ReadTransitionsResponse, "transitions")


def _array(column: Any) -> Array:
    return np.fromiter(column[:], np.float64, len(column))


def decode_points(reply: bytes, count: int) -> tuple[Array, Array]:
    columns = _POINTS.FromString(reply).columns
    return _array(columns.state).reshape(count, -1), _array(columns.action).reshape(count, -1)


def decode_values(encoded: bytes) -> Values:
    reply, columns = EvaluateResponse.FromString(encoded), _VALUES.FromString(encoded).columns
    # Within a reply, each of these is set for all points or for none.
    lower, upper, estimate = (
        _array(column) if column else np.full(len(reply.values), np.nan)
        for column in (columns.lower, columns.upper, columns.estimate)
    )
    return Values(lower, upper, estimate, reply.guarantee == GUARANTEE_CERTIFIED, reply.version)


def join_values(parts: list[Values]) -> Values:
    lower, upper, estimate = np.hstack([np.empty((3, 0)), *(np.array(part[:3]) for part in parts)])
    certified = bool(parts) and all(part.certified for part in parts)
    versions = {part.version for part in parts}
    return Values(lower, upper, estimate, certified, versions.pop() if len(versions) == 1 else "")


def decode_transitions(replies: bytes, spec: Spec) -> Transitions:
    """Takes any number of replies, joined."""
    columns = _STEPS.FromString(replies).columns
    # Some fields are left out of some rows, so only the rows themselves can tell.
    steps = ReadTransitionsResponse.FromString(replies).transitions

    def optional(name: Literal["reward", "duration"]) -> Array:
        given = _array(getattr(columns, name))
        if len(given) == len(steps):
            return given
        column = np.full(len(steps), np.nan)
        if len(given):
            column[[step.HasField(name) for step in steps]] = given
        return column

    return Transitions(
        _array(columns.state).reshape(-1, len(spec.state)),
        _array(columns.action).reshape(-1, len(spec.action)),
        optional("reward"),
        _array(columns.next_state).reshape(-1, len(spec.state)),
        np.array([step.terminated for step in steps], dtype=bool),
        optional("duration"),
        np.array([step.inexact for step in steps], dtype=bool),
    )
