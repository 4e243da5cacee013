"""One tenant misbehaves while another's calls are measured."""

import asyncio
import contextlib
import time
from functools import partial
from urllib.parse import urlsplit

from tests.drills.load import steady
from tests.drills.report import Row, milliseconds

SECONDS = 6
QUIET_RATE = 50
LIMIT = 15  # calls a second, and the burst
SLOW_CONNECTIONS = 300


@contextlib.asynccontextmanager
async def slow_connections(urls, key):
    """Holds requests that trickle in and never end: half in their headers, half in their body."""
    start = f"POST /mcp HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {key}\r\n"
    endings = ("X-Slow: ", "Content-Type: application/json\r\nContent-Length: 1000\r\n\r\n")
    writers = []
    for number in range(SLOW_CONNECTIONS):
        address = urlsplit(urls[number % len(urls)])
        _, writer = await asyncio.open_connection(address.hostname, address.port)
        writer.write((start + endings[number // len(urls) % 2]).encode())
        writers.append(writer)

    async def trickle():
        while True:
            for writer in writers:
                writer.write(b"1")
                await asyncio.sleep(0.01)

    trickling = asyncio.create_task(trickle())
    yield
    trickling.cancel()
    for writer in writers:
        writer.close()


async def drill(scene):
    noisy_key = scene.world.key("noisy")
    scene.world.tenant("noisy", rate=f"{LIMIT}/second", burst=LIMIT)

    async def measured():
        async with scene.load(QUIET_RATE) as calls:
            await asyncio.sleep(SECONDS)
        return calls

    async with scene.running() as stack:
        quiet = await measured()
        yield Row("No neighbour", quiet, {"no call fails": not quiet.failed})
        beside = f"quiet p99 {milliseconds(quiet.seconds(0.99))}"

        began = time.monotonic()
        async with steady(partial(scene.reader.read, stack.client(noisy_key)), 10 * LIMIT) as noise:
            calls = await measured()
        admitted = noise.outcomes["ok"]
        promises = {
            "no call fails": not calls.failed,
            "the limit holds across replicas": admitted <= LIMIT * (time.monotonic() - began + 1),
            "the rest are told so": set(noise.outcomes) == {"ok", "rate_limited"},
        }
        seen = f"{beside}; {admitted} of its {len(noise)} calls admitted"
        yield Row("Neighbour at ten times its limit", calls, promises, seen)

        # Not every balancer holds a request until it is whole, so try the replicas directly too.
        replicas = [replica.url for replica in stack.replicas.values()]
        for where, urls in (("the proxy", [stack.url]), ("the replicas", replicas)):
            async with slow_connections(urls, noisy_key):
                calls = await measured()
            name = f"Neighbour holding {SLOW_CONNECTIONS} slow connections to {where}"
            yield Row(name, calls, {"no call fails": not calls.failed}, beside)
