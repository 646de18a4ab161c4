"""A client of the qbound server. The Gymnasium adapter is in qbound.gym."""

from qbound.client import Client, Store
from qbound.columns import Transitions, Values
from qbound.connection import Error
from qbound.controller import Controller, Decision
from qbound.server import LocalServer
from qbound.specs import axis, spec
from qbound.writer import Writer

__all__ = [
    "Client",
    "Controller",
    "Decision",
    "Error",
    "LocalServer",
    "Store",
    "Transitions",
    "Values",
    "Writer",
    "axis",
    "spec",
]
