"""Short spellings for the messages that describe a plant and a question."""

from collections.abc import Iterable, Sequence
from typing import Any, Literal

from numpy.typing import ArrayLike

from qbound.arrays import vector
from qbound.v1 import policy_pb2, spec_pb2

Policy = Literal["default", "explore", "lower", "upper", "midpoint", "widest", "estimate"]
Bounds = tuple[float | None, float | None]

_POLICIES = {
    "default": policy_pb2.POLICY_UNSPECIFIED,
    "explore": policy_pb2.POLICY_EXPLORE,
    "lower": policy_pb2.POLICY_LOWER,
    "upper": policy_pb2.POLICY_UPPER,
    "midpoint": policy_pb2.POLICY_MIDPOINT,
    "widest": policy_pb2.POLICY_WIDEST,
    "estimate": policy_pb2.POLICY_ESTIMATE,
}


def axis(
    name: str, min: float | None = None, max: float | None = None, **fields: Any
) -> spec_pb2.Axis:
    """An axis. `fields` are the others of Axis, such as periodic=True or values=[0, 1]."""
    return spec_pb2.Axis(name=name, min=min, max=max, **fields)


def spec(
    state: Iterable[spec_pb2.Axis],
    action: Iterable[spec_pb2.Axis],
    discount: float,
    *,
    slopes: ArrayLike | None = None,
    value_range: Bounds = (None, None),
    **fields: Any,
) -> spec_pb2.Spec:
    """A spec. `slopes` and `value_range` declare value slopes; `fields` are the others of Spec."""
    if slopes is None and value_range != (None, None):
        raise ValueError("value_range: it goes with slopes; give both or neither")
    if slopes is not None:
        value = ranges([value_range])[0]
        fields["value_slopes"] = spec_pb2.ValueSlopes(slopes=vector(slopes), value=value)
    return spec_pb2.Spec(state=state, action=action, discount=discount, **fields)


def ranges(box: Sequence[Bounds]) -> list[spec_pb2.Range]:
    return [spec_pb2.Range(min=low, max=high) for low, high in box]


def act_request(
    store: str,
    state: ArrayLike,
    policy: Policy,
    *,
    parameters: ArrayLike = (),
    baseline: ArrayLike = (),
    max_deviation: ArrayLike = (),
    previous_action: ArrayLike = (),
    max_change: ArrayLike = (),
    floor: float | None = None,
    version: str = "",
) -> policy_pb2.ActRequest:
    if policy not in _POLICIES:
        raise ValueError(f"policy: {policy!r} is not one of {', '.join(_POLICIES)}")
    return policy_pb2.ActRequest(
        store=store,
        state=vector(state),
        policy=_POLICIES[policy],
        parameters=vector(parameters),
        baseline=vector(baseline),
        max_deviation=vector(max_deviation),
        previous_action=vector(previous_action),
        max_change=vector(max_change),
        floor=floor,
        version=version,
    )
