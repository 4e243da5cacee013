"""Where a drill starts: a new stack, warmed up, and a tenant whose calls are measured."""

import asyncio
import contextlib
import tempfile
from functools import partial
from pathlib import Path

from tests.deploy.stack import running_stack
from tests.drills.load import RATE, Reader, steady
from tests.standins import research
from tests.standins.xai import FakeXai, grok_table
from tests.support.world import World


class Scene:
    def __init__(self, world):
        self.world = world
        self.x = world.x
        self.reader = Reader(world.x)
        self.research = research.Scene(world)
        self.xai = FakeXai(world)
        world.tenant("acme", grok=grok_table(monthly_usd=1000))
        self.key = world.key("acme", scopes=["read", "grok"])

    @contextlib.asynccontextmanager
    async def running(self, **settings):
        async with running_stack(self.world, **settings) as self.stack:
            self.client = self.stack.client(self.key)
            async with self.load():
                await asyncio.sleep(0.5)
            yield self.stack

    def load(self, rate=RATE):
        return steady(partial(self.reader.read, self.client), rate)


@contextlib.asynccontextmanager
async def new_scene():
    with tempfile.TemporaryDirectory(prefix="xgate-drill-") as folder:
        async with World(Path(folder), None) as world:
            yield Scene(world)
