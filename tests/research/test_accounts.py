"""get_user and get_user_tweets."""

from tests.research.conftest import fail_all, ids, notes
from tests.standins.research import DAY, HOUR


def timeline(client, username="alice", **arguments):
    return client.call("get_user_tweets", username=username, **arguments)


async def test_a_timeline_is_newest_first_with_reposts_marked(client, scene):
    scene.lists.pinned = pinned = scene.post("pinned", 90 * DAY)
    repost = scene.post("theirs", 2 * HOUR, username="bob", reposted_by="alice")
    own = scene.post("mine", HOUR)
    scene.post("not hers", username="bob")
    found = await timeline(client, "https://x.com/Alice")
    assert ids(found["tweets"]) == ids([own, repost, pinned])
    assert (found["live"], found["tweets"][1]["reposted_by"]) == (True, "alice")
    assert ids((await timeline(client, freshness="day"))["tweets"]) == ids([own, repost])
    assert "reposted_by" not in await client.call("get_tweet", tweet=repost.id)


async def test_an_account_that_only_reposts_has_a_timeline(client, scene, x):
    scene.lists.pinned = scene.post("pinned", 90 * DAY)
    reposts = scene.posts(200, username="bob", reposted_by="alice")
    found = await timeline(client, freshness="week")
    assert (ids(found["tweets"]), found["has_more"]) == (ids(reposts[::-1][:10]), True)
    assert x.requests["fxtwitter"] == 1


async def test_a_timeline_that_fails_is_searched_for(client, scene):
    post = scene.post()
    scene.lists.dark.add("timeline")
    found = await timeline(client)
    assert (ids(found["tweets"]), found["live"]) == ([post.id], True)
    assert "come from a search" in notes(found)


async def test_without_fxtwitter_a_timeline_comes_from_an_index(dark_client, scene):
    posts = scene.posts(3)
    scene.post("about alice", username="bob")
    found = await timeline(dark_client)
    assert (ids(found["tweets"]), found["live"]) == (ids(posts[::-1]), False)


async def test_a_silent_a_protected_and_a_missing_account_are_told_apart(client, scene):
    scene.lists.account("quiet", statuses=0)
    scene.lists.account("locked", protected=True)
    for _ in range(2):
        assert "no posts match" in notes(await timeline(client, "quiet"))
        assert "protected" in notes(await timeline(client, "locked"))
        assert await client.outcome("get_user_tweets", username="nobody") == "not_found"


async def test_a_profile_has_its_counts_however_it_is_named(client, scene, x):
    scene.lists.account("Alice", description="Fish & chips", followers=7, following=0)
    for username in ("alice", " @ALICE\n", "https://twitter.com/Alice?s=20", "x.com/alice/"):
        user = await client.call("get_user", username=username)
        assert (user["username"], user["url"]) == ("Alice", "https://x.com/Alice")
        assert (user["bio"], user["followers"], user["following"]) == ("Fish & chips", 7, 0)
    assert "banner_url" not in user
    assert x.requests == {"fxtwitter": 1}


async def test_without_fxtwitter_a_profile_has_no_counts_and_says_so(dark_client, scene):
    scene.lists.account("alice", description='Fish & "chips"')
    user = await dark_client.call("get_user", username="alice")
    assert (user["bio"], "followers" in user) == ('Fish & "chips"', False)
    assert "no counts" in notes(user)
    assert await dark_client.outcome("get_user", username="nobody") == "unavailable"


async def test_counts_come_back_a_minute_after_an_outage(world, client, scene, x):
    scene.lists.account("alice")
    x.faults["fxtwitter"] = 503
    assert "followers" not in await client.call("get_user", username="alice")
    x.faults.clear()
    world.advance(61)
    assert "followers" in await client.call("get_user", username="alice")


async def test_an_account_is_not_found_only_on_evidence(client, scene, x):
    scene.lists.account("banned", suspended=True)
    assert "suspended" in (await client.error("get_user", username="banned")).message
    assert await client.outcome("get_user", username="nobody") == "not_found"
    fail_all(x)
    assert await client.outcome("get_user", username="alice") == "unavailable"


async def test_a_malformed_handle_is_refused_before_any_request(client, x):
    for tool in ("get_user", "get_user_tweets"):
        for username in ("", "a b", "../2/search", "x" * 16, "https://x.com/search"):
            assert await client.outcome(tool, username=username) == "invalid_argument"
    assert not x.requests


async def test_an_empty_timeline_is_not_believed(client, scene):
    post = scene.post()
    scene.lists.empty.add("timeline")
    assert ids((await timeline(client))["tweets"]) == [post.id]
    scene.lists.account("bob", statuses=12)
    said = notes(await timeline(client, "bob"))
    assert "counts 12" in said and "no posts match" not in said


async def test_an_old_pinned_post_comes_after_pages_of_reposts(client, scene):
    scene.lists.pinned = pinned = scene.post("pinned", 400 * DAY)
    reposts = scene.posts(45, username="bob", reposted_by="alice")
    found = await timeline(client, limit=60, detail="brief")
    assert ids(found["tweets"]) == ids([*reposts[::-1], pinned])


async def test_freshness_says_when_it_leaves_out_a_repost_that_may_be_new(client, scene):
    scene.lists.account("alice")
    scene.post("theirs", 9 * DAY, username="bob", reposted_by="alice")
    assert "Reposts of older posts" in notes(await timeline(client, freshness="day"))
    scene.posts(2, ago=8 * DAY)  # made after the repost, so that is old too
    assert "Reposts" not in notes(await timeline(client, freshness="week"))
