"""Repeats the experiments of the two papers, and writes docs/papers.md with its plots."""

import argparse
import json
import resource
import sys
from pathlib import Path

import cho
import neural
import thesis
from experiments import ROOT

PARTS = {"thesis": thesis, "neural": neural, "cho": cho}
RESULTS = ROOT / "build/papers"


def _cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def main() -> None:
    parser = argparse.ArgumentParser(prog="./run reproduce", description=__doc__)
    parser.add_argument(
        "parts",
        nargs="*",
        metavar="PART",
        default=list(PARTS),
        help=f"measure only these again, of {', '.join(PARTS)}; `page` measures none again",
    )
    wanted = parser.parse_args().parts
    if unknown := set(wanted) - {*PARTS, "page"}:
        parser.error(f"no part {', '.join(unknown)}; choose from {', '.join(PARTS)} and page")

    RESULTS.mkdir(parents=True, exist_ok=True)
    fields: dict[str, object] = {}
    total = 0.0
    for name, part in PARTS.items():
        kept = RESULTS / f"{name}.json"
        if name in wanted or not kept.exists():
            print(f"Measuring {name}", file=sys.stderr)
            began = _cpu_seconds()
            kept.write_text(json.dumps([part.measure(), _cpu_seconds() - began]))
        results, seconds = json.loads(kept.read_text())
        fields |= part.report(results)
        total += seconds
    template = Path(__file__).with_name("page.md").read_text()
    (ROOT / "docs/papers.md").write_text(template.format(minutes=total / 60, **fields))
    print("Wrote docs/papers.md")


if __name__ == "__main__":
    main()
