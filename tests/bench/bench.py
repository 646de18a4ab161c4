"""Measures qbound through gRPC, on servers of its own."""

import argparse
import sys

from certificates import cart_gap, gap, race, widths
from control import TASKS, control, final, sb3
from interfaces import command, page, python
from meshes import mesh
from scale import evaluate, fresh, growth, log
from speed import latency, local

DEFAULT = {
    part.__name__: part
    for part in (widths, control, gap, latency, python, command, page, log, fresh)
}
PARTS = DEFAULT | {
    part.__name__.replace("_", "-"): part
    for part in (race, growth, evaluate, mesh, local, final, sb3, cart_gap)
}


def main() -> None:
    listing = "\n".join(
        f"  {name:9} {'' if name in DEFAULT else 'Only if named: '}{part.__doc__}"
        for name, part in PARTS.items()
    )
    parser = argparse.ArgumentParser(
        prog="./run bench",
        description=__doc__,
        epilog=f"parts, most of which take a minute or two on idle cores:\n{listing}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("parts", nargs="*", metavar="PART", default=list(DEFAULT))
    parser.add_argument(
        "--tasks",
        nargs="+",
        choices=TASKS,
        default=list(TASKS),
        metavar="TASK",
        help="for control, final and sb3",
    )
    parser.add_argument("--seeds", type=int, default=5, help="default 5")
    parser.add_argument("--discount", type=float, help="for final; default one for each task")
    parser.add_argument("--minutes", type=float, default=10, help="for cart-gap; default 10")
    parser.add_argument(
        "--peer-python", default=sys.executable, help="one with stable-baselines3 and scipy"
    )
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"no part {', '.join(unknown)}; choose from {', '.join(PARTS)}")
    for name in options.parts:
        print(f"\n{name}: {PARTS[name].__doc__}", flush=True)
        PARTS[name](options)


if __name__ == "__main__":
    main()
