"""How fast a fixed mesh is solved."""

import json
import subprocess
import tempfile
from argparse import Namespace
from functools import partial
from pathlib import Path

import numpy as np

import chain
import qbound
from harness import Server, Table, seconds

KNOTS = {2: 256, 3: 40, 4: 16, 5: 9}
ACTIONS = 3
DISCOUNT = 0.99
TOLERANCE = 1e-7  # the server's, as the largest reward is 1


def mesh(options: Namespace) -> None:
    """Value iteration on a fixed mesh, from the log, beside SciPy under --peer-python"""
    table = Table("axes", "vertices", "seconds", "SciPy", "ratio", "mean V", "SciPy's")
    for axes, knots in KNOTS.items():
        rulers = [np.linspace(-1, 1, ACTIONS), *[np.linspace(-1, 1, knots)] * axes]
        grid = np.stack(np.meshgrid(*rulers, indexing="ij"), axis=-1).reshape(-1, axes + 1)
        steps = chain.step(grid[:, 1:], grid[:, :1])
        spec = partial(chain.spec, axes, mesh={"vertices": [knots] * axes + [ACTIONS]})
        with Server() as server, qbound.Client(server.address) as client:
            store = client.create_store("chain", spec(discount=0, memory_budget_mib=1024))
            store.submit(*steps)
            store.settle()
            again = spec(discount=DISCOUNT, memory_budget_mib=1024)
            time = seconds(partial(store.update, again)) + seconds(store.settle)
            mean = store.evaluate(steps[0][: knots**axes]).estimate.mean()
        with tempfile.TemporaryDirectory() as directory:
            path = Path(directory, "mesh.npz")
            np.savez(
                path,
                rewards=steps[2],
                after=steps[3],
                knots=knots,
                discount=DISCOUNT,
                tolerance=TOLERANCE,
            )
            script = Path(__file__).with_name("scipy_peer.py")
            peer = json.loads(subprocess.check_output([options.peer_python, script, path]))
        ratio = peer["seconds"] / time
        table.row(axes, knots**axes, time, peer["seconds"], ratio, float(mean), peer["mean"])
