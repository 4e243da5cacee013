"""A replica's memory."""

import asyncio
import itertools

from tests.bench.harness import megabytes
from tests.bench.scenarios.posts import new_ids
from tests.standins.corpus import mixed_post

READERS = 4
NOISE = 1.05


async def run(bench):
    async with bench.world() as world:
        key, ids = world.key(), new_ids()
        world.x.invent = mixed_post
        gateway = await bench.gateway(world)

        async def read(count):
            for _ in range(count // 25 // READERS):
                tweets = list(itertools.islice(ids, 25))
                batch = (await gateway.client(key).rest("get_tweets", tweets=tweets)).json()
                assert batch["succeeded"] == 25

        async def after(count):
            await asyncio.gather(*(read(count) for _ in range(READERS)))
            return megabytes(gateway)

        most = 20_000 if bench.quick else 100_000
        early, late = await after(10_000), await after(most - 10_000)
        bench.row(
            f"After 10,000 and {most:,} distinct posts",
            f"{early:.0f} MB and {late:.0f} MB",
            "flat, and under 200 MB",
            late < min(200, early * NOISE),
        )
