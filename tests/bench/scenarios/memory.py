"""A replica's memory."""

import asyncio
import itertools

from tests.bench.harness import megabytes
from tests.bench.scenarios.posts import new_ids
from tests.bench.scenarios.research import Inputs
from tests.standins.corpus import mixed_post

READERS = 4
NOISE = 1.05
MOST = 200


async def run(bench):
    async with bench.world() as world:
        key, ids, new = world.key(), new_ids(), Inputs(world)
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
            f"flat, and under {MOST} MB",
            late < min(MOST, early * NOISE),
        )

        for _ in range(30 if bench.quick else 200):  # enough of each to fill its cache
            world.x.posts.clear()
            for tool, arguments in [
                ("search_tweets", new.search(30, 1500)),
                ("get_thread", new.thread(30, 1500)),
                ("get_user", new.user(160)),
                ("get_media", new.picture(150_000)),
            ]:
                assert (await gateway.client(key).rest(tool, **arguments)).status == 200
        full = megabytes(gateway)
        what = "Then with the caches of lists, threads and pictures full"
        bench.row(what, f"{full:.0f} MB", f"under {MOST} MB", full < MOST)
