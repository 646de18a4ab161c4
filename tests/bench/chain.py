"""A plant of any size: a chain of integrators with clipped ends."""

from typing import Any

import numpy as np

import qbound
from qbound.arrays import Array
from qbound.v1.spec_pb2 import Spec

Steps = tuple[Array, Array, Array, Array]


def spec(states: int, *, certified: bool = False, discount: float = 0.5, **fields: Any) -> Spec:
    axes = [qbound.axis(f"x{i}", -1, 1) for i in range(states)], [qbound.axis("u", -1, 1)]
    if certified:
        # At discount 1/2, |dQ*/dx_i| <= sum over k of 2^-k C(k + 1, i) 0.1^i, at most 2.
        fields |= {"slopes": [2] * states + [0.2], "value_range": (-2, 0)}
    return qbound.spec(*axes, discount, **fields)


def step(states: Array, actions: Array) -> Steps:
    after = np.clip(states + 0.1 * np.hstack([states[:, 1:], actions]), -1, 1)
    return states, actions, -np.abs(after[:, 0]), after


def random_steps(states: int, count: int, seed: int = 0) -> Steps:
    points = np.random.default_rng(seed).uniform(-1, 1, (count, states + 1))
    return step(points[:, :-1], points[:, -1:])
