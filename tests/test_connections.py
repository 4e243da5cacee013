"""Silent connections are closed, and working ones are not."""

import asyncio
import contextlib
import json

import pytest

from tests.support.replicas import eventually
from xgate.transports import listener

PROBE = b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n"
HEAD = b"POST /api/v1/get_tweet HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n"
PERIOD = 0.2


@pytest.fixture
async def send(world, monkeypatch):
    """Sends bytes on a new connection, and gives all that comes back before it is closed."""
    monkeypatch.setattr(listener, "KEEP_ALIVE", PERIOD)
    port = int((await world.start()).url.rpartition(":")[2])

    async def send(request):
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        with contextlib.closing(writer):
            writer.write(request)
            return await asyncio.wait_for(reader.read(), 10)

    return send


@pytest.mark.parametrize("sent", [b"", PROBE[:-4], HEAD % 50 + b"{"])
async def test_a_request_that_never_arrives_does_not_hold_its_connection(send, sent):
    assert await send(sent) == b""


async def test_pipelined_requests_are_answered_before_an_idle_connection_closes(send):
    assert (await send(PROBE * 3)).count(b"200 OK") == 3


async def test_a_slow_answer_keeps_its_connection(send, x):
    x.gate["syndication"] = asyncio.Event()
    body = json.dumps({"tweet": x.add("Worth the wait").id}).encode()
    reply = asyncio.create_task(send(HEAD % len(body) + body))
    await eventually(lambda: x.requests["syndication"])
    await send(PROBE)  # it ends only after two periods
    x.gate["syndication"].set()
    assert b"Worth the wait" in await reply
