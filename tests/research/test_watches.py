"""watch_tweets delivers each matching post once."""

import asyncio
import random

import pytest

from tests.research.conftest import client_with, fail_all, ids, notes
from tests.standins.research import DAY, HOUR, MINUTE

pytestmark = pytest.mark.usefixtures("real_redis")


def poll(client, name="sky", **arguments):
    return client.call("watch_tweets", name=name, **arguments)


async def drain(client, **arguments):
    """The IDs that polls give until they have no more."""
    delivered = []
    for _ in range(100):
        found = await poll(client, limit=30, **arguments)
        delivered += ids(found["tweets"])
        if not found["has_more"]:
            return delivered
    raise AssertionError("the watch has no end")


async def test_it_opens_with_the_newest_and_then_gives_only_what_is_new(world, clients, scene):
    old = scene.posts(30, ago=DAY)
    first = await poll(clients[0], query="comet", limit=5)
    assert ids(first["tweets"]) == ids(old[-5:])
    assert (first["has_more"], first["complete"]) == (False, True)
    assert await drain(clients[1]) == []
    world.advance(DAY)
    new = scene.posts(3, ago=5 * HOUR)
    assert await drain(clients[1], name=" Sky ", query="Comet") == ids(new)
    assert await drain(clients[0]) == []


async def test_it_outlives_a_restart(world, scene):
    key = world.key()
    replica = await world.start()
    scene.post()
    await poll(replica.client(key), query="comet")
    await replica.stop()
    new = scene.posts(2)
    assert await drain((await world.start()).client(key)) == ids(new)


@pytest.mark.parametrize("burst", [95, 700])
async def test_a_burst_larger_than_a_page_or_a_poll_is_all_delivered(world, client, scene, burst):
    scene.lists.pinned = scene.post(ago=9 * DAY)
    await poll(client, query="comet")
    world.advance(DAY)
    posts = [scene.post(ago=n * MINUTE) for n in range(burst, 0, -1)]
    assert sorted(await drain(client)) == ids(posts)
    assert (await poll(client))["complete"]


async def test_a_look_back_too_full_for_one_poll_still_ends(client, scene):
    await poll(client, query="comet")
    posts = scene.posts(560)
    assert sorted(await drain(client)) == ids(posts)
    late = scene.post(ago=5 * MINUTE)
    assert await drain(client) == [late.id]


async def test_simultaneous_polls_share_the_posts_out(clients, scene):
    posts = scene.posts(45)
    polls = await asyncio.gather(*(poll(client, query="comet") for client in clients * 4))
    assert sorted(i for found in polls for i in ids(found["tweets"])) == ids(posts)


async def test_a_late_arrival_behind_known_posts_is_delivered(world, client, scene):
    await poll(client, query="comet")
    world.advance(HOUR)
    scene.posts(50)
    await drain(client)
    late = scene.post(ago=9 * MINUTE)
    assert await drain(client) == [late.id]


async def test_an_edit_is_tied_to_its_first_version(client, scene):
    first = scene.post("comet, with a typo", MINUTE)
    await poll(client, query="comet")
    edit = scene.post("comet, put right")
    first.edit_ids = edit.edit_ids = [first.id, edit.id]
    found = await poll(client)
    assert [(row["id"], row["original_id"]) for row in found["tweets"]] == [(edit.id, first.id)]
    assert "edits of earlier posts" in notes(found)


async def test_an_outage_moves_nothing(world, client, scene, x):
    await poll(client, query="comet")
    posts = scene.posts(2)
    world.advance(DAY)
    fail_all(x)
    assert await client.outcome("watch_tweets", name="sky") == "unavailable"
    x.faults.clear()
    posts.append(scene.post())
    assert await drain(client) == ids(posts)


async def test_a_poll_cut_short_is_not_complete_and_is_made_up_for(world, client, scene):
    await poll(client, query="comet")
    world.advance(DAY)
    posts = [scene.post(ago=n * 10 * MINUTE) for n in range(50, 0, -1)]
    scene.lists.dark.add("later_pages")
    found = await poll(client, limit=30)
    assert (ids(found["tweets"]), found["complete"]) == (ids(posts[30:]), False)
    scene.lists.dark.clear()
    assert await drain(client) == ids(posts[:30])


async def test_without_fxtwitter_a_poll_is_never_complete(dark_client, scene):
    posts = scene.posts(2)
    found = await poll(dark_client, query="comet")
    assert (ids(found["tweets"]), found["live"], found["complete"]) == (ids(posts), False, False)
    assert await drain(dark_client) == []


async def test_a_live_poll_catches_up_on_what_an_index_missed(world, client, scene):
    await poll(client, query="comet")
    world.advance(DAY)
    posts = [scene.post(ago=hours * HOUR) for hours in range(1, 16)]  # the index has ten
    scene.lists.dark.add("search")
    assert sorted(await drain(client)) == sorted(ids(posts[:10]))
    scene.lists.dark.clear()
    assert sorted(await drain(client)) == sorted(ids(posts[10:]))


