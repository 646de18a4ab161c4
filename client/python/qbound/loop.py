from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from qbound import _frozen
from qbound.arrays import Array, vector
from qbound.connection import Error
from qbound.controller import Controller, Decision
from qbound.frozen import Past, open_frozen
from qbound.specs import Policy
from qbound.v1.spec_pb2 import Spec

_OUT_OF_TURN = "call start, and then act and observe in turn"


def reach(name: str, numbers: ArrayLike, spec: Spec) -> list[float]:
    """A max_deviation or a max_change, checked."""
    listed = vector(numbers)
    if len(listed) != len(spec.action) or not all(number >= 0 for number in listed):
        raise ValueError(
            f"{name}: give a number for each action axis, from 0 to infinity, which allows any"
            " action"
        )
    return listed


class Loop:
    """A Controller that runs a plant beside the plant's own controller.

    It keeps the past values and the last action, and logs each step. Call `start` for each episode,
    and then `act` and `observe` in turn, from one thread at a time. `policy` and `version` may be
    changed between steps.
    """

    def __init__(
        self,
        controller: Controller,
        spec: Spec,
        max_deviation: list[float],
        max_change: list[float] | None,
        timeout: float,
        policy: Policy,
        version: str,
    ) -> None:
        self.policy: Policy = policy
        self.version = version
        self.state: Array = np.zeros(len(spec.state))  # with the past values
        self._controller = controller
        self._max_deviation = max_deviation
        self._max_change = max_change
        self._timeout = timeout
        self._needs_reward = not spec.reward
        self._layout = open_frozen(spec)
        self._past = Past(spec)
        self._action: list[float] | None = None  # the last one
        self._steps = 0  # of this episode
        self._due: Literal["start", "act", "observe"] = "start"

    def start(self, measurement: ArrayLike, action: ArrayLike | None = None) -> None:
        """A measurement leaves out the axes of the past.

        `action` is the one in force. Without it, max_change does not hold for the first step.
        """
        self._due = "start"
        self._action = None if action is None else vector(action)
        self.state = self._past.first(vector(measurement), self._action)
        self._steps, self._due = 0, "act"

    def act(self, baseline: ArrayLike, parameters: ArrayLike = ()) -> Decision:
        """Without a reply in time, gives the baseline or as near to it as max_change allows.

        max_deviation and the envelope win over that. After bad input the action is likewise, and
        always within its range: a baseline is brought into it, and for one that is not a number
        the last action stands in.
        """
        own = vector(baseline)
        if self._due != "act":
            self._due = "start"  # the plant is about to take a step that the past would lack
            self._action = self._fallback(own)
            return Decision(
                np.array(self._action), error=Error("FAILED_PRECONDITION", _OUT_OF_TURN)
            )
        decision = self._ask(own, vector(parameters))
        self._action, self._due = decision.action.tolist(), "observe"
        return decision

    def observe(
        self,
        measurement: ArrayLike,
        reward: float | None = None,
        terminated: bool = False,
        *,
        duration: float | None = None,
        applied: ArrayLike | None = None,
    ) -> None:
        """Logs the step since `act`, unless some of its past values lie before `start`.

        Give `applied` if the plant was sent another action than `act` gave. A step that the store
        would refuse is left out with a ValueError, after which the loop can go on.
        """
        due, self._due = self._due, "start"
        if due != "observe" or self._action is None:
            raise Error("FAILED_PRECONDITION", _OUT_OF_TURN)
        if applied is not None:
            self._action = vector(applied)
        state = self.state
        self.state = self._past.next(state, self._action, vector(measurement))
        self._steps += 1
        self._due = "start" if terminated else "act"
        if reward is None and self._needs_reward:
            raise ValueError("reward: is missing; give it, also when it is 0")
        if not _frozen.is_step(self._layout, state, self._action, self.state):
            raise ValueError(
                "the step is not logged: give finite measurements, and an action within its range"
            )
        if self._steps > self._past.depth:
            self._controller.record(state, self._action, reward, self.state, terminated, duration)

    def flush(self, timeout: float | None = None) -> None:
        self._controller.flush(timeout)

    def close(self) -> None:
        """Flushes, then stops."""
        self._controller.close()

    def __enter__(self) -> "Loop":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _fallback(self, baseline: list[float] | None) -> list[float]:
        return _frozen.fallback(
            self._layout, self.state, baseline, self._max_deviation, self._action, self._max_change
        )

    def _ask(self, baseline: list[float], parameters: list[float]) -> Decision:
        # The last action, within its range: the caller may have reported one beyond it.
        previous = self._fallback(None) if self._action and self._max_change else None
        change = self._max_change if previous else None
        try:
            fallback, _, _ = _frozen.decide(
                self._layout,
                self.state,
                parameters,
                baseline,
                self._max_deviation,
                previous,
                change,
            )
        except ValueError as error:
            action = np.array(self._fallback(baseline))
            return Decision(action, error=Error("INVALID_ARGUMENT", str(error)))
        return self._controller.act(
            self.state,
            fallback,
            self._timeout,
            self.policy,
            parameters=parameters,
            baseline=baseline,
            max_deviation=self._max_deviation,
            previous_action=previous or (),
            max_change=change or (),
            version=self.version,
        )
