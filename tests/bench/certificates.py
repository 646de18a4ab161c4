"""How narrow the bounds get."""

import math
import re
import subprocess
import tempfile
from argparse import Namespace
from pathlib import Path

from harness import PEERS, Server, Table

# Transitions, and the widths that the thesis's algorithm reaches with ten times as many.
THESIS = {
    "line": (1000, {"random": 0.77, "suggested": 0.42}),
    "slider": (1000, {"random": 1.16, "suggested": 0.80}),
    "cart": (1200, {"random": 3.41, "suggested": 2.53}),
}
# The thesis's transitions, and the width that it reaches with them.
RACE = {"line": (100_000, 0.136), "slider": (100_000, 0.362), "cart": (12_000, 2.53)}
BASELINE = PEERS / "thesis_baseline.cc"


def _baseline(program: Path, plant: str, transitions: int, sampling: str) -> list[float]:
    """The width and the seconds of the thesis's algorithm."""
    order = "random" if sampling == "random" else "widest"
    output = subprocess.check_output([program, plant, str(transitions), order], text=True)
    return list(map(float, re.findall(r"width=(\S+) .* t=(\S+)s", output)[-1]))


def _compile_baseline(directory: str) -> Path:
    program = Path(directory, "baseline")
    compiler = ["g++", "-O2", "-march=native", "-std=c++20"]
    subprocess.run([*compiler, str(BASELINE), "-o", str(program)], check=True)
    return program


def race(_: Namespace) -> None:
    """Wall time to the widths that the thesis's algorithm reaches, widest first"""
    table = Table("plant", "width", "transitions", "seconds", "thesis's width", "seconds", "ratio")
    with tempfile.TemporaryDirectory() as directory:
        program = _compile_baseline(directory)
        for plant, (theirs, target) in RACE.items():
            width, time = _baseline(program, plant, theirs, "suggested")
            count, report = theirs // 25, {"average_width": math.inf}
            while report["average_width"] > target:
                count = count * 21 // 20
                with Server() as server:
                    report = server.plant(f"{plant} --transitions {count} --sample suggested")
            ours = report["training_seconds"]
            table.row(plant, report["average_width"], count, ours, width, time, time / ours)


def widths(_: Namespace) -> None:
    """Average width from a tenth of the thesis's transitions"""
    with tempfile.TemporaryDirectory() as directory:
        headings = ["transitions", "width", "target", "seconds", "server CPU"]
        program = _compile_baseline(directory) if BASELINE.exists() else None
        if program:
            headings += ["thesis at 10x: width", "seconds"]
        table = Table("plant", *headings)
        for plant, (transitions, targets) in THESIS.items():
            for sampling, target in targets.items():
                with Server() as server:
                    report = server.plant(
                        f"{plant} --transitions {transitions} --sample {sampling}"
                    )
                    cpu = server.cpu_seconds()
                ours = report["average_width"], target, report["training_seconds"], cpu
                peer = _baseline(program, plant, 10 * transitions, sampling) if program else []
                table.row(f"{plant}, {sampling}", transitions, *ours, *peer)


def _gap(plant: str, target: float, limits: str) -> None:
    table = Table("plant", "gap", "target", "transitions", "seconds", "server CPU", "peak MiB")
    with Server() as server:
        report = server.plant(f"{plant} --until-gap {target} {limits}")
        figures = report["gap"], target, report["transitions"], report["training_seconds"]
        table.row(plant, *figures, server.cpu_seconds(), server.peak_mib())


def gap(_: Namespace) -> None:
    """Mean width of V* over the pendulum's starts, from plant slopes"""
    _gap("pendulum", 7.3, "--transitions 4000000 --time-limit 300")


def cart_gap(options: Namespace) -> None:
    """Mean width of V* over the starts of the cart and pendulum, after --minutes"""
    _gap("cart-pendulum", 1, f"--transitions 1000000000 --time-limit {60 * options.minutes}")
