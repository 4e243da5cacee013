"""Caps and single payment, each on two replicas."""

import asyncio
from collections import Counter

import pytest

from tests.paid.conftest import GROK, charged, two_clients
from tests.standins.xai import KEY, grok_table, response_of
from tests.support.replicas import eventually

SOON = {"call_deadline": 0.4}


def ask(client, query="q", **arguments):
    return asyncio.create_task(client.call("grok_x_search", query=query, **arguments))


def outcomes(clients, queries):
    return [
        asyncio.create_task(clients[n % 2].outcome("grok_x_search", query=query))
        for n, query in enumerate(queries)
    ]


async def test_forty_calls_against_room_for_three_make_three_paid_requests(world, xai):
    world.tenant("acme", grok=grok_table(monthly_usd=1.5))
    clients = await two_clients(world, world.key(scopes=GROK))
    xai.may_finish.clear()

    calls = outcomes(clients, map(str, range(40)))
    await eventually(lambda: sum(call.done() for call in calls) == 37)
    xai.may_finish.set()

    assert Counter(await asyncio.gather(*calls)) == {"ok": 3, "budget_exhausted": 37}
    assert (len(xai.asked), charged(world)) == (3, 0.03)


async def test_a_fifth_run_must_wait_but_joining_one_need_not(world, xai):
    clients = await two_clients(world, world.key(scopes=GROK))
    xai.may_finish.clear()
    calls = outcomes(clients, "abcd" + "dcba" * 4)
    await eventually(lambda: len(xai.asked) == 4)
    assert await clients[0].outcome("grok_web_search", query="e") == "rate_limited"
    assert sum([await replica.metric("xgate_grok_runs") for replica in world.replicas]) == 4
    xai.may_finish.set()
    assert set(await asyncio.gather(*calls)) == {"ok"}
    assert (len(xai.asked), charged(world)) == (4, 0.04)


async def test_a_keys_own_cap_stops_that_key_alone(world, xai):
    alice, bob = world.key(scopes=GROK, monthly_usd=0.5), world.key(name="bob", scopes=GROK)
    one, two = await two_clients(world, alice)
    await ask(one, "first")
    error = await two.error("grok_x_search", query="second")
    assert error.code == "budget_exhausted" and "key's cap is $0.50" in error.message

    both = outcomes([two, world.replicas[1].client(bob)], ["third"] * 2)
    assert (await asyncio.gather(*both))[1] == "ok"


async def test_a_cap_renews_with_the_month_and_can_be_changed_mid_run(world, xai):
    world.tenant("acme", grok=grok_table(monthly_usd=0.5))
    one, two = await two_clients(world, world.key(scopes=GROK))
    await ask(one, "first")
    assert await two.outcome("grok_x_search", query="second") == "budget_exhausted"
    world.advance(32 * 24 * 3600)
    xai.may_finish.clear()
    call = ask(two, "second")
    await eventually(lambda: len(xai.asked) == 2)
    world.tenant("acme", grok=grok_table(monthly_usd=0))
    await world.reload()
    xai.may_finish.set()
    await call
    assert await two.outcome("grok_x_search", query="third") == "budget_exhausted"


@pytest.mark.parametrize("fresh", [False, True])
async def test_a_caller_told_running_collects_elsewhere_and_pays_once(world, xai, fresh):
    one, two = await two_clients(world, world.key(scopes=GROK), **SOON)
    xai.may_finish.clear()
    assert (await ask(one, fresh=fresh))["state"] == "running"
    assert (await ask(two, " q\r\n", fresh=fresh))["state"] == "running"
    xai.may_finish.set()
    await eventually(lambda: world.replicas[0].logs("grok_run"))

    assert (await ask(two, fresh=fresh))["answer"] == "About q."
    assert (len(xai.asked), charged(world)) == (1, 0.01)


async def test_a_caller_who_disconnects_pays_once(world, xai):
    one, two = await two_clients(world, world.key(scopes=GROK))
    xai.may_finish.clear()
    call = ask(one)
    await eventually(lambda: xai.asked)
    call.cancel()
    xai.may_finish.set()
    assert (await ask(two))["answer"] == "About q."
    assert (len(xai.asked), charged(world)) == (1, 0.01)


@pytest.mark.parametrize("door", ["rest", "call"])
async def test_a_fresh_answer_that_nobody_received_is_not_paid_for_twice(world, xai, door):
    one, two = await two_clients(world, world.key(scopes=GROK))
    xai.may_finish.clear()
    call = asyncio.create_task(getattr(one, door)("grok_x_search", query="q", fresh=True))
    await eventually(lambda: xai.asked)
    call.cancel()
    await asyncio.wait([call])
    await one.tools()  # by now the replica has seen the connection close
    xai.may_finish.set()
    await eventually(lambda: all(map(world.replicas[0].logs, ("grok_run", "call"))))

    assert (await ask(two, fresh=True))["answer"] == "About q."
    assert (len(xai.asked), charged(world)) == (1, 0.01)


