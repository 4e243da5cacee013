"""`xgate stdio`, line by line. Its first call goes through the SDK, and later ones past it."""

import asyncio
import json
import signal

import pytest

from tests.support.client import LEGACY, MODERN, mcp_request
from tests.support.replicas import XGATE


class Session:
    def __init__(self, process, revision):
        self.process = process
        self.revision = revision

    def send(self, method, params, id=None):
        body, _ = mcp_request(method, params, self.revision)
        body = {name: value for name, value in (body | {"id": id}).items() if value is not None}
        self.process.stdin.write(json.dumps(body).encode() + b"\r\n")

    def ask_for(self, tweet, id):
        self.send("tools/call", {"name": "get_tweet", "arguments": {"tweet": tweet}}, id)

    async def reply(self):
        return json.loads(await asyncio.wait_for(self.process.stdout.readline(), 60))


@pytest.fixture(params=[LEGACY, MODERN])
async def session(request, world):
    process = await asyncio.create_subprocess_exec(
        *(*XGATE, "stdio"),
        env=await world.environment(key=world.key()),
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.PIPE,
    )
    session = Session(process, request.param)
    if request.param == LEGACY:
        hello = {"protocolVersion": LEGACY, "capabilities": {}}
        session.send("initialize", hello | {"clientInfo": {"name": "test", "version": "1"}}, 0)
        await session.reply()
        session.send("notifications/initialized", {})
    yield session
    if process.returncode is None:
        process.kill()
    await process.wait()


async def test_both_lanes_reply_alike_and_a_cancelled_call_gets_no_reply(session, x):
    post = x.add('A "post" 🙂\n')
    replies = []
    for _ in range(2):
        session.ask_for(post.id, "same")
        replies.append(await session.reply())
    assert replies[0] == replies[1]
    assert replies[0]["result"]["structuredContent"]["text"] == post.text

    x.faults = {"syndication": "hang", "fxtwitter": "hang"}
    session.ask_for(x.add().id, "given up")
    session.send("notifications/cancelled", {"requestId": "given up"})
    session.ask_for(post.id, "last")
    session.process.stdin.close()
    assert (await session.reply())["id"] == "last"
    assert await session.process.stdout.read() == b""
    assert await session.process.wait() == 0


async def test_an_interrupt_ends_it_while_its_input_is_open(session, x):
    session.ask_for(x.add().id, 1)
    await session.reply()
    session.process.send_signal(signal.SIGINT)
    assert await asyncio.wait_for(session.process.wait(), 30) == 0


async def test_piped_requests_are_answered_before_it_exits(session, x):
    session.ask_for(x.add("Piped").id, 1)
    session.send("tools/list", {}, 2)
    session.process.stdin.close()
    replies = [await session.reply(), await session.reply()]
    assert sorted(reply["id"] for reply in replies if "result" in reply) == [1, 2]
    assert await asyncio.wait_for(session.process.wait(), 30) == 0
