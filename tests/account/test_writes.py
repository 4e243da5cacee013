"""Approved writes on X's page, and what proves them."""

import asyncio

import pytest
from aiohttp import web

from tests.standins.x import json_reply
from tests.standins.x_web import replies
from tests.standins.x_web.site import cut_off, hang_up, never
from tests.support.replicas import eventually


@pytest.fixture
def post(x):
    """A reply with an ancestor, a quote and a reply of its own, each with buttons."""
    post = x.add("Wanted", reply_to=x.add("Ancestor"), quoted=x.add("Quoted"))
    x.add("A reply that quotes it", reply_to=post, quoted=post)
    return post


async def test_a_post_is_published_exactly_over_any_draft(agent, site, x, write):
    site.quirks = {"draft"}
    result = await write(agent, "post_tweet", text=" R&D  <b>🙂\r\n\r\nsee @bob \n")
    (made,) = x.posts.values()
    assert (made.text, made.reply_to) == ("R&D  <b>🙂\n\nsee @bob", None)
    assert (result["outcome"], result["url"]) == ("done", made.url)


async def test_a_reply_goes_to_the_wanted_post(agent, site, x, post, write):
    result = await write(agent, "post_tweet", text="Thanks", reply_to=post.url)
    assert x.posts[result["url"].rpartition("/")[2]].reply_to is post


@pytest.mark.parametrize(
    ("action", "state"),
    [("like", "favorited"), ("repost", "retweeted"), ("bookmark", "bookmarked")],
)
async def test_a_press_and_its_undoing_land_on_the_wanted_post(
    agent, site, post, write, action, state
):
    done = await write(agent, "engage_tweet", tweet=post.url, action=action)
    assert (done["outcome"], site.marks) == ("done", {(state, post.id)})
    undone = await write(agent, "engage_tweet", tweet=post.id, action=f"un{action}")
    assert (undone["outcome"], site.marks, len(site.writes)) == ("done", set(), 2)


async def test_a_button_that_is_already_on_is_not_pressed_off(agent, site, post, write):
    site.marks = {("favorited", post.id)}
    result = await write(agent, "engage_tweet", tweet=post.id, action="like")
    assert (result["outcome"], site.writes) == ("done", [])


async def test_the_state_of_a_neighbour_is_not_taken_for_the_posts_own(agent, site, post, write):
    site.marks = {("favorited", post.reply_to.id), ("favorited", post.quoted.id)}
    await write(agent, "engage_tweet", tweet=post.id, action="like")
    assert site.writes == [("FavoriteTweet", {"tweet_id": post.id})]


async def test_nothing_is_pressed_when_the_page_draws_only_other_posts(
    world, site, agent_key, post, write
):
    site.quirks = {"no_focal"}
    agent = (await world.start(timeout=3)).client(agent_key)
    result = await write(agent, "engage_tweet", tweet=post.id, action="like")
    assert (result["outcome"], site.writes) == ("refused", [])


async def test_nothing_is_pressed_for_a_post_that_is_gone(agent, site, write):
    result = await write(agent, "engage_tweet", tweet="123", action="repost")
    assert (result["outcome"], site.writes) == ("refused", [])
    assert "no such post" in result["notes"][0]


async def test_a_request_other_than_the_approved_one_never_leaves(agent, site, post, write):
    site.quirks = {"crossed_wires"}
    like = await write(agent, "engage_tweet", tweet=post.id, action="like")
    reply = await write(agent, "post_tweet", text="Thanks", reply_to=post.id)
    site.quirks = {"draft_picture"}
    pictured = await write(agent, "post_tweet", text="Just words")
    assert {result["outcome"] for result in (like, reply, pictured)} == {"refused"}
    assert site.writes == []


async def test_a_page_that_repeats_its_request_makes_one_write(agent, site, write):
    site.quirks = {"sends_twice"}
    assert (await write(agent, "post_tweet", text="Once"))["outcome"] == "done"
    assert len(site.writes) == 1


async def test_a_submit_button_that_is_slow_to_take_clicks_is_waited_for(agent, site, write):
    site.quirks = {"slow_submit"}
    assert (await write(agent, "post_tweet", text="Patience"))["outcome"] == "done"


@pytest.mark.parametrize(
    ("quirk", "outcome"),
    [
        ("reloads", "refused"),
        ("no_menu", "refused"),
        ("sends_on_leaving", "refused"),
        ("renamed_writes", "unknown"),
    ],
)
async def test_a_press_is_refused_only_if_no_request_left_or_still_can(
    world, site, agent_key, post, write, quirk, outcome
):
    site.quirks = {quirk}
    agent = (await world.start(timeout=3)).client(agent_key)
    result = await write(agent, "engage_tweet", tweet=post.id, action="repost")
    await agent.call("get_notifications")  # by now a last request would have arrived
    sent = [name for name, _ in site.calls if name.startswith("CreateRetweet")]
    assert (result["outcome"], bool(sent)) == (outcome, outcome == "unknown")


