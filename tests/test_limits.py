"""Limits on callers and on what all replicas together ask of a source."""

import asyncio
import gzip
from collections import Counter

import pytest
from aiohttp import web

from tests.support.replicas import eventually
from xgate.tools import dispatcher


async def outcomes(clients, tweets):
    """Reads all the posts at once, dealt out among the clients."""
    reads = [clients[n % len(clients)].outcome("get_tweet", tweet=t) for n, t in enumerate(tweets)]
    return Counter(await asyncio.gather(*reads))


def new_posts(x, count):
    return [x.add().id for _ in range(count)]


@pytest.mark.usefixtures("real_redis")
async def test_two_processes_admit_exactly_the_burst_and_fetch_once(world, x):
    limited, free = world.key("acme"), world.key("globex")
    world.tenant("acme", rate="1/hour", burst=37)
    replicas = await asyncio.gather(world.spawn(), world.spawn())

    x.delay["syndication"] = 0.3
    readers = [replica.client(free) for replica in replicas]
    assert await outcomes(readers, [x.add().id] * 100) == {"ok": 100}
    assert x.requests == {"syndication": 1}

    callers = [replica.client(limited) for replica in replicas]
    assert await outcomes(callers, [x.add().id] * 100) == {"ok": 37, "rate_limited": 63}


@pytest.mark.usefixtures("real_redis")
async def test_a_fetch_whose_replica_died_is_taken_over(world, x):
    doomed, survivor = await world.spawn(), await world.start()
    post, x.gate["syndication"] = x.add(), asyncio.Event()
    lost = asyncio.create_task(doomed.client().call("get_tweet", tweet=post.id, enrich=False))
    await eventually(lambda: x.requests["syndication"])
    await doomed.kill()
    await asyncio.gather(lost, return_exceptions=True)

    x.gate.clear()
    waiting = asyncio.create_task(survivor.client().call("get_tweet", tweet=post.id))
    world.advance(2)
    assert (await waiting)["id"] == post.id


@pytest.mark.usefixtures("real_redis")
async def test_a_refusal_says_when_to_come_back(world, x):
    key, post = world.key(), x.add()
    world.tenant("acme", rate="2/minute")
    client = (await world.start()).client(key)
    assert await outcomes([client], [post.id] * 3) == {"ok": 2, "rate_limited": 1}
    refused = await client.rest("get_tweet", tweet=post.id)
    wait = int(refused.headers["Retry-After"])
    assert (refused.status, wait) == (429, pytest.approx(30, abs=3))
    assert f"{wait} s" in refused.json()["error"]["message"]
    world.advance(wait)
    assert await outcomes([client], [post.id] * 2) == {"ok": 1, "rate_limited": 1}


@pytest.mark.parametrize("store", ["shared", "embedded"])
async def test_a_keys_own_limit_spares_the_tenants_tokens(world, x, store):
    small, other = world.key(name="small", rate="2/hour"), world.key(name="other")
    world.tenant("acme", rate="5/hour")
    replica = await world.start(**({"redis_url": None} if store == "embedded" else {}))
    post = x.add()
    assert await outcomes([replica.client(small)], [post.id] * 9) == {"ok": 2, "rate_limited": 7}
    assert await outcomes([replica.client(other)], [post.id] * 9) == {"ok": 3, "rate_limited": 6}
    assert await replica.metric("xgate_rate_limited_total", limit="key") == 7


async def test_calls_in_flight_are_bounded_for_each_tenant(world, x, monkeypatch):
    monkeypatch.setattr(dispatcher, "TENANT_IN_FLIGHT", 3)
    busy, quiet = world.key("acme"), world.key("globex")
    replica, cached = await world.start(fxtwitter_url="off"), x.add()
    await replica.client(quiet).call("get_tweet", tweet=cached.id)
    x.gate["syndication"] = asyncio.Event()
    waiting = asyncio.create_task(outcomes([replica.client(busy)], new_posts(x, 3)))
    await eventually(lambda: x.requests["syndication"] == 4)
    assert await replica.client(busy).outcome("get_tweet", tweet=cached.id) == "rate_limited"
    assert await replica.client(quiet).outcome("get_tweet", tweet=cached.id) == "ok"
    x.gate["syndication"].set()
    assert await waiting == {"ok": 3}


