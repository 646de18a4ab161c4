"""What needs no server: a policy in this process, and a state's past values."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from qbound import _frozen
from qbound.arrays import Array
from qbound.v1.spec_pb2 import Axis, Range, Spec
from qbound.v1.version_pb2 import GetPolicyResponse


def _ends(of: Axis | Range) -> tuple[float, float]:
    return of.min if of.HasField("min") else -math.inf, of.max if of.HasField("max") else math.inf


def open_frozen(spec: Spec, image: bytes | None = None) -> "_frozen.Handle":
    index = {axis.name: i for i, axis in enumerate([*spec.state, *spec.action]) if axis.name}
    axes = [
        (_ends(x), _ends(x.envelope), sorted(x.values), x.periodic, index.get(x.previous, -1))
        for x in (*spec.state, *spec.parameters, *spec.action)
    ]
    return _frozen.open(len(spec.state), len(spec.parameters), len(spec.action), axes, image)


class Past:
    """Builds states with the past values that a spec's `delay` and `past` ask for.

    The spec is one that a server has returned, so it has their axes. A measurement leaves them out.
    The first `depth` states of an episode hold guesses, so steps from them are not for the log.
    """

    def __init__(self, spec: Spec) -> None:
        self._handle = open_frozen(spec)
        self.depth = _frozen.past_depth(self._handle)

    def first(self, measurement: ArrayLike, action: ArrayLike | None = None) -> Array:
        """As if the plant had stood still under `action`, or under the one nearest to zero."""
        return np.array(_frozen.first_state(self._handle, measurement, action))

    def next(self, state: ArrayLike, action: ArrayLike, measurement: ArrayLike) -> Array:
        """`action` was sent to the plant at `state`, and then this was measured."""
        return np.array(_frozen.next_state(self._handle, state, action, measurement))


class Answer(NamedTuple):
    """`unlearned` says that the state is far from all data, so the policy's choice is a guess."""

    action: Array
    unlearned: bool
    outside_envelope: bool
    version: str


class FrozenPolicy:
    """One version of a store's policy, from a reply of GetPolicy. Thread-safe.

    It gives the server's actions under the policy "estimate", bit for bit.
    """

    def __init__(self, reply: GetPolicyResponse) -> None:
        self.version = reply.version
        self.spec = reply.spec
        self._handle = open_frozen(reply.spec, reply.image)

    def act(
        self,
        state: ArrayLike,
        *,
        parameters: ArrayLike | None = None,
        baseline: ArrayLike | None = None,
        max_deviation: ArrayLike | None = None,
        previous_action: ArrayLike | None = None,
        max_change: ArrayLike | None = None,
    ) -> Answer:
        """Raises ValueError for a number that its axis cannot take."""
        action, unlearned, outside_envelope = _frozen.decide(
            self._handle, state, parameters, baseline, max_deviation, previous_action, max_change
        )
        return Answer(np.array(action), unlearned, outside_envelope, self.version)
