"""Reading X as the account, with a real Chromium."""

import pytest

from tests.account.conftest import AGENT, ids
from tests.standins.x import json_reply
from tests.standins.x_web import replies
from tests.standins.x_web.site import cut_off, never


async def test_each_feed_gives_its_own_posts_without_adverts_or_other_timelines(agent, site):
    site.fill("list 1", 1)
    site.fill("notifications", 1)
    cases = {
        "home": {"feed": "home"},
        "following": {"feed": "following"},
        "mentions": {"feed": "mentions"},
        "bookmarks": {"feed": "bookmarks"},
        "list 42": {"feed": "list", "target": "42"},
        "search Latest post": {"feed": "search", "target": "post"},
        "search Top post": {"feed": "search", "target": "post", "sort": "relevance"},
        "user bob": {"feed": "user", "target": " @Bob "},
    }
    wanted = {name: site.fill(name, 3) for name in cases}
    for name, arguments in cases.items():
        assert ids(await agent.call("get_account_feed", limit=3, **arguments)) == wanted[name], name


async def test_a_link_names_its_own_feed_and_only_a_rebuilt_address_is_opened(agent, site):
    wanted = site.fill("list 42", 2)
    result = await agent.call("get_account_feed", target="<https://Twitter.com/i/lists/42?s=20>")
    assert (result["feed"], ids(result), site.pages) == ("list", wanted, ["/i/lists/42"])


async def test_home_is_found_on_another_tab_and_profiles_under_old_names(agent, site):
    site.quirks |= {"on_following", "old_names"}
    site.fill("following", 1)
    home, bob = site.fill("home", 1), site.fill("user bob", 1)
    assert ids(await agent.call("get_account_feed", feed="home")) == home
    assert ids(await agent.call("get_account_feed", feed="user", target="x.com/bob")) == bob


async def test_a_home_page_without_tabs_says_what_would_help(world, site, agent_key):
    site.quirks = {"no_tabs"}
    agent = (await world.start(timeout=4)).client(agent_key)
    message = (await agent.error("get_account_feed", feed="following")).message
    assert ("chooses this timeline" in message, "shortly" in message) == (True, False)


async def test_posts_come_whole_with_their_contributors(agent, site, x):
    text = "R&D <b> 🙂 " + "word " * 80 + "https://example.org/a?b=1&amp;c"
    quoted = x.add("Quoted", username="bob", name="Bob")
    site.feeds["home"] = [x.add(text, quoted=quoted), x.add(reposted_by="carol"), quoted]
    result = await agent.call("get_account_feed", feed="home")
    long, repost, _ = result["tweets"]
    assert (long["text"], long["quoted_tweet"]["text"]) == (text, "Quoted")
    assert (repost["reposted_by"], repost["metrics"]["likes"]) == ("carol", 3)
    assert result["contributors"] == [
        {"username": "alice", "name": "Alice", "posts": 2},
        {"username": "bob", "name": "Bob", "posts": 1},
    ]


async def test_cut_text_names_a_way_to_the_rest_that_works_for_protected_posts(agent, site, x):
    site.feeds["home"] = [x.add("word " * 1000 + "end") for _ in range(10)]
    result = await agent.call("get_account_feed", feed="home")
    assert "feed=thread" in result["notes"][-1]
    target = result["tweets"][0]["id"]
    whole = await agent.call("get_account_feed", feed="thread", target=target, limit=1)
    assert whole["tweets"][0]["text"].endswith("end")


async def test_scrolling_brings_more_pages_and_no_post_twice(agent, site):
    wanted = site.fill("home", 50)
    most = await agent.call("get_account_feed", feed="home", limit=45, detail="brief")
    assert (ids(most), most["has_more"]) == (wanted[:45], True)
    everything = await agent.call("get_account_feed", feed="home", limit=60, detail="brief")
    assert (ids(everything), everything["has_more"]) == (wanted, False)
    assert "notes" not in everything


async def test_a_failure_while_scrolling_keeps_the_posts_so_far_and_says_so(agent, site):
    wanted = site.fill("home", 30)

    async def first_page_only(request):
        first = request.method == "GET"
        return json_reply(site.usual_answer("HomeTimeline", {}) if first else replies.failure(29))

    site.answers["HomeTimeline"] = first_page_only
    result = await agent.call("get_account_feed", feed="home", limit=30)
    assert (ids(result), result["has_more"]) == (wanted[:20], True)
    assert "cut short" in result["notes"][0]


async def test_a_thread_has_ancestors_gaps_and_replies_but_no_recommendations(agent, site, x):
    root = x.add()
    deleted = x.add(reply_to=root, state="deleted")
    focal = x.add(reply_to=deleted)
    reply = x.add(reply_to=focal)
    result = await agent.call("get_account_feed", feed="thread", target=focal.url)
    assert ids(result) == [root.id, deleted.id, focal.id, reply.id]
    assert result["tweets"][1]["unavailable"] == "deleted"
    alone = await agent.call("get_account_feed", feed="thread", target=focal.id, limit=1)
    assert ids(alone) == [focal.id]
    assert "first 2 posts" in alone["notes"][0]


