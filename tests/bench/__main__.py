"""Runs the scenarios, prints a Markdown table, and exits 1 if a goal is missed."""

import argparse
import importlib
import os
import pkgutil
import resource

import uvloop

from tests.bench import scenarios
from tests.bench.harness import Bench
from tests.bench.load import LOAD_CORE

NAMES = [module.name for module in pkgutil.iter_modules(scenarios.__path__)]


async def main():
    parser = argparse.ArgumentParser(prog="python -m tests.bench", description=__doc__)
    parser.add_argument("names", nargs="*", help=f"any of: {', '.join(NAMES)} (default: all)")
    parser.add_argument(
        "--quick", action="store_true", help="one short run each; too noisy to cite"
    )
    options = parser.parse_args()

    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or every start would time the compiler
    os.sched_setaffinity(0, {LOAD_CORE})
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    bench = Bench(options.quick)
    for name in options.names or NAMES:
        scenario = importlib.import_module(f"{scenarios.__name__}.{name}")
        print(f"\n### {scenario.__doc__.splitlines()[0].rstrip('.')}")
        bench.heading = None
        await scenario.run(bench)
    return 1 if bench.missed else 0


raise SystemExit(uvloop.run(main()))
