"""A cached post, beside bare servers that return the same result."""

import contextlib
import sys

from tests import node
from tests.bench.harness import PEER, answer_of
from tests.bench.load import tool_post
from tests.bench.scenarios.posts import new_ids
from tests.standins.corpus import mixed_post
from tests.support.client import LEGACY, MODERN

GOALS = {LEGACY: 7, MODERN: 3}  # as multiples of the Python SDK
SDK = "Python SDK `MCPServer`"
# FastMCP is no dependency of ours, so it runs in an environment of its own.
WITH_FASTMCP = ("uv", "run", "-q", "--isolated", "--no-project", "--python", sys.executable)
WITH_FASTMCP += ("--with", "fastmcp~=4.2", "--with", "uvloop", "--with", "httptools")
PEERS = {
    SDK: (PEER, GOALS),
    "TypeScript SDK": ((node.NODE, node.FOLDER / "peer.js"), [LEGACY]),
    "FastMCP": ((*WITH_FASTMCP, "python", PEER[1], "--fastmcp"), GOALS),
}


async def run(bench):
    async with bench.world() as world, contextlib.AsyncExitStack() as stack:
        key, ids = world.key(), new_ids()
        world.x.invent = mixed_post
        gateway = await bench.gateway(world)
        calls = [{"tweet": f"https://x.com/alice/status/{next(ids)}"} for _ in range(200)]
        answers = [await answer_of(gateway.client(key), "get_tweet", call) for call in calls]
        urls = {
            name: await stack.enter_async_context(bench.peer(answers, command))
            for name, (command, _) in PEERS.items()
        }

        for revision, goal in GOALS.items():
            posts = [
                tool_post("get_tweet", call, revision, key, "structuredContent") for call in calls
            ]
            names = [name for name, (_, spoken) in PEERS.items() if revision in spoken]
            loads = [(url, posts) for url in (gateway.url, *map(urls.get, names))]
            await bench.speeds(*loads, seconds=1, repeats=1)  # warms each up
            ours, *speeds = await bench.speeds(*loads)

            heading = (f"Protocol {revision}", "Calls a second", "p99", "xgate's multiple")
            bench.table_row(heading, ("xgate", *_cells(ours), ""))
            for name, speed in zip(names, speeds, strict=True):
                ratio = ours.per_second / speed.per_second
                multiple = bench.judged(name, f"{ratio:.1f}×", name != SDK or ratio >= goal)
                bench.table_row(heading, (name, *_cells(speed), multiple))


def _cells(speed):
    return f"{speed.per_second:,.0f}", f"{speed.p99_ms:.1f} ms"
