"""Replicas are replaced, and one is killed."""

import asyncio
import time

from tests.drills.report import Row
from tests.support.replicas import eventually


async def drill(scene):
    async with scene.running() as stack:
        scene.x.delay["syndication"] = 0.4  # so that there are always calls in flight
        first = set(stack.replicas)

        async with scene.load() as calls:
            scene.xai.may_finish.clear()
            grok = asyncio.create_task(scene.client.outcome("grok_x_search", query="Still there?"))
            await eventually(lambda: scene.xai.asked)
            replacing = asyncio.create_task(stack.replace_replicas())
            # One old replica has exited by then, so the other has been told to as well.
            await eventually(lambda: first - set(stack.replicas), 60)
            await asyncio.sleep(0.5)
            scene.xai.may_finish.set()
            codes = [*await replacing, *await stack.replace_replicas()]
            await asyncio.sleep(1)
        promises = {
            "no call fails": not calls.failed,
            "a Grok run is finished": await grok == "ok",
            "replicas exit 0": not any(codes),
        }
        seen = f"{len(codes)} replicas replaced, one of them during a Grok run"
        yield Row("Rolling restart", calls, promises, seen)

        async with scene.load() as calls:
            await asyncio.sleep(1.5)
            killed = time.monotonic()
            # It stays in DNS, which is worse than what Docker does.
            await next(iter(stack.replicas.values())).kill()
            dead = time.monotonic()
            await asyncio.sleep(3)
        in_flight = [call for call in calls if call.started <= dead and call.ended >= killed]
        promises = {"only calls in flight fail": set(calls.failed) <= set(in_flight)}
        seen = f"{len(in_flight)} calls were in flight on the two replicas"
        yield Row("One replica killed", calls, promises, seen)
