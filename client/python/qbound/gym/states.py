from typing import Any

from gymnasium import Space

from qbound.arrays import Array
from qbound.frozen import Past
from qbound.gym.spaces import Edges, Observations, flatten
from qbound.v1.spec_pb2 import Spec


class States:
    """An environment's observations and actions as a store takes them, with the past values."""

    def __init__(self, observations: Observations, action_space: Space[Any], spec: Spec) -> None:
        self.past = Past(spec)
        self._observations = observations
        self._action_space = action_space
        self._state_edges = Edges(spec.state[: len(observations.axes)])
        self._action_edges = Edges(spec.action)

    def action(self, action: Any) -> Array:
        return self._action_edges.snap(flatten(self._action_space, action))

    def first(self, observation: Any) -> Array:
        return self.past.first(self._measurement(observation))

    def next(self, state: Array, action: Any, observation: Any) -> Array:
        return self.past.next(state, self.action(action), self._measurement(observation))

    def _measurement(self, observation: Any) -> Array:
        return self._state_edges.snap(self._observations.state(observation))
