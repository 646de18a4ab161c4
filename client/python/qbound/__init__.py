"""A client of the qbound server. The Gymnasium adapter is in qbound.gym."""

from qbound.client import Client, Store
from qbound.columns import Transitions, Values
from qbound.connection import Error
from qbound.controller import Controller, Decision
from qbound.frozen import Answer, FrozenPolicy, Past
from qbound.local_policy import LocalPolicy
from qbound.loop import Loop
from qbound.server import LocalServer
from qbound.specs import axis, spec
from qbound.verification import verify
from qbound.writer import Writer

__all__ = [
    "Answer",
    "Client",
    "Controller",
    "Decision",
    "Error",
    "FrozenPolicy",
    "LocalPolicy",
    "LocalServer",
    "Loop",
    "Past",
    "Store",
    "Transitions",
    "Values",
    "Writer",
    "axis",
    "spec",
    "verify",
]
