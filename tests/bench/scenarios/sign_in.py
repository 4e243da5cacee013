"""An OAuth token beside a key."""

from tests.bench.load import tool_post
from tests.sign_in.flow import PUBLIC, registered
from tests.support.client import LEGACY, MODERN
from tests.support.redis_server import free_port

CALLS_IN_TURN = 1000


async def run(bench):
    async with bench.world() as world:
        key, call = world.key(), {"tweet": world.x.add("gm").id}
        gateway = await bench.gateway(world, port=free_port(), public_url=PUBLIC)
        token = (await (await registered(gateway)).sign_in(key))["access_token"]

        async def trips_a_call(bearer):
            # One at a time, since calls that arrive together share a trip and would hide one.
            client = gateway.client(bearer)
            await client.call("get_tweet", **call)
            before = await gateway.metric("xgate_store_trips_total")
            for _ in range(CALLS_IN_TURN):
                await client.call("get_tweet", **call)
            return (await gateway.metric("xgate_store_trips_total") - before) / CALLS_IN_TURN

        with_token, with_key = await trips_a_call(token), await trips_a_call(key)
        bench.row(
            "Redis trips for a cached read",
            f"{with_token:.2f} (with a key {with_key:.2f})",
            "no extra trip",
            with_token <= with_key + 0.02,  # usage is flushed in the background of both
        )

        for revision in (LEGACY, MODERN):
            loads = [[tool_post("get_tweet", call, revision, bearer)] for bearer in (token, key)]
            # Many short turns, since the gap looked for is smaller than one run's noise.
            ours, theirs = await bench.speeds(
                *((gateway.url, posts) for posts in loads), seconds=1, repeats=bench.repeats * 3
            )
            share = ours.per_second / theirs.per_second
            bench.row(
                f"Cached `get_tweet` with a token, {revision}",
                f"{share:.0%} ({ours}; with a key {theirs})",
                "90% of a key's",
                share >= 0.9,
            )
