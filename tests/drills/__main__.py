"""Runs the drills, prints a Markdown table, and exits 1 if a promise was broken."""

import argparse
import asyncio
import contextlib
import shutil
import sys

from tests.deploy.stack import has_many_loopback_addresses
from tests.drills import neighbours, outages, replicas
from tests.drills.report import HEADING
from tests.drills.scene import new_scene

DRILLS = {
    "replicas": replicas.drill,
    "redis": outages.drill,
    "sentinel": outages.failover,
    "neighbours": neighbours.drill,
}


async def run(names):
    print(HEADING)
    passed = True
    for name in names:
        async with new_scene() as scene, contextlib.aclosing(DRILLS[name](scene)) as rows:
            async for row in rows:
                print(row, flush=True)
                passed &= not row.broken
    return passed


def main():
    parser = argparse.ArgumentParser(
        prog="python -m tests.drills",
        description="Breaks a stack on loopback under steady load, and prints what callers saw.",
    )
    parser.add_argument("names", nargs="*", metavar="DRILL", help=f"any of: {', '.join(DRILLS)}")
    names = parser.parse_args().names or [name for name in DRILLS if name != "soak"]
    if unknown := set(names) - set(DRILLS):
        parser.error(f"no drill is called {unknown.pop()}; there are: {', '.join(DRILLS)}")
    if not (shutil.which("caddy") and shutil.which("redis-server")):
        parser.error("caddy and redis-server are needed; first run: . .ci/install-deploy-tools")
    if not has_many_loopback_addresses():
        parser.error("the replicas need 127.0.0.2 and the addresses after it, as Linux has")
    sys.exit(0 if asyncio.run(run(names)) else 1)


main()
