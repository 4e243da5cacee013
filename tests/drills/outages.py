"""Each Redis is stopped, frozen and filled, and Sentinel replaces a master."""

import asyncio
import contextlib
import shutil
import time
from pathlib import Path

from tests.deploy.backups import back_up, restore
from tests.deploy.programs import running, until
from tests.drills.keepsakes import Keepsakes
from tests.drills.report import Row
from tests.support.redis_server import PROGRAM, RedisServer, free_port
from tests.support.replicas import eventually

LONGEST_WAIT = 2
OUTAGE = 2.5


async def stores_up(stack, store, expected):
    """Whether that many replicas come to say that they reach the store."""

    async def agreed():
        await asyncio.sleep(0.05)
        return await stack.metric("xgate_store_up", store=store) == expected

    with contextlib.suppress(TimeoutError):
        return await eventually(agreed, 15)
    return False


async def outage(scene, name, store, begin, end):
    """`begin` and `end` may block. The time to heal is counted from when `end` returns."""
    async with scene.load() as calls:
        await asyncio.sleep(0.3)
        await asyncio.to_thread(begin)
        noticed, _ = await asyncio.gather(stores_up(scene.stack, store, 0), asyncio.sleep(OUTAGE))
        await asyncio.to_thread(end)
        back = time.monotonic()
        healed = await stores_up(scene.stack, store, 2)
        took = time.monotonic() - back
        await asyncio.sleep(0.5)
    promises = {
        "reads go on": not calls.failed,
        "none waits over 2 s": calls.seconds() <= LONGEST_WAIT,
        "the outage is noticed": noticed,
        "it heals alone": healed,
    }
    return Row(name, calls, promises, f"healed in {took:.1f} s")


def filling(server):
    """Functions that fill a Redis with other data, to a lowered limit, and empty it again."""

    def fill():
        server.client.setrange("ballast", 16 * 2**20, "x")
        server.client.config_set("maxmemory", "16mb")

    return fill, lambda: server.client.delete("ballast")


async def drill(scene):
    async with scene.running() as stack:
        for store, server in (("state", stack.state), ("cache", stack.cache)):
            name = f"{store.title()} Redis"
            yield await outage(
                scene, f"{name} stopped, restarted", store, server.stop, server.start
            )
            yield await outage(scene, f"{name} frozen", store, server.freeze, server.thaw)
        yield await outage(scene, "State Redis full", "state", *filling(stack.state))
        yield await full_cache(scene, stack.cache.client)


async def durability(scene):
    async with scene.running() as stack:
        state = stack.state

        keepsakes = await Keepsakes.of(scene)
        row = await outage(
            scene, "State Redis killed, restarted", "state", state.process.kill, state.start
        )
        await stack.replace_replicas()  # so that nothing can come from a replica's memory
        yield await keepsakes.checked(row)

        keepsakes = await Keepsakes.of(scene)
        backup = back_up(state)

        def lose_everything():
            state.stop()
            shutil.rmtree(Path(state.folder, "appendonlydir"))

        name = "State Redis lost, backup restored"
        row = await outage(scene, name, "state", lose_everything, lambda: restore(state, backup))
        yield await keepsakes.checked(row)


async def full_cache(scene, cache):
    async with scene.load() as calls:
        await asyncio.sleep(0.3)
        cache.config_set("maxmemory", cache.info("memory")["used_memory"] - 10_000)
        await asyncio.sleep(OUTAGE)
    evicted = cache.info("stats")["evicted_keys"]
    promises = {
        "reads go on": not calls.failed,
        "none waits over 2 s": calls.seconds() <= LONGEST_WAIT,
        "old entries make room": evicted > 0,
    }
    return Row("Cache Redis full", calls, promises, f"{evicted} entries evicted")


@contextlib.contextmanager
def sentinel_of(master, folder):
    """Yields the address by which xgate finds whichever server is the master."""
    port, configuration = free_port(), Path(folder, "sentinel.conf")
    configuration.write_text(
        f"port {port}\nbind 127.0.0.1\n"
        f"sentinel monitor xgate 127.0.0.1 {master.port} 1\n"
        "sentinel down-after-milliseconds xgate 1000\n"
    )
    with running(PROGRAM, configuration, "--sentinel", log=folder / "sentinel.log", cwd=folder):
        until(lambda: "known-replica" in configuration.read_text(), "Sentinel")
        yield f"redis+sentinel://127.0.0.1:{port}/xgate"


async def failover(scene):
    with (
        RedisServer("--repl-diskless-sync-delay", "0") as master,
        RedisServer("--replicaof", "127.0.0.1", str(master.port)) as second,
    ):
        until(lambda: second.client.info()["master_link_status"] == "up", "replication")

        def promotion():
            until(lambda: second.client.info()["role"] == "master", "Sentinel to act")

        with sentinel_of(master, scene.world.folder) as url:
            async with scene.running(redis_url=url):
                keepsakes = await Keepsakes.of(scene)
                # A frozen master is the harder case: its connections stay open.
                row = await outage(scene, "Failover by Sentinel", "state", master.freeze, promotion)
                yield await keepsakes.checked(row)
