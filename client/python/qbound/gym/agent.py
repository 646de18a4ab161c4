import os
import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from itertools import islice
from typing import Any

import numpy as np
from gymnasium import Env
from gymnasium.vector import VectorEnv

from qbound.arrays import Array
from qbound.client import Client
from qbound.gym import rollouts
from qbound.gym.spaces import Edges, Observations, axes_of, flatten, unflatten
from qbound.server import LocalServer
from qbound.specs import Policy
from qbound.v1.spec_pb2 import Spec

AnyEnv = Env[Any, Any] | VectorEnv[Any, Any, Any]


class Agent:
    """Learns to control an environment, single or vector, from its resets alone.

    Args:
        angles: The (cosine, sine) pairs of indices in the observation that each stand for one
            angle. The state is those angles and then the remaining numbers.
        spec: In place of the one made from the spaces and `discount`, to declare slopes or noise.
        server: An address or a client. Default $QBOUND_SERVER, or else a temporary local server.
        store: Its name. Default the environment's id. An existing store goes on learning.
        seed: Of the first reset in training.
    """

    def __init__(
        self,
        env: AnyEnv,
        *,
        angles: Sequence[tuple[int, int]] = (),
        discount: float = 0.99,
        spec: Spec | None = None,
        server: str | Client | None = None,
        store: str | None = None,
        seed: int | None = None,
    ) -> None:
        self.env = env
        if isinstance(env, VectorEnv):
            observation_space, self._action_space = (
                env.single_observation_space,
                env.single_action_space,
            )
        else:
            observation_space, self._action_space = env.observation_space, env.action_space
        self._observations = Observations(observation_space, angles)
        natural = Spec(
            state=self._observations.axes,
            action=axes_of(self._action_space, "action"),
            discount=discount,
        )
        self.spec = natural if spec is None else _checked(spec, natural)
        self._state_edges, self._action_edges = Edges(self.spec.state), Edges(self.spec.action)
        self._seed = seed
        self._steps: Iterator[rollouts.Step] | None = None  # the episode in training

        with ExitStack() as resources:
            client = server if isinstance(server, Client) else _connect(server, resources)
            self.store = client.create_store(store or _store_name(env), self.spec)
            self._controller = resources.enter_context(self.store.controller())
            self._resources = resources.pop_all()

    def train(self, transitions: int) -> None:
        """Explores for that many more steps, and returns once they have been learned."""
        logged = self.store.status().transitions
        end = logged + transitions
        while logged < end:
            # A simulator outruns the learners, so it waits for them between rounds. Rounds that
            # grow with the log keep the cost of all the waits proportional to that of the last.
            count = min(max(logged // 10, 10), 100_000, end - logged)
            self._explore(count)
            self._controller.flush()
            self.store.settle()
            logged += count

    def act(self, observation: Any, policy: Policy = "default") -> Any:
        """The action for one observation, as the environment takes it."""
        return self._choose(self.state(observation), policy)

    def run(
        self, episodes: int = 1, *, seed: int | None = None, env: Env[Any, Any] | None = None
    ) -> Array:
        """The returns of that many episodes, with reset seeds counted from `seed`.

        Nothing is learned from them. Give `env` to watch a rendered copy, or to leave the episode
        in training undisturbed.
        """
        stage = self.env if env is None else env
        if isinstance(stage, VectorEnv):
            raise TypeError("env: give a single environment to run in")
        if stage is self.env:
            self._steps = None
        returns = np.zeros(episodes)
        for i in range(episodes):
            steps = rollouts.episode(
                stage, self.state, self._choose, None if seed is None else seed + i
            )
            returns[i] = sum(step.reward for step in steps)
        return returns

    def state(self, observation: Any) -> Array:
        """An observation as the store's axes take it."""
        return self._state_edges.snap(self._observations.state(observation))

    def close(self) -> None:
        """Also stops the local server, if it started one. The environment stays open."""
        self._resources.close()

    def __enter__(self) -> "Agent":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _choose(self, state: Array, policy: Policy = "default") -> Any:
        decision = self._controller.act(state, (), self.store.client.timeout, policy)
        if decision.error:
            raise decision.error
        return unflatten(self._action_space, iter(decision.action))

    def _explore(self, count: int) -> None:
        # Taken out while in use: a generator that an error has ended must not be kept.
        steps, self._steps = self._steps or self._begin(), None
        for step in islice(steps, count):
            action = self._action_edges.snap(flatten(self._action_space, step.action))
            self._controller.record(
                step.state, action, step.reward, step.next_state, step.terminated
            )
        self._steps = steps

    def _begin(self) -> Iterator[rollouts.Step]:
        def explore(state: Array) -> Any:
            return self._choose(state, "explore")

        seed, self._seed = self._seed, None
        if isinstance(self.env, VectorEnv):
            return rollouts.vector_steps(self.env, self.state, explore, seed)
        return rollouts.single_steps(self.env, self.state, explore, seed)


def _checked(spec: Spec, natural: Spec) -> Spec:
    if (len(spec.state), len(spec.action)) != (len(natural.state), len(natural.action)):
        raise ValueError(
            f"spec: this environment has {len(natural.state)} state axes, each angle counted"
            f" once, and {len(natural.action)} action axes"
        )
    return spec


def _connect(address: str | None, resources: ExitStack) -> Client:
    address = address or os.environ.get("QBOUND_SERVER")
    return resources.enter_context(
        Client(address or resources.enter_context(LocalServer()).address)
    )


def _store_name(env: AnyEnv) -> str:
    name = env.spec.id if env.spec else type(env.unwrapped).__name__
    return re.sub("[^a-z0-9]+", "-", name.lower()).strip("-")[:63]
