"""Requests other than a read from memory."""

from tests.bench.harness import answer_of
from tests.bench.load import mcp_post, tool_post
from tests.bench.pipes import HELLO
from tests.bench.scenarios.posts import new_ids
from tests.standins.corpus import mixed_post
from tests.support.client import LEGACY, MODERN

SERVED_BY_THE_SDK = 0.9


async def run(bench):
    async with bench.world() as world:
        key, spent, ids = world.key(), world.key("spent"), new_ids()
        world.tenant("spent", rate="1/day")
        world.x.invent = mixed_post
        # With room for one post in memory, reading many in turn misses it every time.
        gateway = await bench.gateway(world, cache_max_entries=1)
        client = gateway.client(key)

        calls = [{"tweet": next(ids)} for _ in range(200)]
        what = "`get_tweet` from Redis, not memory"
        await bench.against_sdk(what, gateway, key, "get_tweet", calls, {LEGACY: 2, MODERN: 2})

        answers = [await answer_of(gateway.client(spent), "get_tweet", calls[0])]
        async with bench.peer(answers, listing=list((await client.tools()).values())) as peer:

            async def row(what, ours, theirs=None, status=200):
                (our_speed,) = await bench.speeds((gateway.url, [ours]), repeats=1, status=status)
                (their_speed,) = await bench.speeds((peer, [theirs or ours]), repeats=1)
                bench.ratio_row(what, our_speed, their_speed, SERVED_BY_THE_SDK)

            await row("`initialize`", mcp_post("initialize", HELLO, LEGACY, key, "serverInfo"))
            await row("`server/discover`", mcp_post("server/discover", {}, MODERN, key, "Versions"))
            for revision in (LEGACY, MODERN):
                listing = mcp_post("tools/list", {}, revision, key, "get_tweets")
                await row(f"`tools/list`, {revision}", listing)

            # The bare SDK has no keys or limits, so its refusal of a bad argument stands for all.
            theirs = tool_post("get_tweet", {"tweet": []}, LEGACY, key, '"isError":true')
            for code, tool, arguments, caller, status in [
                ("invalid_argument", "get_tweet", {"tweet": []}, key, 200),
                ("rate_limited", "get_tweet", calls[0], spent, 200),
                ("unauthorized", "get_tweet", calls[0], "wrong", 401),
                ("unknown_tool", "no_such_tool", {}, key, 200),
            ]:
                ours = tool_post(tool, arguments, LEGACY, caller, code)
                await row(f"Refusal: `{code}`", ours, theirs, status)