@pytest.mark.usefixtures("real_redis")
async def test_all_replicas_together_stay_within_a_sources_rate(world, x):
    world.settings |= {"syndication_rate": "30/hour", "fxtwitter_url": "off"}
    clients = [(await world.start()).client() for _ in range(2)]
    for _ in range(7):
        assert (await outcomes(clients, new_posts(x, 15)))["rate_limited"]
        world.advance(599)
    assert 27 <= x.requests["syndication"] <= 30


@pytest.mark.usefixtures("real_redis")
async def test_a_greedy_tenant_leaves_the_others_their_share(world, x):
    greedy, modest = world.key("acme"), world.key("globex")
    replica = await world.start(syndication_rate="60/hour", fxtwitter_url="off")
    taken = await outcomes([replica.client(greedy)], new_posts(x, 30))
    assert taken == {"ok": 11, "rate_limited": 19}
    assert await outcomes([replica.client(modest)], new_posts(x, 9)) == {"ok": 9}

    # Whoever's fetch comes first, the refusal of one must not reach the other.
    world.advance(300)
    await outcomes([replica.client(greedy)], new_posts(x, 5))
    post = x.add()
    both = [replica.client(key).outcome("get_tweet", tweet=post.id) for key in (greedy, modest)]
    assert (await asyncio.gather(*both))[1] == "ok"


async def test_post_reads_leave_a_third_of_fxtwitter(world, x):
    client = (await world.start(fxtwitter_rate="27/hour", syndication_url="off")).client()
    assert await outcomes([client], new_posts(x, 9)) == {"ok": 6, "rate_limited": 3}


@pytest.mark.usefixtures("real_redis")
async def test_a_throttled_source_rests_on_every_replica(world, x):
    async def throttle(_):
        return web.Response(status=429, headers={"Retry-After": "120"})

    one, other = (await world.start()).client(), (await world.start()).client()
    x.faults["syndication"] = throttle
    await one.call("get_tweet", tweet=x.add().id)
    x.faults.clear()
    world.advance(110)
    assert (await other.call("get_tweet", tweet=x.add().id))["source"] == "fxtwitter"
    world.advance(11)
    assert (await other.call("get_tweet", tweet=x.add().id))["source"] == "syndication"


async def test_a_failing_source_rests_after_five_failures_in_a_row(client, x):
    x.faults["syndication"] = 500
    for post_id in new_posts(x, 8):
        await client.call("get_tweet", tweet=post_id)
    assert x.requests["syndication"] == 5


def hostile_replies(x):
    bomb = gzip.compress(b" " * 9 * 2**20)
    return {
        "huge": web.Response(body=b" " * 9 * 2**20),
        "bomb": web.Response(body=bomb, headers={"Content-Encoding": "gzip"}),
        "bomb twice": web.Response(
            body=gzip.compress(bomb), headers={"Content-Encoding": "gzip, gzip"}
        ),
        "not gzip": web.Response(body=b"plain", headers={"Content-Encoding": "gzip"}),
        "deep": web.Response(body=b'{"a":' * 100_000, content_type="application/json"),
        "redirect": web.Response(status=302, headers={"Location": f"{x.url}/elsewhere/"}),
        "bad redirect": web.Response(status=302, headers={"Location": "http://[x"}),
        "leaky": web.Response(status=400, text='{"error": "CANARY-123"}'),
    }


async def test_a_hostile_reply_is_only_that_sources_failure(world, client, x):
    for name, reply in hostile_replies(x).items():

        async def answer(_, reply=reply):
            return reply

        x.faults = {"syndication": answer}
        error = await client.error("get_tweet", tweet=x.add().id, enrich=False)
        assert error.code == "unavailable", name
        assert "CANARY" not in error.message
        world.advance(400)
    assert x.requests["elsewhere"] == 0


async def test_no_cookie_passes_from_one_request_to_the_next(client, x):
    async def set_cookie(_):
        return web.Response(status=500, headers={"Set-Cookie": "guest=1; Path=/"})

    x.faults["syndication"] = set_cookie
    await client.call("get_tweet", tweet=x.add().id)
    assert [headers.get("Cookie") for _, _, headers in x.seen] == [None, None]
