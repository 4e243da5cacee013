"""Every tool through every interface."""

import importlib
import json
import pkgutil
from dataclasses import dataclass
from functools import partial
from typing import get_args

from tests.bench import scenarios
from tests.bench.harness import Bench, answer_of
from tests.bench.load import Post, tool_post
from tests.bench.pipes import Pipes, piped_gateway, piped_peer
from tests.support.client import LEGACY, MODERN, Client
from tests.support.world import World
from xgate.config.tenants import Scope

CACHED = ("Cached", LEGACY, MODERN, "REST", "stdio", "`xgate call`")
COLD = ("Not cached", LEGACY, MODERN, "Bare SDK", "REST", "stdio", "`xgate call`")
OVER_HTTP, OVER_STDIO = 2, 0.9  # goals, as multiples of the bare SDK


async def run(bench):
    rows = {CACHED: [], COLD: []}
    for module in pkgutil.iter_modules(scenarios.__path__):
        scenario = importlib.import_module(f"{scenarios.__name__}.{module.name}")
        if hasattr(scenario, "prepare"):
            await _time_tools_of(scenario, bench, rows)
    for heading, table in rows.items():
        for cells in table:
            bench.table_row(heading, cells)


async def _time_tools_of(scenario, bench, rows):
    async with bench.world() as world:
        key = world.key(scopes=list(get_args(Scope)))
        cases = await scenario.prepare(world)
        client = (await bench.gateway(world)).client(key)
        answers = [await answer_of(client, case.tool, case.arguments) for case in cases]
        async with (
            bench.peer(answers) as peer,
            piped_gateway(await world.environment(key=key)) as our_pipes,
            piped_peer(answers) as peer_pipes,
        ):
            doors = Doors(bench, world, key, client, peer, our_pipes, peer_pipes)
            for case in cases:
                what = f"`{case.tool}`, {case.label}"
                if case.cached:
                    rows[CACHED].append([what, *await doors.cached(what, case)])
                if case.cold or not case.cached:
                    rows[COLD].append([what, *await doors.cold(case)])


@dataclass
class Doors:
    """The ways in to one gateway, and to the bare SDK giving the same results."""

    bench: Bench
    world: World
    key: str
    client: Client
    peer: str
    our_pipes: Pipes
    peer_pipes: Pipes

    async def cached(self, what, case):
        """Over HTTP, calls a second from 32 connections. Otherwise, one call at a time."""
        bench, url, cells = self.bench, self.client.url, []
        for revision in (LEGACY, MODERN):
            posts = [tool_post(case.tool, case.arguments, revision, self.key)]
            ours, theirs = await bench.speeds(
                (url, posts), (self.peer, posts), seconds=1
            )  # many rows
            ratio = ours.per_second / theirs.per_second
            text = f"{ratio:.1f}× ({ours.per_second:,.0f}/s)"
            cells.append(bench.judged(what, text, ratio >= OVER_HTTP))

        rest = Post(f"/api/v1/{case.tool}", self.client.headers, case.arguments, "{")
        (speed,) = await bench.speeds((url, [rest]), seconds=1, repeats=1)

        ours, theirs = [
            await bench.seconds_for(partial(pipes.call, case.tool, case.arguments), 200)
            for pipes in (self.our_pipes, self.peer_pipes)
        ]
        text = f"{theirs / ours:.1f}× ({ours * 1000:.2f} ms)"
        stdio = bench.judged(what, text, theirs / ours >= OVER_STDIO)
        shell = await self._shell(case.tool, case.arguments)
        return [*cells, f"{speed.per_second:,.0f}/s", stdio, shell]

    async def cold(self, case):
        """One call's time, with the stand-ins answering at once: what the gateway adds."""
        fresh = case.cold or (lambda: case.arguments)

        async def mcp(client, revision, arguments):
            call = {"name": case.tool, "arguments": arguments}
            reply = await client.rpc("tools/call", call, revision)
            assert b'"isError":false' in reply.body, reply.body[:500]

        async def rest(arguments):
            assert (await self.client.rest(case.tool, **arguments)).status == 200

        async def timed(call):
            inputs = [fresh() for _ in range(5)]
            seconds = await self.bench.seconds_for(lambda: call(inputs.pop()))
            return f"{seconds * 1000:.1f} ms"

        peer = Client(self.world.session, self.peer)
        return [
            await timed(partial(mcp, self.client, LEGACY)),
            await timed(partial(mcp, self.client, MODERN)),
            await timed(lambda _: mcp(peer, LEGACY, case.arguments)),
            await timed(rest),
            await timed(partial(self.our_pipes.call, case.tool)),
            await self._shell(case.tool, fresh()),
        ]

    async def _shell(self, tool, arguments):
        pairs = [f"{n}={v if isinstance(v, str) else json.dumps(v)}" for n, v in arguments.items()]

        async def call():
            finished = await self.world.run("call", tool, *pairs, key=self.key)
            assert finished.code == 0, finished

        return f"{await self.bench.seconds_for(call, 1):.2f} s"
