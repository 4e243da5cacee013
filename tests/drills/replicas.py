"""Replicas are replaced, and one is killed."""

import asyncio
import time

from tests.drills.report import Row


async def drill(scene):
    async with scene.running() as stack:
        scene.x.delay["syndication"] = 0.4  # so that there are always calls in flight

        async with scene.load() as calls:
            codes = [*await stack.replace_replicas(), *await stack.replace_replicas()]
            await asyncio.sleep(1)
        promises = {"no call fails": not calls.failed, "replicas exit 0": not any(codes)}
        yield Row("Rolling restart", calls, promises, f"{len(codes)} replicas replaced")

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
