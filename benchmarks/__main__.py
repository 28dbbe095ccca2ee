"""python -m benchmarks [GROUP ...]: print each group's table. See docs/benchmarks.md."""

import argparse
from importlib import import_module

import pandas as pd

from kbpipe.render.tables import markdown

GROUPS = (
    "known",
    "tightness",
    "meaning",
    "relevant",
    "data",
    "shapes",
    "targets",
    "scaling",
    "coverage",
    "grid",
    "stability",
    "forecasts",
    "scenarios",
    "jobs",
    "shards",
    "startup",
)

if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=f"of {', '.join(GROUPS)}")
    chosen = parser.parse_args().groups or GROUPS
    if unknown := set(chosen) - set(GROUPS):
        parser.error(f"unknown group {unknown.pop()}")
    for group in chosen:
        table = pd.DataFrame(import_module(f"benchmarks.{group}").rows())
        print(f"## {group}\n\n{markdown(table)}", flush=True)
