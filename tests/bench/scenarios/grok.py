"""Grok."""

import asyncio
import contextlib
import itertools
import random
import statistics
from functools import partial

from tests.bench.harness import ROUND_TRIP, Case
from tests.bench.load import hammer, tool_post
from tests.standins.corpus import prose
from tests.standins.xai import FakeXai, grok_table, response_of
from tests.support.client import LEGACY, mcp_request
from tests.support.replicas import eventually

GROK_SECONDS = 0.3
TENANTS, RUNS_EACH = 25, 4
GROK = ["read", "grok"]

numbers = itertools.count()


def stand_in(world):
    """A Grok that cites new posts: as many, and as long, as the question's first two numbers."""

    def answer(body):
        count, length = map(int, body["input"].split()[:2])
        urls = [world.x.add(prose(random.Random(), length)).url for _ in range(count)]
        return response_of(prose(random.Random(), 200 + 100 * count), urls)

    xai = FakeXai(world)
    xai.answer = answer
    world.tenant("acme", grok=grok_table(monthly_usd=10_000))
    return xai


def question(count, length=100, padding=0):
    return {"query": f"{count} {length} {next(numbers)} {'x' * padding}"}


async def prepare(world):
    stand_in(world)
    sizes = {"smallest": partial(question, 1), "largest": partial(question, 60, 600, 7900)}
    return [
        Case(label, tool, new(), cached=False, cold=new)
        for tool in ("grok_x_search", "grok_web_search")
        for label, new in sizes.items()
    ]


async def run(bench):
    async with bench.world() as world:
        xai, key = stand_in(world), world.key(scopes=GROK)
        for number in range(TENANTS):
            world.tenant(f"t{number}", grok=grok_table())
        keys = [world.key(f"t{number}", scopes=GROK) for number in range(TENANTS)]
        gateway = await bench.gateway(world)
        await _added_time(bench, world.x, gateway.client(key))
        await _reads_beside_runs(bench, world, xai, gateway, key, keys)


async def _added_time(bench, x, client):
    async def ask(count, length):
        result = await client.call("grok_x_search", **question(count, length))
        assert [citation["check"] for citation in result["citations"]] == ["ok"] * count

    await ask(1, 100)
    x.delay = {"xai": GROK_SECONDS, "syndication": ROUND_TRIP, "fxtwitter": ROUND_TRIP}
    # A long post's own read is two round trips, since the first source gives only its opening.
    for count, kind, length, goal in [
        (1, "short", 100, 1.3),
        (20, "short", 100, 1.3),
        (60, "short", 100, 1.5),
        (20, "long", 600, 2.6),
    ]:
        trips = (await bench.seconds_for(partial(ask, count, length)) - GROK_SECONDS) / ROUND_TRIP
        what = f"Added to Grok's time, citing {count} {kind}"
        bench.row(what, f"{trips:.2f} round trips", f"at most {goal}", trips <= goal)
    x.delay = {}


async def _reads_beside_runs(bench, world, xai, gateway, key, keys):
    reads = [tool_post("get_tweet", {"tweet": world.x.add().id}, LEGACY, key) for _ in range(50)]
    await hammer(gateway.url, reads, 1)
    other = await world.spawn()

    async def wait_on_a_stream(replica, key, arguments):
        call = {"name": "grok_x_search", "arguments": arguments, "_meta": {"progressToken": 1}}
        body, headers = mcp_request("tools/call", call)
        headers["Accept"] = "application/json, text/event-stream"
        reply = await replica.client(key).send("POST", "/mcp", headers, json=body)
        assert b'"state":"done"' in reply.body, reply.body[-500:]

    @contextlib.asynccontextmanager
    async def waiting_for_runs_on(runner):
        runs = [(key, question(0)) for key in keys for _ in range(RUNS_EACH)]
        xai.asked.clear()
        xai.may_finish.clear()
        calls = [asyncio.create_task(wait_on_a_stream(runner, *run)) for run in runs]
        await eventually(lambda: len(xai.asked) == len(runs))
        if runner is not gateway:
            calls += [asyncio.create_task(wait_on_a_stream(gateway, *run)) for run in runs]
        await asyncio.sleep(0.5)
        yield
        assert not any(call.done() for call in calls)
        xai.may_finish.set()
        await asyncio.gather(*calls)

    for where, runner in [("this", gateway), ("another", other)]:
        pairs = []
        for _ in range(bench.repeats):
            idle = await hammer(gateway.url, reads, bench.seconds)
            async with waiting_for_runs_on(runner):
                busy = await hammer(gateway.url, reads, bench.seconds)
            pairs.append((busy.per_second / idle.per_second, busy))
        kept, busy = statistics.median_low(pairs)
        what = f"Cached reads while {TENANTS * RUNS_EACH} calls wait for runs on {where} replica"
        bench.row(what, f"{kept:.0%} of their rate ({busy})", "at least 90%", kept >= 0.9)
