import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from copy import deepcopy
from functools import partial
from itertools import islice
from typing import Any, cast

import numpy as np
from gymnasium import Env
from gymnasium.vector import VectorEnv
from numpy.typing import ArrayLike

from qbound.arrays import Array
from qbound.client import Client
from qbound.connection import credentials_from_environment
from qbound.gym import rollouts
from qbound.gym.spaces import Observations, axes_of, unflatten
from qbound.gym.states import States
from qbound.server import LocalServer
from qbound.specs import Bounds, Policy, ranges
from qbound.v1.spec_pb2 import Spec

AnyEnv = Env[Any, Any] | VectorEnv[Any, Any, Any]


class Agent:
    """Learns to control an environment, single or vector, from its resets alone.

    Args:
        angles: The (cosine, sine) pairs of indices in the observation that each stand for one
            angle. The state is those angles and then the remaining numbers.
        spec: In place of the one made from the spaces and `discount`, to declare slopes or noise.
        envelope: The (min, max) that exploration should stay within, by a state axis's name.
        server: An address or a client. Default $QBOUND_SERVER, or else a temporary local server.
        store: Its name. Default the environment's id. An existing store goes on learning.
        seed: Of the first reset in training.
        fields: Others of Spec, such as reward, parameters, delay, past and window.
    """

    def __init__(
        self,
        env: AnyEnv,
        *,
        angles: Sequence[tuple[int, int]] = (),
        discount: float = 0.99,
        spec: Spec | None = None,
        envelope: Mapping[str, Bounds] | None = None,
        server: str | Client | None = None,
        store: str | None = None,
        seed: int | None = None,
        **fields: Any,
    ) -> None:
        self.env = env
        if isinstance(env, VectorEnv):
            observation_space, self._action_space = (
                env.single_observation_space,
                env.single_action_space,
            )
        else:
            observation_space, self._action_space = env.observation_space, env.action_space
        observations = Observations(observation_space, angles)
        natural = Spec(
            state=observations.axes,
            action=axes_of(self._action_space, "action"),
            discount=discount,
        )
        wanted = _amended(natural if spec is None else _checked(spec, natural), envelope, fields)
        self._seed = seed
        self._random = np.random.default_rng(seed)
        self._aim = np.zeros(0)  # the parameters under which it explores
        self._last: tuple[Array, Any] | None = None  # the state and the action of the last `act`
        self._steps: Iterator[rollouts.Step] | None = None  # the episode in training

        with ExitStack() as resources:
            client = server if isinstance(server, Client) else _connect(server, resources)
            self.store = client.create_store(store or _store_name(env), wanted)
            self.spec = self.store.status().spec  # with the axes of the past
            self._states = States(observations, self._action_space, self.spec)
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

    def act(self, observation: Any, policy: Policy = "default", **fields: Any) -> Any:
        """The action for one observation, as the environment takes it.

        `fields` are those of `Store.act`. If the spec keeps past values, the observation is taken
        to follow from the last action given: call `reset` before each episode.
        """
        last = self._last
        state = self._states.next(*last, observation) if last else self.state(observation)
        action = self._choose(state, policy, **fields)
        self._last = state, deepcopy(action)
        return action

    def reset(self) -> None:
        """Makes `act` forget the past."""
        self._last = None

    def run(
        self,
        episodes: int = 1,
        *,
        seed: int | None = None,
        env: Env[Any, Any] | None = None,
        parameters: ArrayLike = (),
        version: str = "",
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
        choose = partial(self._choose, parameters=parameters, version=version)
        for i in range(episodes):
            steps = rollouts.episode(
                stage, self._states, choose, None if seed is None else seed + i
            )
            returns[i] = sum(step.reward for step in steps)
        return returns

    def state(self, observation: Any) -> Array:
        """An episode's first observation as the store's axes take it."""
        return self._states.first(observation)

    def close(self) -> None:
        """Also stops the local server, if it started one. The environment stays open."""
        self._resources.close()

    def __enter__(self) -> "Agent":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _choose(self, state: Array, policy: Policy = "default", **fields: Any) -> Any:
        decision = self._controller.act(state, (), self.store.client.timeout, policy, **fields)
        if decision.error:
            raise decision.error
        return unflatten(self._action_space, iter(decision.action))

    def _explore(self, count: int) -> None:
        # Taken out while in use: a generator that an error has ended must not be kept.
        steps, self._steps = self._steps or self._begin(), None
        self._aim = np.array([self._random.uniform(x.min, x.max) for x in self.spec.parameters])
        # Held back until the round ends, so that a seed gives the same run on any machine.
        taken = []
        try:
            for step in islice(steps, count):
                if step.age >= self._states.past.depth:  # before, its past values are guesses
                    taken.append((step, self._states.action(step.action)))
        finally:
            for step, action in taken:
                self._controller.record(
                    step.state, action, step.reward, step.next_state, step.terminated
                )
        self._steps = steps

    def _begin(self) -> Iterator[rollouts.Step]:
        def explore(state: Array) -> Any:
            return self._choose(state, "explore", parameters=self._aim)

        seed, self._seed = self._seed, None
        if isinstance(self.env, VectorEnv):
            return rollouts.vector_steps(self.env, self._states, explore, seed)
        return rollouts.single_steps(self.env, self._states, explore, seed)


def _checked(spec: Spec, natural: Spec) -> Spec:
    measured = sum(not axis.previous for axis in spec.state)
    if (measured, len(spec.action)) != (len(natural.state), len(natural.action)):
        raise ValueError(
            f"spec: this environment has {len(natural.state)} state axes, each angle counted"
            f" once, and {len(natural.action)} action axes"
        )
    return spec


def _amended(spec: Spec, envelope: Mapping[str, Bounds] | None, fields: dict[str, Any]) -> Spec:
    amended = deepcopy(spec)
    for name in fields:
        amended.ClearField(cast(Any, name))
    amended.MergeFrom(Spec(**fields))
    axes = {axis.name: axis for axis in amended.state}
    for name, bounds in (envelope or {}).items():
        if name not in axes:
            raise ValueError(f"envelope: {name!r} is not one of the state axes, {', '.join(axes)}")
        axes[name].envelope.CopyFrom(ranges([bounds])[0])
    return amended


def _connect(address: str | None, resources: ExitStack) -> Client:
    address = address or os.environ.get("QBOUND_SERVER")
    if address:
        return resources.enter_context(Client(address))
    # The environment's credentials are for another server than this one.
    none: dict[str, Any] = dict.fromkeys(credentials_from_environment())
    return resources.enter_context(Client(resources.enter_context(LocalServer()).address, **none))


def _store_name(env: AnyEnv) -> str:
    name = env.spec.id if env.spec else type(env.unwrapped).__name__
    return re.sub("[^a-z0-9]+", "-", name.lower()).strip("-")[:63]
