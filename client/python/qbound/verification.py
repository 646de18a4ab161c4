"""Evidence on a controller, from episodes on a simulator: the twin of `qbound verify`."""

from collections.abc import Callable, Mapping
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from qbound.arrays import Array, vector
from qbound.client import Store
from qbound.connection import Error, Link
from qbound.specs import Bounds, Policy, act_request, ranges
from qbound.v1 import verify_pb2 as api


class Simulator(Protocol):
    def reset(self, seed: int, /) -> ArrayLike:
        """Begins an episode, and gives the measured state."""

    def step(self, action: Array, /) -> tuple[ArrayLike, float | None, bool]:
        """The next state, the reward (None if the spec computes it), and whether it ended."""


def verify(
    store: Store,
    simulator: Simulator,
    *,
    version: str = "",
    policy: Policy = "default",
    controller: Callable[[Array, bool], ArrayLike] | None = None,
    parameters: ArrayLike = (),
    episodes: int = 100,
    steps: int = 1000,
    seed: int = 0,
    limits: Mapping[str, Bounds] | None = None,
    confidence: float = 0.95,
) -> api.Evidence:
    """Runs a version, by default the live one, on the simulator. The result's `text` is a report.

    `controller` acts in the version's place. It is given the measured state, and whether that
    begins an episode. `limits` replace the envelopes or ranges of the axes that they name.
    """
    if episodes < 1 or steps < 1:
        raise ValueError("episodes and steps: each must be at least 1")
    trial = api.Trial(
        store=store.name,
        version=version,
        policy=act_request(store.name, (), policy).policy,
        parameters=vector(parameters),
        controller="" if controller is None else _name(controller),
        simulator=_name(simulator),
        episodes=episodes,
        steps=steps,
        seed=seed,
        limits=[api.Limit(axis=name, range=ranges([it])[0]) for name, it in (limits or {}).items()],
        confidence=confidence,
    )
    link = Link(store.client.connection, api.VerifyResponse)
    request, first = api.VerifyRequest(trial=trial), True
    try:
        while True:
            reply = link.exchange(request.SerializeToString())
            if isinstance(reply, Error):
                raise reply
            if reply.HasField("evidence"):
                return reply.evidence
            if reply.HasField("reset"):
                seen = api.Observation(state=vector(simulator.reset(reply.reset)))
                request, first = api.VerifyRequest(observation=seen), True
                continue
            action = list(reply.step.action)
            if controller is not None:
                action = vector(controller(np.array(seen.state), first))
            state, reward, ended = simulator.step(np.array(action))
            seen = api.Observation(state=vector(state), reward=reward, terminated=bool(ended))
            request, first = api.VerifyRequest(observation=seen, action=action), False
    finally:
        link.cancel()


def _name(thing: object) -> str:
    return str(getattr(thing, "__qualname__", type(thing).__qualname__))
