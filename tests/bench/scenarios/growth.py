"""Growth."""

import asyncio
import random
import time

from tests.bench.harness import megabytes
from tests.bench.load import hammer, tool_post
from tests.standins.corpus import prose
from tests.support.client import LEGACY
from xgate.config.tenants import digest_of


def write_tenants(world, tenants, keys_each):
    """Writes the tenants file, and returns all its keys in a random order."""
    lines, keys = [], []
    for tenant in range(tenants):
        lines += [f"[tenants.t{tenant}]", 'rate = "100000/second"']
        for name in range(keys_each):
            keys.append(f"key-{tenant}-{name}")
            lines += [f"[tenants.t{tenant}.keys.k{name}]", 'scopes = ["read"]']
            lines += [f'sha256 = "{digest_of(keys[-1].encode())}"']
    world.settings["tenants_file"] = world.tenants_file
    world.tenants_file.write_text("\n".join(lines))
    return random.sample(keys, len(keys))


async def run(bench):
    async with bench.world() as world:

        async def row(what, gateway, keys, post, connections=32):
            posts = [tool_post("get_tweet", {"tweet": post.id}, LEGACY, key) for key in keys]
            await hammer(gateway.url, posts, 1, connections)
            before = redis_seconds(world)
            speed = await hammer(gateway.url, posts, bench.seconds, connections)
            in_redis = (redis_seconds(world) - before) / speed.calls
            bench.table_row(
                ("Cached `get_tweet`", "Time a call", "Redis CPU a call", "Memory"),
                (
                    what,
                    f"{1e6 / speed.per_second:.0f} µs",
                    f"{in_redis * 1e6:.1f} µs",
                    f"{megabytes(gateway):.0f} MB",
                ),
            )

        usual, tenfold = (world.x.add(prose(random.Random(), size)) for size in (200, 2000))
        for tenants, keys_each in [(1, 1), (10, 1), (1000, 1), (1000, 10)]:
            keys = write_tenants(world, tenants, keys_each)
            gateway = await bench.gateway(world)
            await row(f"Tenants: {tenants:,}; keys: {len(keys):,}", gateway, keys, usual)
            if tenants == 10:
                await row("The same, from 1,000 connections", gateway, keys, usual, 1000)
                await row("The same, with ten times the text", gateway, keys, tenfold)
            if keys_each == 1:
                await gateway.kill()

        slowest = await slowest_call_during_reload(world, gateway, keys[0], usual) * 1000
        what = "The slowest call while 10,000 keys reload"
        bench.row(what, f"{slowest:.0f} ms", "at most 50 ms", slowest <= 50)


async def slowest_call_during_reload(world, gateway, key, post):
    with world.tenants_file.open("a") as file:
        file.write(f'\n[tenants.t0.keys.new]\nsha256 = "{digest_of(b"new")}"\n')
    took = []

    async def status_for(caller):
        started = time.perf_counter()
        reply = await gateway.client(caller).rest("get_tweet", tweet=post.id)
        took.append(time.perf_counter() - started)
        return reply.status

    async with asyncio.timeout(30):
        while await status_for("new") != 200:
            assert await status_for(key) == 200
    return max(took)


def redis_seconds(world):
    used = world.redis.info("cpu")
    return used["used_cpu_sys"] + used["used_cpu_user"]
