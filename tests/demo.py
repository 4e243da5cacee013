"""The real gateway over stand-in sources, to try with no network: `uv run python -m tests.demo`."""

import argparse
import asyncio
import contextlib
import signal
import tempfile
from pathlib import Path

from tests.standins import research, xai
from tests.support.redis_server import PROGRAM, RedisServer
from tests.support.world import World

ESSAY = "Exact text matters, because an agent will quote it & build on it. " * 12


def add_posts(x):
    """Made-up posts of each kind, by what they show."""
    plain = x.add("Fish & chips <3 https://example.org/menu", id=2100000000000000001)
    return {
        "plain": plain,
        "long": x.add(ESSAY + "The end.", id=2100000000000000002),
        "Article": x.add("", id=2100000000000000003, article={"title": "On text", "body": ESSAY}),
        "quote": x.add("Agreed.", id=2100000000000000004, username="bob", name="Bob", quoted=plain),
        "poll": x.add("Tabs or spaces?", id=2100000000000000005, poll={"Tabs": 4, "Spaces": 9}),
        "deleted": x.add(id=2100000000000000006, state="deleted"),
    }


async def main(port):
    stop = asyncio.Event()
    for signal_number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(signal_number, stop.set)

    async with contextlib.AsyncExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        redis_url = stack.enter_context(RedisServer()).url if PROGRAM else None
        world = await stack.enter_async_context(World(folder, redis_url))
        posts = add_posts(world.x)
        tries = [("get_tweet", f'{{"tweet": "{posts["long"].url}"}}')]
        tries += research.add_demo(world)
        tries += xai.add_demo(world)

        gateway = await world.spawn(port)
        print(gateway.welcome, "X is a stand-in here, and its posts are made up:", sep="\n")
        for kind, post in posts.items():
            print(f"  {kind:8} {post.url}")
        print("\nTry:")
        for tool, arguments in tries:
            print(f"  curl {gateway.url}/api/v1/{tool} -d '{arguments}'")
        print(f"\nThe log is {gateway.log_path}. Ctrl-C stops the demo.", flush=True)
        await stop.wait()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m tests.demo", description=__doc__)
    parser.add_argument("--port", type=int, default=8080)
    asyncio.run(main(parser.parse_args().port))
