"""Streams of true steps, from single and from vector environments."""

from collections.abc import Callable, Iterator
from copy import deepcopy
from itertools import count
from typing import Any, NamedTuple, Protocol

import numpy as np
from gymnasium import Env
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import concatenate, create_empty_array, iterate

from qbound.arrays import Array

# An environment that overrides or limits an action says so under this key of its info.
APPLIED_ACTION = "applied_action"


class Step(NamedTuple):
    state: Array
    action: Any  # as applied, in the environment's own form
    reward: float
    next_state: Array
    terminated: bool
    truncated: bool
    age: int  # how many steps of its episode came before


class States(Protocol):
    """Turns observations into states."""

    def first(self, observation: Any) -> Array: ...

    def next(self, state: Array, action: Any, observation: Any) -> Array: ...


Choose = Callable[[Array], Any]


def episode(env: Env[Any, Any], build: States, choose: Choose, seed: int | None) -> Iterator[Step]:
    state = build.first(env.reset(seed=seed)[0])
    for age in count():
        action = choose(state)
        # The environment gets a copy, which it may change in place.
        observation, reward, terminated, truncated, info = env.step(deepcopy(action))
        applied = info.get(APPLIED_ACTION, action)
        after = build.next(state, applied, observation)
        yield Step(state, applied, float(reward), after, terminated, truncated, age)
        if terminated or truncated:
            return
        state = after


def single_steps(
    env: Env[Any, Any], build: States, choose: Choose, seed: int | None
) -> Iterator[Step]:
    while True:
        yield from episode(env, build, choose, seed)
        seed = None


def _autoreset_mode(env: VectorEnv[Any, Any, Any]) -> AutoresetMode:
    # Vector environments of one class share their metadata, which so tells of the last one made.
    declared = env.metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP)
    return AutoresetMode(getattr(env.unwrapped, "autoreset_mode", declared))


def _entry(info: dict[str, Any], key: str, index: int, otherwise: Any) -> Any:
    """One environment's entry of a vector environment's info."""
    if key not in info or not info[f"_{key}"][index]:
        return otherwise
    entries = info[key]
    if isinstance(entries, dict):
        return {name: _entry(entries, name, index, None) for name in otherwise}
    return entries[index]


def vector_steps(
    env: VectorEnv[Any, Any, Any], build: States, choose: Choose, seed: int | None
) -> Iterator[Step]:
    mode, space = _autoreset_mode(env), env.single_action_space
    states = list(map(build.first, iterate(env.observation_space, env.reset(seed=seed)[0])))
    ages = [0] * env.num_envs
    resetting = np.zeros(env.num_envs, dtype=bool)
    while True:
        actions = [choose(state) for state in states]
        batch = concatenate(space, actions, create_empty_array(space, env.num_envs))
        observations, rewards, terminated, truncated, info = env.step(batch)
        # Under NEXT_STEP, the step after an episode's end is a reset, and no transition.
        for i, observation in enumerate(iterate(env.observation_space, observations)):
            if resetting[i]:
                continue
            ended = bool(terminated[i]), bool(truncated[i])
            # Under SAME_STEP, the last step's observation and info are already the next episode's.
            replaced = mode == AutoresetMode.SAME_STEP and any(ended)
            last = info["final_obs"][i] if replaced else observation
            applied = _entry(
                info["final_info"] if replaced else info, APPLIED_ACTION, i, actions[i]
            )
            after = build.next(states[i], applied, last)
            yield Step(states[i], applied, float(rewards[i]), after, *ended, ages[i])
            states[i], ages[i] = after, ages[i] + 1

        over = np.logical_or(terminated, truncated)
        fresh = over
        if mode == AutoresetMode.NEXT_STEP:
            fresh, resetting = resetting, over
        elif mode == AutoresetMode.DISABLED and over.any():
            observations = env.reset(options={"reset_mask": over})[0]
        for i, observation in enumerate(iterate(env.observation_space, observations)):
            if fresh[i]:
                states[i], ages[i] = build.first(observation), 0
