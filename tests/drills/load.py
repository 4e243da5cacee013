"""Calls at a fixed rate, sent whether or not earlier ones have been answered."""

import asyncio
import contextlib
import itertools
import time
from collections import Counter
from dataclasses import dataclass

import aiohttp

from tests.standins.x import FakePost
from tests.support.client import ToolError

RATE = 100  # calls a second
GIVE_UP = 60  # seconds, as MCP clients do
POPULAR = 20
FIRST_ID = 1_900_000_000_000_000_000


@dataclass(frozen=True, slots=True)
class Call:
    started: float  # when it was due, so that a stall here counts against the result too
    ended: float
    outcome: str  # ok, wrong, an error's code, or `no reply`


class Calls(list):
    @property
    def failed(self):
        return Calls(call for call in self if call.outcome != "ok")

    @property
    def outcomes(self):
        return Counter(call.outcome for call in self)

    def seconds(self, quantile=1.0):
        ordered = sorted(call.ended - call.started for call in self)
        return ordered[round(quantile * (len(ordered) - 1))]


class Reader:
    """Reads posts and checks their text. One read in six is of a post that nobody has read."""

    def __init__(self, x):
        x.invent = lambda post_id: FakePost(id=post_id, text=f"Post number {post_id}")
        self._turns = itertools.count()

    def new_id(self):
        return str(FIRST_ID + POPULAR + next(self._turns))

    async def read(self, client):
        turn = next(self._turns)
        post_id = self.new_id() if turn % 6 == 0 else str(FIRST_ID + turn % POPULAR)
        post = await client.call("get_tweet", tweet=post_id)
        return post["text"] == f"Post number {post_id}"


@contextlib.asynccontextmanager
async def steady(ask, rate=RATE):
    """Runs `ask`, which says whether its answer was right, `rate` times a second.

    Yields the Calls, which are complete once the block has ended.
    """
    calls = Calls()

    async def one(due):
        try:
            async with asyncio.timeout(GIVE_UP):
                outcome = "ok" if await ask() else "wrong"
        except ToolError as error:
            outcome = error.code
        except (aiohttp.ClientError, TimeoutError, ValueError):  # the proxy's 502 is not JSON
            outcome = "no reply"
        calls.append(Call(due, time.monotonic(), outcome))

    async def pace(group):
        for due in itertools.count(time.monotonic(), 1 / rate):
            await asyncio.sleep(due - time.monotonic())
            group.create_task(one(due))

    async with asyncio.TaskGroup() as group:
        pacing = group.create_task(pace(group))
        yield calls
        pacing.cancel()
