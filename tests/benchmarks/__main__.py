"""Run the benchmarks: `python -m tests.benchmarks [NAME]... [--full]`."""

import argparse
import importlib
from pathlib import Path

from tests.benchmarks.harness import HEADER

names = sorted(path.stem[6:] for path in Path(__file__).parent.glob("bench_*.py"))
parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(names)}")
parser.add_argument("--full", action="store_true", help="add the largest inputs")

if __name__ == "__main__":
    arguments = parser.parse_args()
    for name in arguments.names or names:
        print(f"\n### {name}\n\n{HEADER}")
        for row in importlib.import_module(f"tests.benchmarks.bench_{name}").run(arguments.full):
            print(row, flush=True)
