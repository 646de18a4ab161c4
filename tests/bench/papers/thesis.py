"""Chapter 12 of Bijl's thesis."""

import itertools
import re
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes

from experiments import ROOT, Json, picture, run_all, table


class Plant(NamedTuple):
    transitions: int  # of the thesis's run
    fixed_blocks: list[int]
    start: float  # of an episode, on the first axis


PLANTS = {
    "line": Plant(10_000, [200, 200], 0.9),
    "slider": Plant(10_000, [80, 40, 8], 0.9),
    "cart": Plant(12_000, [10, 7, 9, 1, 20], 0.05),
}
KINDS = ["fixed blocks", "flat blocks", "sloped blocks", "pyramids"]
PASSES = ["one pass", "replay"]
EXPLORATIONS = ["random", "suggested"]
COLUMNS = list(itertools.product(PLANTS, EXPLORATIONS))
RULES = ["lower", "upper", "midpoint"]
STEERING_TRANSITIONS = 100
# An independent program of the thesis's algorithm. It is no part of this repository.
PEER = ROOT.parent / "shared/peers/thesis_baseline.cc"


def _request(
    plant: str, exploration: str, kind: str, passes: str, transitions: int, blocks: list[int]
) -> Json:
    approximator = {
        "kind": "KIND_" + kind.upper().replace(" ", "_"),
        "one_pass": passes == "one pass",
        "sub_blocks": blocks if kind == "fixed blocks" else [],
    }
    return {
        "experiment": "bounds",
        "plant": plant,
        "spec": {"value_slopes": {"approximator": approximator}},
        "suggested": exploration == "suggested",
        "transitions": transitions,
        "start": PLANTS[plant].start,
    }


def _measure_peer() -> Json:
    if not PEER.exists():
        return {}
    results = {}
    with tempfile.TemporaryDirectory() as directory:
        program = Path(directory, "peer")
        subprocess.run(["g++", "-O2", "-std=c++20", PEER, "-o", program], check=True)
        for plant, exploration in COLUMNS:
            order = "random" if exploration == "random" else "widest"
            words = [str(program), plant, str(PLANTS[plant].transitions), order]
            output = subprocess.check_output(words, text=True)
            results[f"{plant} {exploration}"] = float(re.findall(r"width=(\S+)", output)[-1])
    return results


def measure() -> Json:
    requests = {}
    for (name, exploration), kind, passes in itertools.product(COLUMNS, KINDS, PASSES):
        transitions = PLANTS[name].transitions // (1 if passes == "one pass" else 10)
        requests[f"{name} {exploration} {kind} {passes}"] = _request(
            name, exploration, kind, passes, transitions, PLANTS[name].fixed_blocks
        )
    for n in (20, 200):
        requests[f"fixed {n}"] = _request("line", "random", KINDS[0], PASSES[0], 1_000_000, [n, n])
    for exploration in EXPLORATIONS:
        requests[f"long {exploration}"] = _request(
            "line", exploration, "sloped blocks", "one pass", 100_000, []
        )
    requests["12-3"] = _request("line", "suggested", "pyramids", "one pass", 1000, [])
    requests["12-16"] = _request("slider", "suggested", "pyramids", "replay", 10_000, [])
    requests["steer"] = {
        "experiment": "steer",
        "plant": "slider",
        "transitions": STEERING_TRANSITIONS,
        "start": PLANTS["slider"].start,
    }
    return run_all(requests) | {"peer": _measure_peer()}


def _forecast(run: Json, which: str) -> float:
    """The width that a forecast gives for the run's transitions."""
    curves = run["forecasts"]
    return float(np.interp(run["transitions"][-1], curves[which], curves["width"]))


def _draw_forecasts(panel: Axes, run: Json) -> None:
    curves = run["forecasts"]
    panel.plot(curves["bound"], curves["width"], "k:", label="bound (11-2-22)")
    panel.plot(curves["estimate"], curves["width"], "k-.", lw=1, label="estimate (11-2-27)")
    panel.set(xscale="log", xlim=(10, run["transitions"][-1]), xlabel="transitions", ylabel="width")
    panel.set_ylim(0, 1.05 * curves["width"][0])


def _draw_widths(results: Json) -> None:
    with picture("widths", len(PLANTS), len(EXPLORATIONS)) as panels:
        for panel, (plant, exploration) in zip(panels, COLUMNS, strict=True):
            for (colour, kind), passes in itertools.product(enumerate(KINDS), PASSES):
                run = results[f"{plant} {exploration} {kind} {passes}"]
                style = f"C{colour}" + ("-" if passes == "one pass" else "--")
                panel.plot(run["transitions"], run["width"], style, label=f"{kind}, {passes}")
            _draw_forecasts(panel, results[f"{plant} {exploration} pyramids one pass"])
            panel.set_title(f"{plant}, {exploration}")
        lines, labels = panels[0].get_legend_handles_labels()
        panels[0].figure.legend(lines, labels, loc="outside upper center", ncols=5, fontsize=9)


