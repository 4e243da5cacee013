"""Runs the drills, prints a Markdown table, and exits 1 if a promise was broken."""

import argparse
import asyncio
import contextlib
import shutil
import sys
import traceback
from functools import partial

from tests.deploy.stack import has_many_loopback_addresses
from tests.drills import neighbours, outages, replicas, soak, sources
from tests.drills.report import HEADING
from tests.drills.scene import new_scene

LONGEST = 180  # seconds for a drill, besides the soak's own length

# Each gets a new stack.
DRILLS = {
    "replicas": replicas.drill,
    "redis": outages.drill,
    "durability": outages.durability,
    "sentinel": outages.failover,
    **{name: partial(sources.drill, source=name) for name in sources.CASES},
    "neighbours": neighbours.drill,
    "soak": soak.drill,
}


async def passes(name, soak_seconds):
    drill, limit = DRILLS[name], LONGEST
    if name == "soak":
        drill, limit = partial(drill, seconds=soak_seconds), limit + soak_seconds
    broken = []
    try:
        async with (
            new_scene() as scene,
            asyncio.timeout(limit),
            contextlib.aclosing(drill(scene)) as rows,
        ):
            async for row in rows:
                print(row, flush=True)
                broken += row.broken
    except Exception:  # the other drills still have something to say
        traceback.print_exc()
        print(f"| {name} | **no**: it did not finish | | | | | |", flush=True)
        return False
    return not broken


def main():
    parser = argparse.ArgumentParser(
        prog="python -m tests.drills",
        description="Breaks a stack on loopback under steady load, and prints what callers saw.",
    )
    parser.add_argument("names", nargs="*", metavar="DRILL", help=f"any of: {', '.join(DRILLS)}")
    parser.add_argument(
        "--soak", type=int, default=soak.SECONDS, metavar="SECONDS", help="0 leaves the soak out"
    )
    options = parser.parse_args()
    names = [name for name in options.names or DRILLS if name != "soak" or options.soak > 0]
    if unknown := set(names) - set(DRILLS):
        parser.error(f"no drill is called {unknown.pop()}; there are: {', '.join(DRILLS)}")
    if not (shutil.which("caddy") and shutil.which("redis-server")):
        parser.error("caddy and redis-server are needed; first run: . .ci/install-deploy-tools")
    if not has_many_loopback_addresses():
        parser.error("the replicas need 127.0.0.2 and the addresses after it, as Linux has")
    print(HEADING, flush=True)
    results = [asyncio.run(passes(name, options.soak)) for name in names]
    sys.exit(0 if all(results) else 1)


main()
