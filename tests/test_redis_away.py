"""Reads go on while Redis is stopped, frozen or full, and the gateway heals by itself."""

import asyncio
import time

import pytest

from tests.support.replicas import eventually
from tests.test_limits import new_posts, outcomes


def break_and_mend(redis, how):
    def limit_memory(size):
        return lambda: redis.client.config_set("maxmemory", size)

    return {
        "stopped": (redis.stop, redis.start),
        "frozen": (redis.freeze, redis.thaw),
        "full": (limit_memory(1), limit_memory(0)),
    }[how]


@pytest.mark.parametrize("how", ["stopped", "frozen", "full"])
async def test_reads_go_on_under_local_limits_until_it_heals(world, own_redis, x, how):
    key, known = world.key(), x.add()
    world.tenant("acme", rate="20/hour")
    replica = await world.start()
    client = replica.client(key)
    await client.call("get_tweet", tweet=known.id)
    fail, mend = break_and_mend(own_redis, how)

    fail()
    world.settings["redis_url"] = None  # so that only the clock moves
    world.advance(60)
    assert await outcomes([client], [known.id, x.add().id] * 15) == {"ok": 20, "rate_limited": 10}
    assert x.requests["syndication"] == 2
    assert (await client.send("GET", "/readyz")).status == 200
    assert await replica.metric("xgate_store_up") == 0
    assert await replica.metric("xgate_store_errors_total") > 0

    mend()
    await eventually(lambda: replica.logs("store_back"))
    assert len(replica.logs("store_away")) == 1
    assert await replica.metric("xgate_store_up") == 1
    assert await client.outcome("get_tweet", tweet=known.id) == "ok"


async def test_a_replica_starts_without_redis_on_a_quarter_of_each_allowance(world, own_redis, x):
    own_redis.stop()
    client = (await world.start(syndication_rate="120/hour", fxtwitter_url="off")).client()
    assert await outcomes([client], new_posts(x, 15)) == {"ok": 10, "rate_limited": 5}


async def test_an_outage_does_not_bring_a_revoked_key_back(world, own_redis, x):
    key, lagging = world.key(), world.folder / "lagging.toml"
    lagging.write_text(world.tenants_file.read_text())
    client = (await world.start(tenants_file=lagging)).client(key)
    assert (await world.run("key", "revoke", "acme", "alice")).code == 0
    assert await client.outcome("get_tweet", tweet=x.add().id) == "unauthorized"
    assert (await client.rpc("tools/list")).status == 401
    own_redis.stop()
    assert await client.outcome("get_tweet", tweet=x.add().id) == "unauthorized"


async def test_a_revocation_that_redis_missed_says_so(world, own_redis):
    world.key()
    own_redis.stop()
    revoke = await world.run("key", "revoke", "acme", "alice")
    assert revoke.code == 1
    assert "file was edited, but Redis" in revoke.stderr
    assert "alice" not in world.tenants_file.read_text()


async def test_a_mistyped_redis_address_does_not_keep_a_revoked_key_in_the_file(world):
    world.key()
    revoke = await world.run("key", "revoke", "acme", "alice", redis_url="redis://127.0.0.1:port")
    assert revoke.code == 1
    assert "XGATE_REDIS_URL is invalid" in revoke.stderr and "file was edited" in revoke.stderr
    assert "alice" not in world.tenants_file.read_text()


@pytest.mark.usefixtures("real_redis")
async def test_a_cache_redis_holds_the_posts_and_may_fail_alone(world, redis_url, own_redis, x):
    world.settings |= {"redis_url": redis_url, "cache_redis_url": own_redis.url}
    replica = await world.start()
    await replica.client().call("get_tweet", tweet=x.add().id)
    assert own_redis.client.keys("xgate:cache*")
    assert not world.redis.keys("xgate:cache*")
    own_redis.stop()
    assert await replica.client().outcome("get_tweet", tweet=x.add().id) == "ok"
    assert await replica.metric("xgate_store_up", store="state") == 1


async def test_a_pause_of_the_replica_is_not_blamed_on_redis(world, own_redis):
    replica = await world.start()
    store = replica.gateway.core.state
    await store.check()
    own_redis.freeze()
    reply = store.command("PING")
    await asyncio.sleep(0.01)
    asyncio.get_running_loop().call_soon(time.sleep, 0.6)  # no clock can be moved to block a loop
    asyncio.get_running_loop().call_later(0.001, own_redis.thaw)
    assert await reply == b"PONG"


async def test_an_outage_is_noticed_with_no_calls(world, own_redis, monkeypatch):
    monkeypatch.setattr("xgate.store.redis.CHECK_EVERY", 0.01)
    replica = await world.start()
    own_redis.stop()
    await eventually(lambda: replica.logs("store_away"))
    assert await replica.metric("xgate_store_up") == 0