async def test_an_answer_is_kept_fifteen_minutes_unless_a_fresh_one_is_asked_for(world, xai):
    one, two = await two_clients(world, world.key(scopes=GROK))
    await ask(one)
    world.advance(14 * 60)
    assert "not paid for again" in " ".join((await ask(two))["notes"])
    await ask(two, fresh=True)
    await ask(one, fresh=True)
    assert len(xai.asked) == 3
    world.advance(16 * 60)
    await ask(two)
    assert len(xai.asked) == 4


async def test_a_failure_reaches_a_caller_who_comes_back_and_is_then_forgotten(world, xai):
    one, two = await two_clients(world, world.key(scopes=GROK), grok_timeout=1, **SOON)
    xai.may_finish.clear()
    assert (await ask(one))["state"] == "running"
    await eventually(lambda: world.replicas[0].logs("grok_run"))
    xai.may_finish.set()

    error = await two.error("grok_x_search", query="q")
    assert error.code == "timeout" and "XGATE_GROK_TIMEOUT" in error.message
    assert (len(xai.asked), charged(world)) == (1, 0.5)
    assert (await ask(two))["state"] == "done"


async def test_a_killed_replica_locks_no_key_out_and_its_runs_are_counted(world, xai):
    key = world.key(scopes=GROK)
    doomed, survivor = await world.spawn(), (await world.start()).client(key)
    xai.may_finish.clear()
    calls = [ask(doomed.client(key), query) for query in "abcd"]
    await eventually(lambda: len(xai.asked) == 4)
    await doomed.kill()
    await asyncio.gather(*calls, return_exceptions=True)
    xai.may_finish.set()

    # Reservations lapse on Redis's own clock, so this has to wait for it.
    assert (await ask(survivor, "a"))["state"] == "done"
    await eventually(lambda: not world.redis.keys("*:lease"))
    assert charged(world) == 4 * 0.5 + 0.01


async def test_a_replica_that_is_stopping_finishes_its_runs(world, xai):
    one, two = await two_clients(world, world.key(scopes=GROK), **SOON)
    xai.may_finish.clear()
    await ask(one)
    stopping = asyncio.create_task(world.replicas[0].stop())
    await ask(two)
    assert not stopping.done()
    xai.may_finish.set()
    await stopping
    assert (await ask(two))["state"] == "done"
    assert (len(xai.asked), charged(world)) == (1, 0.01)


async def test_an_unknown_cost_is_never_free(world, xai):
    clients = await two_clients(world, world.key(scopes=GROK))
    for number, ticks in enumerate([None, 0, -5, "lots", 1.5, True, 10**30], 1):
        xai.says("So.", usage={"cost_in_usd_ticks": ticks})
        result = await ask(clients[number % 2], str(number))
        assert result["cost_usd"] == 0.5 and "not reported" in " ".join(result["notes"])
        assert charged(world) == number * 0.5
    xai.answer = lambda _: None
    assert await clients[0].outcome("grok_x_search", query="cut off") == "unavailable"
    assert charged(world) == 4


async def test_a_cost_above_the_reserve_is_counted_whole(world, xai):
    one, _ = await two_clients(world, world.key(scopes=GROK))
    xai.says("So.", usd=2.25)
    await ask(one)
    assert charged(world) == 2.25


async def test_with_redis_away_nothing_is_spent_and_a_run_is_settled_later(world, own_redis, xai):
    one, two = await two_clients(world, world.key(scopes=GROK))
    xai.may_finish.clear()
    call = ask(one, "before")
    await eventually(lambda: xai.asked)

    own_redis.freeze()
    assert await asyncio.gather(*outcomes([one, two], "ab")) == ["unavailable"] * 2
    xai.may_finish.set()
    assert (await call)["state"] == "done"
    own_redis.thaw()

    await eventually(lambda: charged(world) == 0.01)
    await eventually(lambda: world.replicas[1].logs("store_back"))
    assert (await ask(two, "before"))["state"] == "done"
    assert len(xai.asked) == 1


async def test_one_tenant_never_gets_anothers_answer_or_uses_its_key(world, xai):
    world.tenant("globex", grok=grok_table(api_key_env="GLOBEX_KEY"))
    acme, globex = world.key(scopes=GROK), world.key("globex", scopes=GROK)
    one, _ = await two_clients(world, acme, GLOBEX_KEY="globex-key\n")
    xai.answer = lambda body: response_of(body["safety_identifier"])
    xai.may_finish.clear()
    others = [replica.client(globex) for replica in world.replicas]
    calls = [ask(client) for client in (one, *others)]
    await eventually(lambda: len(xai.asked) == 2)
    xai.may_finish.set()

    ours, *theirs = [result["answer"] for result in await asyncio.gather(*calls)]
    assert theirs == [(await ask(others[0]))["answer"]] * 2 and ours not in theirs
    assert sorted(xai.keys) == ["globex-key", KEY]
    assert (charged(world), charged(world, "globex")) == (0.01, 0.01)
