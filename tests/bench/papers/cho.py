"""Sections 5 and 6 of Cho's paper."""

import itertools
import re
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray

from experiments import Json, picture, run_all, table

Map = NDArray[np.float64]


class Plant(NamedTuple):
    actions: int
    reference: int  # vertices an axis
    sizes: list[int]
    goal: list[float]
    extent: tuple[float, float, float, float]


PUDDLE, CAR = "puddle-world", "car-on-hill"
PLANTS = {
    # The moves lead from vertex to vertex of this reference, so its values are exact there.
    PUDDLE: Plant(4, 101, [5, 8, 14, 20, 35, 56, 80], [1, 1, 1.9 - 1e-9], (0, 1, 0, 1)),
    CAR: Plant(2, 128, [12, 16, 24, 32, 48, 64, 96], [1, 0, 0.6], (-1, 1, -2, 2)),
}
INTERPOLATIONS = ["barycentric", "multilinear", "nearest"]
Q_LEARNERS = {"from the vertices": "Q_LEARNING", "from the nearest": "NEAREST_Q_LEARNING"}
Q_SIZE = 32
LAPS = [3, 10, 30, 100, 300]


def _request(name: str, size: int, interpolation: str, learner: str = "", laps: int = 1) -> Json:
    plant = PLANTS[name]
    mesh = {
        "vertices": [size, size, 0],
        "interpolation": "INTERPOLATION_" + interpolation.upper(),
        "learner": "LEARNER_" + (learner or "VALUE_ITERATION"),
    }
    return {
        "experiment": "values",
        "plant": name,
        "spec": {"mesh": mesh},
        "suggested": learner != "NEAREST_Q_LEARNING",
        "transitions": laps * size * size * plant.actions,
        "probes": plant.reference,
        "goal": plant.goal,
    }


def measure() -> Json:
    requests = {}
    for name, plant in PLANTS.items():
        requests[f"{name} reference"] = _request(name, plant.reference, "barycentric")
        for size, interpolation in itertools.product(plant.sizes, INTERPOLATIONS):
            requests[f"{name} {size} {interpolation}"] = _request(name, size, interpolation)
    for size in (12, 32, 64, 128):
        requests[f"no goal {size}"] = _request(CAR, size, "barycentric") | {"goal": []}
    for (label, learner), laps in itertools.product(Q_LEARNERS.items(), LAPS):
        requests[f"{label} {laps}"] = _request(CAR, Q_SIZE, "barycentric", learner, laps)
    default: Json = {"spec": {}, "suggested": False, "goal": []}
    requests["default"] = _request(CAR, Q_SIZE, "barycentric") | default
    return run_all(requests)


def _map(run: Json, key: str = "values") -> Map:
    return np.reshape(run[key], (round(len(run[key]) ** 0.5), -1))


def _rms(differences: Map) -> float:
    return float(np.sqrt(np.mean(differences**2)))


def _error(results: Json, name: str, key: str) -> Map:
    return _map(results[key]) - _map(results[f"{name} reference"])


def _show(panel: Axes, name: str, title: str, values: Map, limit: float = 0) -> None:
    """Costs, or with a limit their errors."""
    colours: Json = {"cmap": "RdBu_r", "vmin": -limit, "vmax": limit} if limit else {}
    image = panel.imshow(
        -values, origin="lower", extent=PLANTS[name].extent, aspect="auto", **colours
    )
    panel.figure.colorbar(image, ax=panel)
    panel.set_title(title, fontsize=10)
    panel.set(xlabel="x", ylabel="y" if name == PUDDLE else "v")


def _draw_maps(results: Json) -> None:
    with picture("maps", 3, 3) as panels:
        for row, (name, size, limit) in enumerate(((PUDDLE, 8, 2.0), (CAR, 32, 1.0))):
            reference, *errors = panels[3 * row : 3 * row + 3]
            title = f"{name}: cost to go, {PLANTS[name].reference}²"
            _show(reference, name, title, _map(results[f"{name} reference"]))
            for panel, how in zip(errors, INTERPOLATIONS, strict=False):
                error = _error(results, name, f"{name} {size} {how}")
                _show(panel, name, f"error of {size}², {how}", error, limit)
        for panel, how in zip(panels[6:], INTERPOLATIONS, strict=True):
            run = results[f"{CAR} 12 {how}"]
            title = f"{CAR}: 12², {how}" + (" (diverges)" if run["problem"] else "")
            _show(panel, CAR, title, _map(run))


def _draw_errors(results: Json) -> None:
    with picture("errors", 2, 2) as panels:
        for row, (name, plant) in enumerate(PLANTS.items()):
            by_size, by_time = panels[2 * row : 2 * row + 2]
            for colour, how in enumerate(INTERPOLATIONS):
                keys = [f"{name} {size} {how}" for size in plant.sizes]
                errors = np.array([_rms(_error(results, name, key)) for key in keys])
                diverged = np.array([bool(results[key]["problem"]) for key in keys])
                seconds = [results[key]["seconds"] for key in keys]
                for panel, x in ((by_size, np.array(plant.sizes)), (by_time, np.array(seconds))):
                    panel.loglog(x[~diverged], errors[~diverged], f"C{colour}o-", label=how)
                    if diverged.any():
                        panel.loglog(x[diverged], errors[diverged], f"C{colour}x", label="diverges")
            by_size.set(title=name, xlabel="vertices an axis", ylabel="RMS error")
            by_size.set_xticks(plant.sizes, map(str, plant.sizes))
            by_size.set_xticks([], minor=True)
            by_size.legend(fontsize=8)
            by_time.set(title=name, xlabel="CPU, s", ylabel="RMS error")


def _near_puddles(results: Json) -> NDArray[np.bool_]:
    return _map(results[f"{PUDDLE} reference"], "least_rewards") < -0.1 - 1e-9


def _q_learning_table(results: Json) -> str:
    solved = _map(results[f"{CAR} {Q_SIZE} barycentric"])
    rows = [
        [label.capitalize()]
        + [f"{_rms(_map(results[f'{label} {laps}']) - solved):.3f}" for laps in LAPS]
        for label in Q_LEARNERS
    ]
    return table(["Transitions for each pair", *map(str, LAPS)], rows)


def report(results: Json) -> Json:
    _draw_maps(results)
    _draw_errors(results)
    near = _near_puddles(results)
    puddle = {how: _error(results, PUDDLE, f"{PUDDLE} 8 {how}") for how in INTERPOLATIONS}
    car = {key: run for key, run in results.items() if key.startswith(CAR)}
    stranded = re.search(r"from (\d+) vertices", results[f"{CAR} 12 nearest"]["problem"])
    finest = [results[f"{CAR} 96 {how}"]["seconds"] for how in INTERPOLATIONS]
    stepped = {size: _map(results[f"no goal {size}"]) for size in (64, 32, 12, 128)}
    return {
        "puddle_near": {how: _rms(error[near]) for how, error in puddle.items()},
        "puddle_far": {how: _rms(error[~near]) for how, error in puddle.items()},
        "car": {key.removeprefix(f"{CAR} "): _rms(_error(results, CAR, key)) for key in car},
        "drive": {key.removeprefix(f"{CAR} "): -run["return"] for key, run in car.items()},
        "drive_default": -results["default"]["return"],
        "car_stepped": [_rms(stepped[size] - stepped[128]) for size in (64, 32, 12)],
        "car_cost_ratio": finest[0] / finest[1],
        "coarse": "diverges" if results[f"{CAR} 12 barycentric"]["problem"] else "converges",
        "stranded": stranded[1] if stranded else "no",
        "q_learning_table": _q_learning_table(results),
    }
