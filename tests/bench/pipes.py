"""A bare MCP client on a server's stdin and stdout, so that the server is what gets timed."""

import asyncio
import contextlib
import json
import tempfile

from tests.bench.harness import PEER
from tests.bench.load import ON_SERVER_CORE
from tests.support.client import LEGACY
from tests.support.replicas import XGATE

HELLO = {
    "protocolVersion": LEGACY,
    "capabilities": {},
    "clientInfo": {"name": "bench", "version": "1"},
}


class Pipes:
    def __init__(self, process):
        self._process = process

    def send(self, **message):
        self._process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")

    async def ask(self, method, params):
        self.send(id=1, method=method, params=params)
        return await self._process.stdout.readline()

    async def call(self, tool, arguments):
        reply = await self.ask("tools/call", {"name": tool, "arguments": arguments})
        assert b'"isError":false' in reply, reply[:500]


@contextlib.asynccontextmanager
async def piped(command, environment=None):
    process = await asyncio.create_subprocess_exec(
        *(*ON_SERVER_CORE, *command),
        env=environment,
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.DEVNULL,
        limit=2**24,
    )
    try:
        pipes = Pipes(process)
        assert b"serverInfo" in await pipes.ask("initialize", HELLO)
        pipes.send(method="notifications/initialized")
        yield pipes
    finally:
        process.kill()
        await process.wait()


def piped_gateway(environment):
    return piped([*XGATE, "stdio"], environment)


@contextlib.asynccontextmanager
async def piped_peer(answers):
    with tempfile.NamedTemporaryFile("w") as file:
        json.dump({"answers": answers, "listing": None}, file)
        file.flush()
        async with piped([*PEER, file.name, "stdio"]) as pipes:
            yield pipes