async def test_search_checks_its_filters_again(agent, site, x):
    liked = x.add("launch", likes=50)
    site.feeds["search Latest launch min_faves:10"] = [x.add("launch", likes=1), liked]
    result = await agent.call("get_account_feed", feed="search", target="launch min_faves:10")
    assert ids(result) == [liked.id]


async def test_notifications_keep_their_actors_together(agent, site, x):
    mine, mention = x.add("Mine", username="owner"), x.add("@owner hello", username="dave")
    site.feeds["notifications"] = [
        replies.notification("heart_icon", "Bob and Carol liked it", ["bob", "carol"], [mine]),
        replies.notification("recommendation_icon", "You might like", ["famous"]),
        replies.notification("person_icon", "Erin followed you", ["erin"], at="1746407901657"),
        mention,
    ]
    found = (await agent.call("get_notifications"))["notifications"]
    assert [(n["kind"], [a["username"] for a in n["actors"]], ids(n)) for n in found] == [
        ("like", ["bob", "carol"], [mine.id]),
        ("follow", ["erin"], []),
        ("mention", ["dave"], [mention.id]),
    ]
    assert [n["created_at"] for n in found[:2]] == ["2026-05-05T01:18:21Z", "2025-05-05T01:18:21Z"]


async def test_a_crowd_of_notifications_fits_a_result(agent, site, x):
    crowd = [f"fan{number}" for number in range(40)]
    site.feeds["notifications"] = [
        replies.notification("heart_icon", f"{n} " + "x" * 400, crowd, [x.add("y" * 900)] * 5)
        for n in range(30)
    ]
    response = await agent.rest("get_notifications", limit=30)
    assert len(response.json()["notifications"]) == 30
    assert len(response.body.decode()) <= 25_000


async def test_an_empty_feed_and_a_missing_one_are_different_answers(agent, site):
    empty = await agent.call("get_account_feed", feed="bookmarks")
    assert (empty["tweets"], empty["has_more"]) == ([], False)
    assert await agent.outcome("get_account_feed", feed="user", target="nobody") == "not_found"
    assert await agent.outcome("get_account_feed", feed="thread", target="123") == "not_found"


async def test_a_reply_that_is_not_recognised_is_an_error_and_never_an_empty_feed(agent, site):
    strange_post = replies.item("tweet-1", {"itemType": "TimelineTweet", "post": {}})
    for answer in [
        {"data": {"home": {"renamed": []}}},
        replies.failure(29),
        replies.timeline([]) | {"errors": [{"message": "LoadShed"}]},
        replies.timeline([replies.item("thing-1", {"itemType": "TimelineNovelty"})]),
        replies.timeline([strange_post]),
        ["not", "an", "object"],
    ]:
        site.answers["HomeTimeline"] = answer
        assert await agent.outcome("get_account_feed", feed="home") == "unavailable", answer


@pytest.mark.parametrize("answer", [None, cut_off, never], ids=["unasked", "cut off", "never"])
async def test_no_reply_is_an_error(world, site, agent_key, answer):
    site.quirks = set() if answer else {"silent"}
    site.answers["HomeTimeline"] = answer
    agent = (await world.start(timeout=1.5)).client(agent_key)
    assert await agent.outcome("get_account_feed", feed="home") == "unavailable"


async def test_errors_beside_good_data_are_only_warnings(agent, site):
    wanted = site.fill("home", 2)
    site.answers["HomeTimeline"] = replies.failure(37) | site.usual_answer("HomeTimeline", {})
    assert ids(await agent.call("get_account_feed", feed="home", limit=2)) == wanted


async def test_nothing_read_reaches_another_tenant_redis_or_the_log(world, agent, site, x):
    stranger = world.replicas[0].client(world.key("globex", scopes=AGENT))
    await world.reload()
    secret = x.add("CANARY for followers only")
    site.feeds["home"] = site.feeds["search Latest CANARY"] = [secret]
    for arguments in [
        {"feed": "home"},
        {"target": secret.url},
        {"target": "x.com/search?q=CANARY&f=live"},
    ]:
        assert ids(await agent.call("get_account_feed", limit=1, **arguments)) == [secret.id]

    names = world.redis.keys()
    assert [name for name in names if b"cache" in name or secret.id.encode() in name] == []
    assert [name for name in names if b"CANARY" in (world.redis.dump(name) or b"")] == []
    secret.state = "protected"  # as the keyless sources see it
    assert await stranger.outcome("get_tweet", tweet=secret.id) == "not_found"
    assert await agent.outcome("get_tweet", tweet=secret.id) == "not_found"
    assert (await stranger.rest("get_account_feed", feed="home")).status == 404
    assert "CANARY" not in world.replicas[0].log_path.read_text()
