"""Value iteration on a Kuhn mesh over [-1, 1]^n with SciPy's sparse matrices: a yardstick.

Reads the arrays of an .npz file, and prints its seconds and the mean value as JSON.
"""

import json
import sys
import time

import numpy as np
from scipy import sparse  # type: ignore[import-untyped]


def main() -> None:
    given = dict(np.load(sys.argv[1]))
    rewards, after, knots = given["rewards"], given["after"], int(given["knots"])
    rows, axes = after.shape
    start = time.perf_counter()
    scaled = (after + 1) / 2 * (knots - 1)
    cells = np.minimum(scaled.astype(int), knots - 2)
    order = np.argsort(cells - scaled, axis=1)
    fractions = np.take_along_axis(scaled - cells, order, axis=1)
    weights = -np.diff(fractions, axis=1, prepend=1, append=0)
    strides = knots ** np.arange(axes - 1, -1, -1)
    corners = np.cumsum(np.column_stack([cells @ strides, strides[order]]), axis=1)
    starts = np.arange(rows + 1) * (axes + 1)
    moves = sparse.csr_array(
        (given["discount"] * weights.ravel(), corners.ravel(), starts), shape=(rows, knots**axes)
    )
    moves.eliminate_zeros()
    values, change = np.zeros(knots**axes), np.inf
    while change > given["tolerance"]:
        updated = (rewards + moves @ values).reshape(-1, len(values)).max(axis=0)
        values, change = updated, np.abs(updated - values).max()
    print(json.dumps({"seconds": time.perf_counter() - start, "mean": values.mean()}))


if __name__ == "__main__":
    main()