async def test_rows_that_never_match_are_not_read_for_ever(world, client, scene):
    await poll(client, query="comet lang:fr")
    world.advance(DAY)
    for n in range(600, 0, -1):
        scene.post(ago=n * MINUTE)
    assert await drain(client) == []
    scene.lists.asked.clear()
    assert (await poll(client))["complete"] and len(scene.lists.asked) <= 3


async def test_a_changed_query_takes_over_from_the_last_poll(world, client, scene):
    scene.post("comet and meteor")
    await poll(client, query="comet")
    world.advance(DAY)
    posts = scene.posts(40, "meteor", ago=HOUR)
    assert await drain(client, query="meteor") == ids(posts)


@pytest.mark.parametrize("seed", range(3))
async def test_nothing_is_lost_or_repeated_whatever_happens(world, clients, scene, x, seed):
    chance, made, delivered = random.Random(seed), [], []
    await poll(clients[0], query="comet")
    for _ in range(15):
        world.advance(chance.choice([20, 5 * MINUTE, 3 * HOUR]))
        made += [scene.post(ago=chance.uniform(0, 500)) for _ in range(chance.choice([0, 2, 45]))]
        scene.lists.dark = chance.choice([set(), set(), {"search"}, {"later_pages"}])
        polls = [poll(chance.choice(clients), limit=chance.randint(1, 30)) for _ in range(3)]
        delivered += [i for found in await asyncio.gather(*polls) for i in ids(found["tweets"])]
    scene.lists.dark = set()
    world.advance(MINUTE)
    delivered += await drain(clients[1])
    assert sorted(delivered) == sorted(ids(made))


async def test_replay_list_and_delete(client, scene, x):
    scene.posts(3)
    first = await poll(client, query="comet", limit=2)
    fail_all(x)
    assert await poll(client, action="replay") == first
    (watch,) = (await client.call("watch_tweets", action="list"))["watches"]
    assert (watch["name"], watch["query"], watch["pending"]) == ("sky", "comet", 1)
    assert (await poll(client, action="delete"))["deleted"]
    assert await client.call("watch_tweets", action="list") == {"watches": []}
    for action in ("poll", "replay", "delete"):
        assert await client.outcome("watch_tweets", name="sky", action=action) == "not_found"
    assert "create" not in (await client.error("watch_tweets", name="sky", action="delete")).message


async def test_a_watch_belongs_to_one_key_which_may_have_a_hundred(world):
    keys = [world.key(), world.key(name="bob"), world.key("globex")]
    owner, *others = map((await world.start()).client, keys)
    await asyncio.gather(*(poll(owner, str(n), query="comet") for n in range(100)))
    assert "100 watches" in (await owner.error("watch_tweets", name="more", query="comet")).message
    for other in others:
        assert await other.outcome("watch_tweets", name="1") == "not_found"
        assert await other.outcome("watch_tweets", name="more", query="comet") == "ok"


async def test_bad_input_makes_no_watch(client, x):
    for arguments in ({"query": "comet"}, {"name": "x" * 65}, {"name": "sky", "query": "since:x"}):
        assert await client.outcome("watch_tweets", **arguments) == "invalid_argument"
    assert await client.call("watch_tweets", action="list") == {"watches": []}
    assert not x.requests


async def test_without_redis_a_watch_is_unavailable_and_search_goes_on(world, own_redis, scene):
    client = await client_with(world)
    await poll(client, query="comet")
    own_redis.stop()
    scene.post()
    assert await client.outcome("watch_tweets", name="sky") == "unavailable"
    assert (await client.call("search_tweets", query="comet"))["count"] == 1


@pytest.mark.parametrize("old_rows", [1, 4])
async def test_old_rows_at_the_end_of_a_page_do_not_end_a_poll(world, client, scene, old_rows):
    old = scene.posts(old_rows, ago=3 * DAY)
    await poll(client, query="comet")
    world.advance(DAY)
    posts = [scene.post(ago=n * MINUTE) for n in range(50, 0, -1)]
    scene.lists.trailing = old
    assert await drain(client) == ids(posts)


async def test_a_query_that_x_refuses_changes_nothing(client, scene):
    posts = scene.posts(8)
    await poll(client, query="comet", limit=3)
    before = await client.call("watch_tweets", action="list")
    for name in ("sky", "new"):
        outcome = await client.outcome("watch_tweets", name=name, query="refused")
        assert outcome == "invalid_argument"
    assert await client.call("watch_tweets", action="list") == before
    assert await drain(client) == ids(posts[3:])


async def test_a_watch_made_in_an_outage_stands(world, client, scene, x):
    fail_all(x)
    assert await client.outcome("watch_tweets", name="sky", query="comet") == "unavailable"
    x.faults.clear()
    world.advance(DAY)
    posts = scene.posts(40, ago=HOUR)
    assert await drain(client) == ids(posts)


async def test_a_hit_that_cannot_be_read_waits_for_a_later_poll(world, dark_client, scene, x):
    post = scene.post()
    x.faults["syndication"] = 503
    found = await poll(dark_client, query="comet")
    assert found["tweets"] == [] and "left out for now" in notes(found)
    assert "snippets" not in notes(found)
    del x.faults["syndication"]
    world.advance(MINUTE)
    assert await drain(dark_client) == [post.id]
