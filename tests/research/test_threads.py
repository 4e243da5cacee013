"""get_thread."""

import asyncio

import pytest

from tests.research.conftest import fail_all, ids, notes


def thread_of(client, post, **arguments):
    return client.call("get_thread", tweet=post.url, **arguments)


@pytest.mark.parametrize("place", [0, 3, 9])
async def test_any_post_gives_the_whole_thread_in_order(client, scene, x, place):
    posts = scene.thread(10)
    scene.post("a stranger's reply", username="bob", reply_to=posts[4])
    thread = await thread_of(client, posts[place])
    assert ids(thread["tweets"]) == ids(posts)
    assert (thread["complete"], thread["has_more"], notes(thread)) == (True, False, "")
    asked = x.requests.total()
    assert await thread_of(client, posts[place]) == thread
    await client.call("get_tweet", tweet=posts[7].id)
    assert x.requests.total() == asked


async def test_a_thread_that_the_source_cuts_is_read_on_or_marked(client, scene):
    scene.lists.longest_thread = 2
    short, long = scene.thread(10), scene.thread(29)
    thread = await thread_of(client, short[0])
    assert (ids(thread["tweets"]), thread["complete"]) == (ids(short), True)
    thread = await thread_of(client, long[0])
    assert not thread["complete"]
    assert f"may go on after {thread['tweets'][-1]['id']}" in notes(thread)


async def test_a_deleted_post_is_a_marked_gap(client, scene):
    posts = scene.thread(3)
    posts[1].state = "deleted"
    thread = await thread_of(client, posts[2])
    assert ids(thread["tweets"]) == ids(posts)
    assert [row.get("unavailable") for row in thread["tweets"]] == [None, "deleted", None]
    assert not thread["complete"] and posts[1].id in notes(thread)
    assert await client.outcome("get_thread", tweet=posts[1].id) == "not_found"


async def test_without_fxtwitter_parents_are_followed_and_it_is_never_complete(dark_client, scene):
    posts = scene.thread(5)
    thread = await thread_of(dark_client, posts[2], replies=5, quotes=5)
    assert (ids(thread["tweets"]), thread["complete"]) == (ids(posts[:3]), False)
    for missing in ("Later posts are unknown", "replies could not", "quotes could not"):
        assert missing in notes(thread)

    broken = scene.thread(3)
    broken[1].state = "deleted"
    thread = await thread_of(dark_client, broken[2])
    assert ids(thread["tweets"]) == ids(broken[1:])
    assert thread["tweets"][0]["unavailable"] and "before the first gap" in notes(thread)


async def test_an_outage_is_not_cached_and_is_not_called_not_found(client, scene, x):
    posts = scene.thread(3)
    fail_all(x, "bare_404")
    x.faults["syndication"] = 503
    assert await client.outcome("get_thread", tweet=posts[0].id) == "unavailable"
    del x.faults["syndication"]
    assert not (await thread_of(client, posts[0]))["complete"]
    x.faults.clear()
    assert ids((await thread_of(client, posts[0]))["tweets"]) == ids(posts)


async def test_replies_and_quotes_come_when_asked_for(client, scene):
    posts = scene.thread(2)
    replies = scene.posts(3, username="bob", reply_to=posts[0])
    quotes = scene.posts(3, username="carol", quoted=posts[0])
    assert (await thread_of(client, posts[0]))["replies"] == []
    thread = await thread_of(client, posts[0], replies=5, quotes=2)
    assert (ids(thread["replies"]), ids(thread["quotes"])) == (ids(replies), ids(quotes[1:]))
    assert notes(thread) == "There may be more quotes than these."


async def test_replies_past_the_first_page_are_searched_for(client, scene):
    posts = scene.thread(2)
    scene.posts(5, username="carol", reply_to=posts[0])
    replies = scene.posts(45, username="bob", reply_to=posts[1])
    thread = await thread_of(client, posts[1], replies=50, detail="brief")
    assert (ids(thread["replies"]), thread["complete"]) == (ids(replies), True)

    scene.lists.dark.add("search")
    thread = await thread_of(client, posts[1], replies=40, detail="brief")
    assert (len(thread["replies"]), thread["complete"]) == (20, False)
    assert "More replies could not be read" in notes(thread)


