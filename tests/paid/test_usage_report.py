"""`xgate usage`, and the spend metrics."""

import csv
import io
import json

from tests.paid.conftest import GROK, two_clients
from tests.support.replicas import eventually
from xgate.store import keys
from xgate.store.ledger import month_of


async def rows(world, *options):
    finished = await world.run("usage", "--format", "json", *options)
    assert finished.code == 0, finished.stderr
    names = ("tenant", "key", "tool", "calls", "usd")
    return [tuple(row[name] for name in names) for row in json.loads(finished.stdout)]


async def test_calls_and_dollars_add_up_over_replicas_by_tenant_key_and_tool(world, x, xai):
    bob = world.key("globex", "bob")
    clients = await two_clients(world, world.key(scopes=GROK))
    for number, client in enumerate(clients):
        await client.call("grok_x_search", query=str(number))
        await client.call("get_tweet", tweet=x.add().id)
    await world.replicas[0].client(bob).call("get_tweet", tweet=x.add().id)
    for replica in world.replicas:
        await replica.stop()
    del world.tenants["globex"]
    world.save()

    assert await rows(world) == [
        ("acme", "alice", "get_tweet", 2, 0),
        ("acme", "alice", "grok_x_search", 2, 0.02),
        ("globex", "bob", "get_tweet", 1, 0),
    ]
    assert await rows(world, "--tenant", "ACME", "--month", "2020-1") == []
    table = (await world.run("usage", "--tenant", "acme")).stdout
    assert table.splitlines()[-1].split() == ["total", "4", "0.0200"]


async def test_calls_made_while_redis_is_frozen_are_counted_once(world, own_redis, x):
    key = world.key()
    replica = await world.start()
    client, post = replica.client(key), x.add()
    usage = keys.usage("acme", month_of(world.now()))
    await client.call("get_tweet", tweet=post.id)
    await eventually(lambda: world.redis.exists(usage))

    await client.call("get_tweet", tweet=post.id)
    own_redis.freeze()  # the flush that is sent now times out, and runs later all the same
    await eventually(lambda: replica.logs("store_away"))
    await client.call("get_tweet", tweet=post.id)
    own_redis.thaw()
    await eventually(lambda: replica.logs("store_back"))
    await replica.stop()
    assert world.redis.hget(usage, "calls:get_tweet:alice") == b"3"


async def test_the_csv_holds_no_formula(world, real_redis):
    names = ["=1+1@example.org", " +1", "-x", "@x", "\t=1", 'a;=1,"b"\r\n=2', "plain:name"]
    usage = keys.usage("acme", month_of(world.now()))
    world.redis.hset(usage, mapping={f"calls:get_tweet:{name}": 1 for name in names})

    text = (await world.run("usage", "--format", "CSV")).stdout

    assert len(text.splitlines()) == len(names) + 1 and ",plain:name," in text
    for delimiter in ",;":
        cells = [cell for row in csv.reader(io.StringIO(text), delimiter=delimiter) for cell in row]
        assert not any(cell.lstrip().startswith(tuple("=+-@")) for cell in cells)


async def test_a_mistake_gets_one_line_that_names_it(world, real_redis):
    for options, settings, cause in [
        (["--month", "2027-13"], {}, "YYYY-MM"),
        (["--tenant", "nobody"], {}, "no tenant 'nobody'"),
        ([], {"redis_url": None}, "XGATE_REDIS_URL"),
    ]:
        finished = await world.run("usage", *options, **settings)
        assert finished.code == 1 and cause in finished.stderr
        assert len(finished.stderr.splitlines()) == 1


async def test_every_replica_shows_the_tenants_whole_spend(world, xai, monkeypatch):
    monkeypatch.setattr("xgate.services.paid.usage.GAUGES_EVERY", 0.05)
    client, _ = await two_clients(world, world.key(scopes=GROK))
    await client.call("grok_x_search", query="q")
    one, two = world.replicas
    labels = {"tenant": "acme", "service": "grok"}

    assert await eventually(lambda: two.metric("xgate_budget_spent_usd", **labels)) == 0.01
    assert await two.metric("xgate_budget_cap_usd", **labels) == 50
    assert [await r.metric("xgate_spend_usd_total", **labels) for r in (one, two)] == [0.01, 0]


async def test_a_call_from_the_shell_waits_for_its_run_and_is_counted(world, x, xai):
    key = world.key(scopes=GROK)
    x.delay["xai"] = 0.6
    finished = await world.run("call", "grok_x_search", "query=q", key=key, call_deadline=0.3)
    assert json.loads(finished.stdout)["state"] == "done"
    assert [row[-1] for row in await rows(world)] == [0.01]
