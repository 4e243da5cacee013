"""Reading posts."""

import itertools
import random

from tests.bench.harness import ROUND_TRIP, Case
from tests.standins.corpus import prose


def new_ids():
    """Different on every run, so that nothing can be tuned to these posts."""
    return map(str, itertools.count(random.randrange(19 * 10**17, 21 * 10**17)))


async def prepare(world):
    def short():
        return world.x.add("gm").id

    def long(characters):
        return world.x.add(prose(random.Random(), characters)).id

    def batch():
        return {"tweets": [long(600) for _ in range(25)]}

    return [
        Case("smallest", "get_tweet", {"tweet": short()}, cold=lambda: {"tweet": short()}),
        Case("largest", "get_tweet", {"tweet": long(40_000)}, cold=lambda: {"tweet": long(40_000)}),
        Case("smallest", "get_tweets", {"tweets": [short()]}, cold=lambda: {"tweets": [short()]}),
        Case("largest", "get_tweets", batch(), cold=batch),
    ]


async def run(bench):
    async with bench.world() as world:
        x, key = world.x, world.key()
        client = (await bench.gateway(world)).client(key)

        async def cold_batch():
            batch = await client.call("get_tweets", tweets=[x.add().id for _ in range(25)])
            assert batch["succeeded"] == 25

        x.delay = {"syndication": ROUND_TRIP, "fxtwitter": ROUND_TRIP}
        await bench.round_trips(
            "Cold post", lambda: client.call("get_tweet", tweet=x.add().id), 1.3
        )
        await bench.round_trips("Cold batch of 25", cold_batch, 1.3)

        x.faults["syndication"] = "hang"
        took = await bench.seconds_for(lambda: client.call("get_tweet", tweet=x.add().id), 1)
        bench.row("A post, with the first source hung", f"{took:.2f} s", "at most 2 s", took <= 2)