@pytest.mark.parametrize("code", [326, 32])
@pytest.mark.parametrize("reply", [False, True], ids=["post", "reply"])
async def test_nothing_is_sent_from_a_page_that_was_told_of_a_lock_or_a_lost_login(
    agent, site, post, approved, code, reply
):
    async def late(_):
        await asyncio.sleep(0.5)  # the composer is ready long before
        return json_reply(replies.failure(code))

    site.answers["HomeTimeline"] = late
    target = {"reply_to": post.id} if reply else {}
    confirming = await approved(agent, "post_tweet", text="Hi", **target)
    assert (await agent.outcome("post_tweet", **confirming), site.writes) == ("login_required", [])


async def test_an_error_inside_http_200_is_a_refusal(agent, site, write):
    site.answers["CreateTweet"] = replies.failure(187)
    result = await write(agent, "post_tweet", text="Again")
    assert (result["outcome"], "url" in result) == ("refused", False)
    assert "duplicate" in result["notes"][0]


async def server_error(_):
    return web.Response(status=503, text="<html>Over capacity</html>")


@pytest.mark.parametrize(
    "answer",
    [cut_off, hang_up, server_error, {"data": {"create_tweet": {"tweet_results": {}}}}],
    ids=["cut off", "hung up", "server error", "no post"],
)
async def test_a_write_whose_answer_is_lost_is_unknown_and_not_repeated(
    agent, site, approved, answer
):
    site.answers["CreateTweet"] = answer
    confirming = await approved(agent, "post_tweet", text="Did it go?")
    outcomes = [(await agent.call("post_tweet", **confirming))["outcome"] for _ in range(2)]
    assert (outcomes, len(site.writes)) == (["unknown", "unknown"], 1)

    anew = await agent.call("post_tweet", text="Did it go?")
    assert anew["outcome"] == "needs_approval"
    assert (
        b"may already have happened"
        in (await agent.send("GET", f"/approvals/{anew['approval_id']}")).body
    )


async def test_the_intent_is_logged_first_and_outlives_a_replica_that_dies(
    world, agent, agent_key, site, approved
):
    site.answers["CreateTweet"] = never
    doomed = await world.spawn()
    confirming = await approved(agent, "post_tweet", text="Last words")
    call = asyncio.create_task(doomed.client(agent_key).rest("post_tweet", **confirming))
    await eventually(lambda: site.writes, 60)
    await doomed.kill()
    await asyncio.gather(call, return_exceptions=True)

    assert (await agent.call("post_tweet", **confirming))["outcome"] == "unknown"
    assert len(site.writes) == 1
    assert " intent " in (await world.run("account", "audit")).stdout.splitlines()[-1]


async def test_a_write_goes_on_when_its_caller_hangs_up(agent, site, approved):
    may_answer = asyncio.Event()

    async def slowly(_):
        await may_answer.wait()
        return json_reply(site.usual_answer("CreateTweet", {"tweet_text": "Slow"}))

    site.answers["CreateTweet"] = slowly
    confirming = await approved(agent, "post_tweet", text="Slow")
    call = asyncio.create_task(agent.call("post_tweet", **confirming))
    await eventually(lambda: site.writes, 60)
    call.cancel()
    assert (await agent.call("post_tweet", **confirming))["outcome"] == "unknown"
    may_answer.set()

    async def settled():
        return "`done`" in (await agent.call("post_tweet", **confirming))["notes"][0]

    await eventually(settled)
    assert len(site.writes) == 1


async def test_two_replicas_confirming_at_once_make_one_write(
    world, agent, agent_key, site, approved
):
    other = (await world.start()).client(agent_key)
    confirming = await approved(agent, "post_tweet", text="Only once")
    calls = (client.call("post_tweet", **confirming) for client in (agent, other) * 3)
    outcomes = [result["outcome"] for result in await asyncio.gather(*calls)]
    assert (outcomes.count("done"), len(site.writes)) == (1, 1)


async def test_an_approval_survives_a_failure_before_the_press(agent, site, approved):
    confirming = await approved(agent, "post_tweet", text="Later")
    site.session = "signed_out"
    assert await agent.outcome("post_tweet", **confirming) == "login_required"
    site.session = "signed_in"
    assert (await agent.call("post_tweet", **confirming))["outcome"] == "done"


async def test_an_automation_warning_stops_the_account(agent, site, write):
    site.answers["CreateTweet"] = replies.failure(226)
    result = await write(agent, "post_tweet", text="Beep")
    assert result["outcome"] == "refused"
    assert "xgate account resume acme" in result["notes"][-1]
    assert await agent.outcome("get_notifications") == "login_required"
    assert "is stopped" in (await agent.error("post_tweet", text="Boop")).message


async def test_the_daily_sending_limit_rests_writes_but_not_reads(agent, site, write, approved):
    site.answers["CreateTweet"] = replies.failure(344)
    assert (await write(agent, "post_tweet", text="One"))["outcome"] == "refused"
    confirming = await approved(agent, "post_tweet", text="Two")
    assert await agent.outcome("post_tweet", **confirming) == "rate_limited"
    assert await agent.outcome("get_notifications") == "ok"
