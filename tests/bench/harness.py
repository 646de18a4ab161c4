"""What the parts of the benchmark share."""

import json
import os
import re
import subprocess
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median
from typing import Any

import qbound

ROOT = Path(__file__).resolve().parents[2]
# Other learners to compare with. They are no part of this repository.
PEERS = ROOT.parent / "shared/peers"


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def typical(work: Callable[[], object], repeats: int) -> float:
    return median(seconds(work) for _ in range(repeats))


def client_speed(what: str) -> Iterator[dict[str, Any]]:
    """The findings of the program that times the C++ client, as they come."""
    command = [str(ROOT / "build/tests/client_speed"), what]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as program:
        yield from map(json.loads, program.stdout or ())
    if program.returncode != 0:
        raise subprocess.CalledProcessError(program.returncode, command)


class Server(qbound.LocalServer):
    http = ""  # the address that it was given for that

    def __enter__(self) -> "Server":
        return self

    def cpu_seconds(self) -> float:
        fields = Path(f"/proc/{self.pid}/stat").read_text().rsplit(")", 1)[1].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def peak_mib(self) -> float:
        status = Path(f"/proc/{self.pid}/status").read_text()
        return int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) / 1024

    def command(self, *words: object) -> None:
        command = ["qbound", "--server", self.address, *map(str, words)]
        subprocess.run(command, check=True, capture_output=True)

    def plant(self, words: str) -> dict[str, Any]:
        """The report of `qbound plant`, which it also prints when it misses a gap."""
        command = ["qbound", "--server", self.address, "--json", "plant", *words.split()]
        result = subprocess.run(command, capture_output=True, text=True)
        if not result.stdout:
            raise RuntimeError(result.stderr)
        report: dict[str, Any] = json.loads(result.stdout)
        return report


class Table:
    """Prints each row as it comes, as a row can take minutes."""

    def __init__(self, first: str, *headings: str) -> None:
        self._widths = [26, *(max(len(heading), 8) for heading in headings)]
        self.row(first, *headings)

    def row(self, *cells: object) -> None:
        texts = [f"{cell:.4g}" if isinstance(cell, float) else str(cell) for cell in cells]
        print("  ".join(map(str.ljust, texts, self._widths)).rstrip(), flush=True)