def _draw_line(results: Json) -> None:
    with picture("line", 1, 3) as (first, *slices):
        run = results["12-3"]
        for key, label in (("widest", "widest"), ("width", "mean"), ("narrowest", "narrowest")):
            first.plot(run["transitions"], run[key], label=label)
        _draw_forecasts(first, run)
        first.set_title("12-3: pyramids, one pass")
        first.legend(fontsize=8, loc="lower left")
        for panel, n in zip(slices, (20, 200), strict=True):
            bounds = results[f"fixed {n}"]["slice"]
            x = np.array(bounds["x"])
            truth = -sum(0.8**k * np.maximum(abs(x) - 0.1 * k, 0) for k in range(10))
            panel.fill_between(x, bounds["lower"], bounds["upper"], alpha=0.4, label="bounds")
            panel.plot(x, truth, "k", lw=1, label="Q*")
            panel.set(title=f"12-5: {n}² fixed blocks, at a = 0", xlabel="x", ylim=(-5.2, 2.2))
        slices[-1].legend(fontsize=8)


def _draw_times(results: Json) -> None:
    with picture("times", 1, 2) as (total, scaled):
        for exploration in EXPLORATIONS:
            run = results[f"long {exploration}"]
            k, seconds = np.array(run["transitions"]), np.array(run["seconds"])
            total.loglog(k, seconds, label=exploration)
            scaled.semilogx(k, 1e6 * seconds / (k * np.log(k)))
        total.set(title="12-13: sloped blocks on line", xlabel="transitions k", ylabel="CPU, s")
        scaled.set(title="divided by k ln k", xlabel="transitions k", ylabel="CPU, µs")
        scaled.set_ylim(bottom=0)
        total.legend()


def _draw_slider(results: Json) -> None:
    runs = {
        "12-16: sloped blocks, one pass": results["slider suggested sloped blocks one pass"],
        "pyramids, replay": results["12-16"],
    }
    with picture("slider", 1, 3) as panels:
        for panel, (title, run) in zip(panels, runs.items(), strict=False):
            for rule in RULES:
                panel.plot(run["episodes"][rule], label=rule)
            panel.set_title(title)
        panels[2].plot(results["steer"]["episode"], "C3")
        panels[2].set_title(f"the estimate, {STEERING_TRANSITIONS} transitions")
        for panel in panels:
            panel.axhline(0, color="k", lw=0.5)
            panel.set(xlabel="step", ylabel="x", ylim=(-1.05, 1.05))
        panels[0].legend(loc="lower left")


def _width_table(results: Json) -> str:
    rows = []
    for passes, kind in itertools.product(PASSES, KINDS):
        runs = [results[f"{plant} {how} {kind} {passes}"] for plant, how in COLUMNS]
        cells = [f"{run['width'][-1]:.2f} ({run['seconds'][-1]:.1f} s)" for run in runs]
        rows.append([f"{kind.capitalize()}, {passes}", *cells])
    return table(["Mean width (CPU)", *(f"`{plant}`, {how}" for plant, how in COLUMNS)], rows)


def _against_peer(results: Json) -> str:
    if not results["peer"]:
        return "No independent program of the thesis's algorithm was at hand for this run."
    differences = [
        results[f"{column} sloped blocks one pass"]["width"][-1] / width - 1
        for column, width in results["peer"].items()
    ]
    widths = ", ".join(f"{width:.2f}" for width in results["peer"].values())
    return (
        f"An independent program of the thesis's sloped blocks gives {widths} for these columns."
        f"\nqbound's, with one pass, differ from it by {max(map(abs, differences)):.1%} at most."
    )


def _growth(run: Json) -> float:
    """The power of k that the CPU time grows with, over the last decade."""
    late = np.array(run["transitions"]) >= run["transitions"][-1] / 10
    return float(np.polyfit(np.log(run["transitions"])[late], np.log(run["seconds"])[late], 1)[0])


def _final_distances(run: Json) -> str:
    return ", ".join(f"{abs(run['episodes'][rule][-1]):.2f}" for rule in RULES)


def report(results: Json) -> Json:
    for draw in (_draw_widths, _draw_line, _draw_times, _draw_slider):
        draw(results)
    width = {name: run["width"][-1] for name, run in results.items() if "width" in run}
    slider = results["slider suggested sloped blocks one pass"]
    carts = [results[f"cart {how} sloped blocks one pass"] for how in EXPLORATIONS]
    tilts = [max(map(abs, run["episodes"][rule])) for run in carts for rule in RULES]
    return {
        "width": width,
        "width_table": _width_table(results),
        "against_peer": _against_peer(results),
        "line_bound": _forecast(results["12-3"], "bound"),
        "line_estimate": _forecast(results["12-3"], "estimate"),
        "slider_bound": _forecast(slider, "bound"),
        "slider_estimate": _forecast(slider, "estimate"),
        "growth": {how: _growth(results[f"long {how}"]) for how in EXPLORATIONS},
        "slider_ends": _final_distances(slider),
        "slider_ends_replayed": _final_distances(results["12-16"]),
        "slider_end_steered": abs(results["steer"]["episode"][-1]),
        "cart_seconds": [run["seconds"][-1] for run in carts],
        "cart_falls": sum(tilt >= np.pi / 18 - 1e-9 for tilt in tilts),
    }
