"""Pages come from a snapshot, so none skips or repeats a post."""

import itertools

import pytest

from tests.research.conftest import BRAVE_KEY, client_with, ids, notes
from tests.standins.research import DAY, HOUR


def page_of(client, page, query="comet", **arguments):
    return client.call("search_tweets", query=query, page=page, **{"sort": "latest"} | arguments)


async def every_page(clients, between=lambda: None, **arguments):
    rows = []
    for page, client in zip(range(1, 50), itertools.cycle(clients), strict=False):
        found = await page_of(client, page, **arguments)
        rows += ids(found["tweets"])
        if not found["has_more"]:
            return rows
        between()
    raise AssertionError("the list has no end")


@pytest.mark.parametrize("limit", [7, 30])
async def test_pages_hold_still_across_replicas_while_posts_arrive(world, clients, scene, limit):
    posts = scene.posts(75, ago=HOUR)
    scene.lists.pinned = posts[3]

    def time_passes():
        scene.posts(3)
        world.advance(200)

    assert await every_page(clients, time_passes, limit=limit) == ids(posts[::-1])


@pytest.mark.parametrize("backend", ["brave-api", "ddg", "brave"])
async def test_an_index_with_pages_is_read_on(world, scene, backend):
    client = await client_with(world, search_backend=backend, **BRAVE_KEY)
    posts = scene.posts(25)
    assert await every_page([client], sort="relevance", limit=8) == ids(posts)


async def test_a_filter_that_rejects_most_rows_loses_none(client, scene):
    wanted = []
    for hours in (3, 2, 1):
        wanted += scene.posts(2, ago=hours * HOUR, lang="fr")
        scene.posts(170, ago=hours * HOUR - 60)
    assert await every_page([client], query="comet lang:fr") == ids(wanted[::-1])


async def test_a_later_page_without_a_snapshot_says_so(world, client, scene):
    scene.posts(30, ago=DAY)
    await page_of(client, 1)
    assert not notes(await page_of(client, 2))
    world.advance(1801)
    assert "no snapshot" in notes(await page_of(client, 2))
    assert "ends before this page" in notes(await page_of(client, 9))


async def test_one_keys_renewal_does_not_shift_anothers_pages(world, scene):
    keys = [world.key(), world.key(name="bob")]
    alice, bob = map((await world.start()).client, keys)
    posts = scene.posts(20, ago=HOUR)
    await page_of(alice, 1)
    world.advance(200)
    new = scene.post()
    assert (await page_of(bob, 1))["tweets"][0]["id"] == new.id
    assert ids((await page_of(alice, 2))["tweets"]) == ids(posts[:10][::-1])


async def test_a_later_page_that_fails_is_not_the_end_of_the_list(client, scene):
    posts = scene.posts(40)
    await page_of(client, 1, limit=20)
    scene.lists.dark.add("later_pages")
    error = await client.error("search_tweets", query="comet", sort="latest", page=2, limit=20)
    assert error.code == "unavailable"
    scene.lists.dark.clear()
    assert ids((await page_of(client, 2, limit=20))["tweets"]) == ids(posts[:20][::-1])


@pytest.mark.parametrize("freshness", ["day", "any"])
@pytest.mark.parametrize("tool", ["search_tweets", "get_user_tweets"])
async def test_old_rows_at_the_end_of_a_page_neither_end_nor_disorder_a_list(
    client, scene, tool, freshness
):
    scene.lists.trailing = old = scene.posts(2, ago=60 * DAY)
    posts = [scene.post(ago=n * 60) for n in range(50, 0, -1)]
    what = {"query": "comet"} if tool == "search_tweets" else {"username": "alice"}
    what |= {"sort": "latest", "freshness": freshness, "limit": 60, "detail": "brief"}
    expected = posts if freshness == "day" else old + posts
    assert ids((await client.call(tool, **what))["tweets"]) == ids(expected[::-1])
