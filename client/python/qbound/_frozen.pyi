from typing import NewType

from numpy.typing import ArrayLike

Handle = NewType("Handle", object)
# The range, the envelope, the sorted values, periodic, previous.
Dimension = tuple[tuple[float, float], tuple[float, float], list[float], bool, int]

def open(
    states: int, parameters: int, actions: int, axes: list[Dimension], image: bytes | None, /
) -> Handle: ...
def decide(
    handle: Handle,
    state: ArrayLike,
    parameters: ArrayLike | None,
    baseline: ArrayLike | None,
    max_deviation: ArrayLike | None,
    previous_action: ArrayLike | None,
    max_change: ArrayLike | None,
    /,
) -> tuple[list[float], bool, bool]: ...
def fallback(
    handle: Handle,
    state: ArrayLike,
    baseline: ArrayLike | None,
    max_deviation: ArrayLike,
    previous_action: ArrayLike | None,
    max_change: ArrayLike | None,
    /,
) -> list[float]: ...
def past_depth(handle: Handle, /) -> int: ...
def first_state(
    handle: Handle, measurement: ArrayLike, action: ArrayLike | None, /
) -> list[float]: ...
def next_state(
    handle: Handle, state: ArrayLike, action: ArrayLike, measurement: ArrayLike, /
) -> list[float]: ...
def is_step(
    handle: Handle, state: ArrayLike, action: ArrayLike, next_state: ArrayLike, /
) -> bool: ...
