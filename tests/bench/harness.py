"""What a scenario measures with, and the table that it reports to."""

import asyncio
import contextlib
import json
import re
import socket
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from tests.bench.load import ON_SERVER_CORE, hammer, tool_post
from tests.support.client import LEGACY
from tests.support.redis_server import RedisServer, free_port
from tests.support.replicas import eventually
from tests.support.world import World
from xgate.config.settings import SOURCES

ROOT = Path(__file__).parents[2]
PEER = (sys.executable, str(ROOT / "tests/bench/peer.py"))
ROUND_TRIP = 0.2  # seconds that the stand-ins take, where a scenario counts round trips


@dataclass
class Case:
    """One call to time through every interface.

    A scenario's `prepare(world)` adds its stand-ins and data, sets up the tenant `acme`, and
    returns a Case for the smallest and the largest input of each of its tools. They are made with
    a key that has every scope.
    """

    label: str  # such as "smallest"
    tool: str
    arguments: dict
    cached: bool = True  # whether repeating it is answered with no upstream request
    cold: Callable[[], dict] | None = None  # gives new arguments that no cache holds yet


class Bench:
    def __init__(self, quick):
        self.quick = quick
        self.seconds, self.repeats = (1, 1) if quick else (3, 3)
        self.missed = []
        self.heading = None

    def table_row(self, heading, cells):
        """Prints a row, under its heading if that is not the last one printed."""
        if heading != self.heading:
            self.heading = heading
            print(f"\n| {' | '.join(heading)} |\n{'|---' * len(heading)}|")
        print(f"| {' | '.join(cells)} |", flush=True)

    def judged(self, what, text, met):
        if not met:
            self.missed.append(what)
        return text if met else f"{text} (missed)"

    def row(self, what, measured, goal="", met=True):
        self.table_row(("What", "Measured", "Goal"), (what, measured, self.judged(what, goal, met)))

    @contextlib.asynccontextmanager
    async def world(self):
        """A World with its own Redis, where no source's allowance gets in the way."""
        with tempfile.TemporaryDirectory() as folder, RedisServer() as redis:
            async with World(Path(folder), redis.url) as world:
                world.settings |= {f"{source}_rate": "1000000/second" for source in SOURCES}
                yield world

    async def gateway(self, world, **settings):
        return await world.spawn(prefix=ON_SERVER_CORE, **settings)

    @contextlib.asynccontextmanager
    async def peer(self, answers, command=PEER, listing=None):
        """The address of a bare server that gives `answers`: [tool, arguments, result] each."""
        port = free_port()
        with tempfile.NamedTemporaryFile("w", suffix=".json") as file:
            json.dump({"answers": answers, "listing": listing}, file)
            file.flush()
            process = await asyncio.create_subprocess_exec(
                *ON_SERVER_CORE, *command, file.name, str(port)
            )
            try:
                await eventually(lambda: _listening(port), 120)
                yield f"http://127.0.0.1:{port}"
            finally:
                process.terminate()  # which a launcher such as uv passes on
                await process.wait()

    async def speeds(self, *loads, seconds=None, repeats=None, **options):
        """The median Speed of each (url, posts). They take turns, so that noise hits all alike."""
        runs = [
            [await hammer(url, posts, seconds or self.seconds, **options) for url, posts in loads]
            for _ in range(repeats or self.repeats)
        ]
        return [statistics.median_low(speeds) for speeds in zip(*runs, strict=True)]

    async def against_sdk(self, what, replica, key, tool, calls, goals=None):
        """A row for each revision in `goals`: our rate over the bare SDK's, on equal results."""
        answers = [await answer_of(replica.client(key), tool, call) for call in calls]
        async with self.peer(answers) as peer:
            for revision, goal in (goals or {LEGACY: 2}).items():
                posts = [tool_post(tool, call, revision, key) for call in calls]
                ours, theirs = await self.speeds((replica.url, posts), (peer, posts))
                self.ratio_row(f"{what}, {revision}", ours, theirs, goal)

    def ratio_row(self, what, ours, theirs, goal):
        ratio = ours.per_second / theirs.per_second
        self.row(what, f"{ratio:.1f}× ({ours}; bare SDK {theirs})", f"{goal}×", ratio >= goal)

    async def seconds_for(self, call, times=5):
        """The median time of `await call()`."""
        took = []
        for _ in range(times):
            started = time.perf_counter()
            await call()
            took.append(time.perf_counter() - started)
        return statistics.median(took)

    async def round_trips(self, what, call, goal):
        """A row for a cold call, with the stand-ins set to answer in ROUND_TRIP."""
        trips = await self.seconds_for(call) / ROUND_TRIP
        self.row(what, f"{trips:.2f} round trips", f"at most {goal}", trips <= goal)


async def answer_of(client, tool, arguments):
    """What a peer needs in order to give the gateway's own result."""
    reply = (await client.rpc("tools/call", {"name": tool, "arguments": arguments})).json()
    assert not reply["result"]["isError"], reply
    return [tool, arguments, reply["result"].get("structuredContent") or reply["result"]["content"]]


def megabytes(replica):
    status = Path(f"/proc/{replica.process.pid}/status").read_text()
    return int(re.search(r"VmRSS:\s+(\d+)", status)[1]) / 1024


def _listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
