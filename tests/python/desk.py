"""What the tests of import share."""

import csv
import io
import json
import shlex
import subprocess

AXES = "--state x --action u"
GOAL = "--reward=-abs(x-1)"
CLEAN = "time,x,u\n0,1.5,2\n0.5,1.25,-1\n1,1000.5,0.5\n1.5,-3,0\n"


class Desk:
    """A folder of files, and the command."""

    def __init__(self, address, folder):
        self.address, self.folder = address, folder

    def write(self, name, text):
        (self.folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())

    def run(self, words, input=""):
        command = ["qbound", "--server", self.address, *shlex.split(words)]
        return subprocess.run(
            command, cwd=self.folder, input=input, capture_output=True, text=True, timeout=200
        )

    def text(self, words, input=""):
        result = self.run(words, input)
        assert result.returncode == 0, result.stderr
        return result.stdout

    def json(self, words, input=""):
        return [json.loads(line) for line in self.text(f"{words} --json", input).splitlines()]

    def error(self, words, input=""):
        result = self.run(words, input)
        assert result.returncode in (1, 2), result.stdout
        return result.stderr

    def table(self, words):
        return list(csv.DictReader(io.StringIO(self.text(words))))

    def steps(self, text, flags, store="rig"):
        """Imports `text`, and returns the store's log."""
        self.write("log.csv", text)
        self.text(f"import {store} log.csv {flags} --no-wait")
        return self.json(f"log {store}")

    def stores(self):
        return [store["name"] for store in self.json("list")[0]["stores"]]


def moves(log):
    return [(*step["state"], *step["action"], *step["next_state"]) for step in log]


def marks(log):
    return [step.get("inexact", False) for step in log]


def as_csv(header, rows):
    return header + "\n" + "".join(",".join(map(str, row)) + "\n" for row in rows)