async def test_a_long_thread_is_paged_from_a_snapshot_on_any_replica(world, clients, scene):
    posts = scene.thread(65)
    replies = scene.posts(3, username="bob", reply_to=posts[0])
    pages = []
    for page in (1, 2, 3, 4):
        pages.append(await thread_of(clients[page % 2], posts[0], replies=9, page=page))
        posts[page].state = "deleted"
        world.advance(200)
    assert [i for page in pages for i in ids(page["tweets"])] == ids(posts)
    assert [page["has_more"] for page in pages] == [True, True, False, False]
    assert ids(pages[2]["replies"]) == ids(replies)
    assert "ends before this page" in notes(pages[3])


async def test_an_empty_answer_is_checked_against_the_posts_counts(client, scene):
    post = scene.post(ago=60, replies=12)
    replies = scene.posts(12, username="bob", reply_to=post)
    scene.lists.empty |= {"replies", "quotes"}
    scene.lists.quote_count = 4
    thread = await thread_of(client, post, replies=20)
    assert (ids(thread["replies"]), thread["complete"], notes(thread)) == (ids(replies), True, "")
    thread = await thread_of(client, post, quotes=5)
    assert not thread["complete"] and "counts 4 quotes, but X gave 0" in notes(thread)

    replies[0].state = "protected"
    thread = await thread_of(client, post, replies=21)
    assert thread["complete"] and "counts 12 replies, but X gave 11" in notes(thread)


async def test_the_most_replies_that_can_be_asked_for_all_come(client, scene):
    post = scene.post(ago=60, replies=200)
    replies = scene.posts(200, username="bob", reply_to=post)
    options = {"replies": 200, "detail": "brief"}
    pages = [await thread_of(client, post, page=page, **options) for page in (1, 2, 3, 4)]
    assert [i for page in pages for i in ids(page["replies"])] == ids(replies)


async def test_replies_that_lie_too_deep_in_a_conversation_make_it_incomplete(client, scene):
    posts = scene.thread(2)
    scene.posts(30, ago=60, username="bob", reply_to=posts[1])
    scene.posts(200, username="carol", reply_to=posts[0])
    thread = await thread_of(client, posts[1], replies=30, detail="brief")
    assert (len(thread["replies"]), thread["complete"]) == (20, False)


@pytest.mark.parametrize(("length", "deleted"), [(5, [2]), (9, [1, 5]), (50, [3])])
async def test_a_thread_is_followed_past_deleted_posts(client, scene, length, deleted):
    posts = scene.thread(length)
    for place in deleted:
        posts[place].state = "deleted"
    thread = await client.call("get_thread", tweet=posts[0].id, detail="brief")
    assert (ids(thread["tweets"]), thread["complete"]) == (ids(posts), False)
    assert all(posts[place].id in notes(thread) for place in deleted)


async def test_the_authors_side_talk_is_not_the_thread(client, scene):
    posts = scene.thread(2)
    parent = scene.post(ago=60, username="bob", reply_to=posts[0])
    for _ in range(70):
        parent = scene.post(reply_to=parent)
    thread = await thread_of(client, posts[0])
    assert (ids(thread["tweets"]), thread["complete"]) == (ids(posts), True)
    assert "no search could tell" in notes(thread)


async def test_the_search_for_a_threads_rest_runs_beside_the_first_look(client, scene, x):
    post = scene.post()
    x.gate["fxtwitter"] = gate = asyncio.Event()
    call = asyncio.create_task(thread_of(client, post))
    async with asyncio.timeout(10):
        while x.requests["fxtwitter"] < 2:
            await asyncio.sleep(0.01)
    gate.set()
    assert (await call)["complete"] and x.requests["fxtwitter"] == 2
