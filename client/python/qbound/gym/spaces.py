"""Between Gymnasium's spaces and a store's axes."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from gymnasium import Space, spaces

from qbound.arrays import Array
from qbound.v1.spec_pb2 import Axis

# Environments write "unbounded" as infinity, or as the largest float32.
_UNBOUNDED = 1e30
_FLOAT32_EPSILON = float(np.finfo(np.float32).eps)


def _parts(space: spaces.Tuple | spaces.Dict) -> Iterator[tuple[Any, Space[Any]]]:
    return iter(space.items()) if isinstance(space, spaces.Dict) else enumerate(space)


def _range_axis(low: float, high: float) -> Axis:
    return Axis(min=low if low > -_UNBOUNDED else None, max=high if high < _UNBOUNDED else None)


def axes_of(space: Space[Any], name: str) -> list[Axis]:
    """One axis for each number of the space's elements."""
    if isinstance(space, spaces.Tuple | spaces.Dict):
        return [axis for key, part in _parts(space) for axis in axes_of(part, f"{name}_{key}")]
    if isinstance(space, spaces.Box):
        low, high = space.low.ravel().tolist(), space.high.ravel().tolist()
        axes = list(map(_range_axis, low, high))
    elif isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        counts = space.n if isinstance(space, spaces.Discrete) else space.nvec
        runs = zip(np.ravel(space.start), np.ravel(counts), strict=True)
        axes = [Axis(values=range(start, start + count)) for start, count in runs]
    elif isinstance(space, spaces.MultiBinary):
        axes = [Axis(values=[0, 1]) for _ in range(math.prod(space.shape))]
    else:
        raise TypeError(f"{name}: {space} has no fixed list of numbers; wrap the environment")
    for i, axis in enumerate(axes):
        axis.name = f"{name}_{i}" if len(axes) > 1 else name
    return axes


def flatten(space: Space[Any], element: Any) -> Array:
    """Always a copy, as environments reuse their buffers."""
    if isinstance(space, spaces.Tuple | spaces.Dict):
        return np.concatenate([flatten(part, element[key]) for key, part in _parts(space)])
    return np.array(element, dtype=np.float64).ravel()


def unflatten(space: Space[Any], numbers: Iterator[float]) -> Any:
    """The element of the space that is nearest to the next numbers, in the space's own type."""
    if isinstance(space, spaces.Tuple | spaces.Dict):
        parts = {key: unflatten(part, numbers) for key, part in _parts(space)}
        return parts if isinstance(space, spaces.Dict) else tuple(parts.values())
    shape = space.shape or ()
    array = np.fromiter(numbers, np.float64, math.prod(shape)).reshape(shape)
    if isinstance(space, spaces.Box):
        array = np.clip(array, space.low, space.high)
    if not np.issubdtype(space.dtype, np.floating):
        array = np.rint(array)
    return int(array) if isinstance(space, spaces.Discrete) else np.asarray(array, space.dtype)


class Edges:
    """Moves a number that only float32 rounding has put beyond its axis's end back to that end."""

    def __init__(self, axes: Sequence[Axis]) -> None:
        self._low = np.array([axis.min if axis.HasField("min") else -np.inf for axis in axes])
        self._high = np.array([axis.max if axis.HasField("max") else np.inf for axis in axes])

    def snap(self, numbers: Array) -> Array:
        if ((self._low <= numbers) & (numbers <= self._high)).all():
            return numbers
        inside = np.clip(numbers, self._low, self._high)
        rounded = np.abs(numbers - inside) <= _FLOAT32_EPSILON * np.abs(inside)
        return np.where(rounded, inside, numbers)


class Observations:
    """Turns observations into states: first an angle for each (cosine, sine), then the rest."""

    def __init__(self, space: Space[Any], angles: Sequence[tuple[int, int]]) -> None:
        self._space = space
        axes = axes_of(space, "observation")
        used = [index for pair in angles for index in pair]
        if len(set(used) & set(range(len(axes)))) != 2 * len(angles):
            raise ValueError(
                f"angles: give (cosine, sine) pairs of distinct indices from 0 to {len(axes) - 1}"
            )
        self._cosines, self._sines = used[::2], used[1::2]
        self._rest = [i for i in range(len(axes)) if i not in used]
        self.axes = [
            *(
                Axis(name=f"angle_{i}", min=-math.pi, max=math.pi, periodic=True)
                for i in range(len(angles))
            ),
            *(axes[i] for i in self._rest),
        ]

    def state(self, observation: Any) -> Array:
        numbers = flatten(self._space, observation)
        if not self._cosines:
            return numbers
        cosines, sines = numbers[self._cosines], numbers[self._sines]
        if (np.abs(np.hypot(cosines, sines) - 1) > 0.5).any():
            raise ValueError(f"angles: {cosines} and {sines} are not cosines and sines")
        return np.concatenate([np.arctan2(sines, cosines), numbers[self._rest]])
