"""Runs experiments, and turns their results into tables and pictures."""

import io
import json
import os
import subprocess
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from PIL import Image

ROOT = Path(__file__).resolve().parents[3]

Json = dict[str, Any]


def _run(request: Json) -> Any:
    return json.loads(subprocess.check_output([ROOT / "build/tests/papers", json.dumps(request)]))


def run_all(requests: dict[str, Json]) -> dict[str, Json]:
    with ThreadPoolExecutor(int(os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL", 1))) as pool:
        return dict(zip(requests, pool.map(_run, requests.values()), strict=True))


def table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [f"| {' | '.join(map(str, cells))} |" for cells in (headings, *rows)]
    lines.insert(1, "|---" * len(headings) + "|")
    return "\n".join(lines)


@contextmanager
def picture(name: str, rows: int, columns: int) -> Iterator[list[Axes]]:
    """Panels to draw in, row by row, which become docs/papers/NAME.png."""
    figure = Figure(figsize=(11, min(3.3, 11 / columns) * rows), layout="constrained")
    yield list(figure.subplots(rows, columns, squeeze=False).flat)
    (ROOT / "docs/papers").mkdir(exist_ok=True)
    drawn = io.BytesIO()
    figure.savefig(drawn, dpi=84)
    small = Image.open(drawn).convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE)
    small.save(ROOT / f"docs/papers/{name}.png", optimize=True)
