"""Ten minutes of mixed calls, in which memory, sockets and Redis keys must level off."""

import asyncio
import itertools
from statistics import median

from tests.drills.load import steady
from tests.drills.report import Row

SECONDS = 600
SAMPLES = 100
# What each measure may grow by between half time and the end: a part, and a number.
SLACK = {
    "MB of memory": (0.02, 0),
    "open files and sockets": (0, 10),
    "state keys": (0, 5),
    "cache keys": (0.1, 0),
}


async def sample(stack):
    return {
        "MB of memory": await stack.metric("process_resident_memory_bytes") / 1e6,
        "open files and sockets": await stack.metric("process_open_fds"),
        "state keys": stack.state.client.dbsize(),
        "cache keys": stack.cache.client.dbsize(),
    }


def other_calls(scene):
    """A function that makes the next of several kinds of call, and says whether it went right."""
    turns = itertools.count()
    thread = scene.research.thread(3, "drill")

    async def something_else():
        turn, client = next(turns), scene.client
        match turn % 8:
            case 0:
                return "get_tweet" in await client.tools()
            case 1:
                found = await client.call("search_tweets", query=f"drill -unheard{turn}")
                return found["count"] == len(thread)
            case 2:
                batch = [scene.reader.new_id() for _ in range(5)]
                return (await client.call("get_tweets", tweets=batch))["succeeded"] == 5
            case 3:
                once = {"Connection": "close"}
                arguments = {"tweet": scene.reader.new_id()}
                reply = await client.send("POST", "/api/v1/get_tweet", once, json=arguments)
                return reply.status == 200
            case 4:
                read = await client.call("get_thread", tweet=thread[0].id)
                return len(read["tweets"]) == len(thread)
            case 5:
                polled = await client.call("watch_tweets", name="soak", query="drill")
                return polled["complete"]
            case 6:
                answer = await client.call(
                    "grok_x_search", query=f"Question {turn % 80}", fresh=True
                )
                return answer["state"] == "done"
            case _:
                stranger = scene.stack.client(f"unknown-{turn}")
                return await stranger.outcome("get_tweet", tweet="20") == "unauthorized"

    return something_else


async def drill(scene, seconds=SECONDS):
    # New posts never stop coming, so the caches are made small enough to fill in the first minutes.
    async with scene.running(cache_max_entries=300) as stack:
        stack.cache.client.config_set("maxmemory", "4mb")
        samples = []
        async with scene.load() as calls, steady(other_calls(scene), 25) as others:
            for _ in range(SAMPLES):
                await asyncio.sleep(seconds / SAMPLES)
                samples.append(await sample(stack))
        lasting = [
            name for name in stack.cache.client.scan_iter() if stack.cache.client.ttl(name) == -1
        ]
    calls += others

    tenth = len(samples) // 10
    promises, seen = {"no call fails": not calls.failed, "every cache key expires": not lasting}, []
    for name, (part, number) in SLACK.items():
        values = [taken[name] for taken in samples]
        before, after = median(values[4 * tenth : 5 * tenth]), median(values[-tenth:])
        promises[f"{name} level off"] = after <= before * (1 + part) + number
        seen.append(f"{before:,.0f} → {after:,.0f} {name}")
    yield Row(f"Soak, {seconds} s", calls, promises, f"half time → end: {', '.join(seen)}")
