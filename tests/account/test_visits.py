"""The account's browser, login, pace and stops."""

import asyncio
import time

import pytest
from aiohttp import web

from tests.account.conftest import AGENT, ids
from tests.standins.x import json_reply
from tests.standins.x_web import replies
from tests.standins.x_web.chrome import Chrome, launcher
from tests.standins.x_web.site import hang_up, never
from tests.support.redis_server import free_port
from tests.support.replicas import eventually

READS = {"get_account_feed", "get_notifications"}
WRITES = {"post_tweet", "engage_tweet"}


async def state(client, live=False):
    return (await client.call("status", live=live))["account"]["state"]


async def test_the_tools_need_the_scope_the_account_and_allow_writes(world, site, chrome):
    world.tenant("viewer", account={"cdp_url": chrome.url})
    offered = {
        world.key(name="all", scopes=AGENT): READS | WRITES,
        world.key(name="feeds", scopes=["account"]): READS,
        world.key(name="plain"): set(),
        world.key("viewer", scopes=AGENT): READS,
        world.key("globex", scopes=AGENT): set(),
    }
    replica = await world.start()
    for key, tools in offered.items():
        assert (await replica.client(key).tools()).keys() & (READS | WRITES) == tools
    assert "account" not in await replica.client(list(offered)[2]).call("status", live=False)


async def test_bad_input_is_refused_before_the_browser_is_touched(world, site, agent_key):
    # With no Chrome there, touching it would be `unavailable`.
    nowhere = f"http://127.0.0.1:{free_port()}"
    world.tenant("acme", account={"cdp_url": nowhere, "allow_writes": True})
    agent = (await world.start()).client(agent_key)
    for tool, arguments in [
        ("post_tweet", {"text": ""}),
        ("post_tweet", {"text": " \r\n\u200b"}),
        ("post_tweet", {"text": "x" * 281}),
        ("post_tweet", {"text": "Hi", "reply_to": "https://example.org/alice/status/20"}),
        ("post_tweet", {"text": "Hi", "reply_to": " "}),
        ("post_tweet", {"text": "Hi", "reply_to": ""}),
        ("post_tweet", {"text": "Hi\0there"}),
        ("get_account_feed", {"feed": "user", "target": "https://x.com/alice/likes"}),
        ("get_account_feed", {"feed": "user", "target": "x.com/Alice/with_replies/?s=20"}),
        ("get_account_feed", {"target": "https://x.com/search?q=cats&f=user"}),
        ("engage_tweet", {"tweet": "https://x.com.example.org/a/status/20", "action": "like"}),
        ("engage_tweet", {"tweet": "20", "action": "delete"}),
        ("get_account_feed", {}),
        ("get_account_feed", {"feed": "list"}),
        ("get_account_feed", {"feed": "list", "target": "https://x.com/alice/status/20"}),
        ("get_account_feed", {"feed": "home", "target": "alice"}),
        ("get_account_feed", {"feed": "user", "target": "logout"}),
        ("get_account_feed", {"feed": "user", "target": "https://x.com/alice/status/20"}),
        ("get_account_feed", {"feed": "thread", "target": "https://x.com/alice"}),
        ("get_account_feed", {"target": "https://example.org/home"}),
        ("get_account_feed", {"target": "https://x.com/messages"}),
        ("get_account_feed", {"feed": "home", "limit": 31}),
    ]:
        assert await agent.outcome(tool, **arguments) == "invalid_argument", arguments
    too_long = await agent.error("get_account_feed", feed="search", target="x" * 513)
    assert (too_long.code, "`target`" in too_long.message) == ("invalid_argument", True)
    error = await agent.error("get_notifications")
    assert (error.code, "cdp_url" in error.message) == ("unavailable", True)
    assert nowhere not in error.message


async def test_signed_out_is_login_required_with_what_to_run(agent, site):
    assert await state(agent) == "unchecked"
    site.answers["Bookmarks"] = replies.failure(32)  # the page draws, but the login was revoked
    for site.session in ("signed_out", "guest", "signed_in"):
        error = await agent.error("get_account_feed", feed="bookmarks")
        assert (error.code, "`xgate account login acme`" in error.message) == (
            "login_required",
            True,
        )
    assert (await agent.rest("get_account_feed", feed="bookmarks")).status == 412
    assert await state(agent) == "login_required"
    assert await state(agent, live=True) == "ok"


async def test_a_page_that_never_finishes_loading_is_not_called_signed_out(
    world, site, agent_key, x
):
    async def endless(request):
        response = web.StreamResponse(headers={"Content-Type": "text/html"})
        await response.prepare(request)
        await response.write(b"<!doctype html><body>Loading")
        await never(request)

    x.faults["x"] = endless
    agent = (await world.start(timeout=1.5)).client(agent_key)
    assert await agent.outcome("get_notifications") == "unavailable"


async def block_page(_):
    return web.Response(status=400, text="<html>Blocked</html>", content_type="text/html")


@pytest.mark.parametrize(
    ("session", "answer"),
    [
        ("locked", None),
        ("challenged", None),
        ("signed_in", replies.failure(326)),
        ("signed_in", block_page),
    ],
    ids=["lock page", "challenge", "lock code", "block page"],
)
async def test_a_lock_or_challenge_stops_every_replica_until_resume(
    world, agent, agent_key, site, session, answer
):
    other = (await world.start()).client(agent_key)
    site.session, site.answers["NotificationsTimeline"] = session, answer
    assert "`xgate account resume acme`" in (await agent.error("get_notifications")).message

    site.session, site.answers, site.pages = "signed_in", {}, []
    world.advance(7 * 86400)
    assert await other.outcome("get_notifications") == "login_required"
    assert (await state(other), site.pages) == ("stopped", [])
    assert "is resumed" in (await world.run("account", "resume")).stdout
    assert await agent.outcome("get_notifications") == "ok"


async def test_a_stop_stays_with_the_chrome_whoever_names_it_and_however(
    world, agent, site, chrome
):
    site.session = "locked"
    await agent.error("get_notifications")
    site.session, site.pages = "signed_in", []
    del world.tenants["acme"]
    key = world.key("globex", scopes=AGENT)
    for url in (
        f"{chrome.url}/",
        f"HTTP://LocalHost:{chrome.port}",
        f"ws://127.0.0.1:{chrome.port}/devtools/browser/1",
    ):
        world.tenant("globex", account={"cdp_url": url})
        await world.reload()
        other = world.replicas[0].client(key)
        assert (await other.outcome("get_notifications"), site.pages) == ("login_required", []), url


async def test_a_stop_holds_for_every_spelling_of_a_profile(world, site, agent_key):
    (world.folder / "link").symlink_to(world.folder)
    world.tenant("acme", account={"profile_dir": f"{world.folder}/profile"})
    world.tenant("globex", account={"profile_dir": f"{world.folder}/link/./profile/"})
    key, site.session = world.key("globex", scopes=AGENT), "locked"
    replica = await world.start(chrome_bin=launcher(world.folder))
    await replica.client(agent_key).error("get_notifications")
    assert await state(replica.client(key)) == "stopped"


@pytest.mark.parametrize(("code", "wanted"), [(326, "stopped"), (32, "login_required")])
async def test_a_page_that_draws_is_not_ok_while_x_refuses_its_calls(
    world, agent, site, code, wanted
):
    site.answers["HomeTimeline"] = replies.failure(code)
    assert await state(agent, live=True) == wanted
    login = await world.run("account", "login")
    assert (login.code != 0, login.stdout) == (True, "")


@pytest.mark.parametrize(("code", "wanted"), [(326, "stopped"), (88, "ok")])
async def test_a_lock_counts_on_any_call_of_the_page_and_a_limit_does_not(
    agent, site, code, wanted
):
    async def after_the_other(_):
        await asyncio.sleep(0.5)
        return json_reply(replies.timeline([]))

    site.answers = {"HomeTimeline": replies.failure(code), "Bookmarks": after_the_other}
    await agent.outcome("get_account_feed", feed="bookmarks")
    assert await state(agent) == wanted


async def test_status_tells_of_the_last_visit(agent, site):
    for code, wanted in [
        (32, "login_required"),
        (29, "down"),
        (32, "login_required"),
        (88, "throttled"),
    ]:
        site.answers["Bookmarks"] = replies.failure(code)
        await agent.error("get_account_feed", feed="bookmarks")
        assert await state(agent) == wanted


async def test_error_pages_and_killed_replicas_leave_no_tabs(world, site, agent_key, x):
    async def outage(_):
        return web.Response(status=503, text="<html>x", content_type="text/html")

    chrome = world.keep(Chrome())
    world.tenant("acme", account={"cdp_url": chrome.url})
    site.answers["Bookmarks"] = never
    doomed = await world.spawn()
    call = asyncio.create_task(doomed.client(agent_key).rest("get_account_feed", feed="bookmarks"))
    await eventually(lambda: ("Bookmarks", {}) in site.calls, 60)
    await doomed.kill()
    await asyncio.gather(call, return_exceptions=True)
    world.advance(60)  # its lease runs out

    replica = await world.start()
    x.faults["x"] = outage
    for _ in range(4):
        assert await replica.client(agent_key).outcome("get_notifications") == "unavailable"
    await replica.stop()
    assert chrome.tabs() == ["about:blank"]


async def test_xs_limits_rest_the_account_for_as_long_as_x_says(world, agent, site):
    async def limited(_):
        reset = {"x-rate-limit-reset": str(int(time.time()) + 300)}
        return web.Response(status=429, text="Rate limit exceeded", headers=reset)

    site.answers["HomeTimeline"] = limited
    response = await agent.rest("get_account_feed", feed="home")
    assert (response.status, 240 < int(response.headers["Retry-After"]) <= 300) == (429, True)
    assert (await agent.outcome("get_notifications"), site.pages) == ("rate_limited", ["/home"])

    world.advance(301)
    prompt = replies.item("messageprompt-1", {"itemType": "TimelineMessagePrompt"})
    site.answers["HomeTimeline"] = replies.timeline([prompt])
    assert "daily limit" in (await agent.error("get_account_feed", feed="home")).message


async def test_one_chrome_has_one_pace_over_replicas_and_tenants(world, site, chrome, agent_key):
    world.tenant("globex", account={"cdp_url": chrome.url})
    site.fill("home", 30)
    both = (agent_key, world.key("globex", scopes=AGENT))
    first, second = [(await world.start(account_reads=3)).client(key) for key in both]
    assert (await first.call("get_account_feed", feed="home", limit=30))["count"] == 30  # 2 reads
    cut = await second.call("get_account_feed", feed="home", limit=30)
    assert (cut["count"], "pace of 3 reads" in cut["notes"][0]) == (20, True)
    assert await first.outcome("get_notifications") == "rate_limited"


async def test_replicas_take_turns_at_the_browser(world, agent, agent_key, site, x):
    other = (await world.start()).client(agent_key)
    home, following = site.fill("home", 10), site.fill("following", 10)
    await other.call("get_account_feed", feed="home")  # its browser is warm now
    site.pages, x.gate["x"], before = [], asyncio.Event(), x.requests["x"]
    first = asyncio.create_task(agent.call("get_account_feed", feed="home"))
    await eventually(lambda: x.requests["x"] > before, 60)

    def tries():
        return world.replicas[1].metric("xgate_store_trips_total", store="state")

    async def kept_trying(start):
        return await tries() > start + 8

    start = await tries()
    second = asyncio.create_task(other.call("get_account_feed", feed="following"))
    await eventually(lambda: kept_trying(start))
    assert x.requests["x"] == before + 1
    x.gate["x"].set()
    assert (ids(await first), ids(await second)) == (home, following)


async def test_without_redis_the_account_is_left_alone(world, site, own_redis, agent_key):
    agent = (await world.start()).client(agent_key)
    own_redis.freeze()
    assert await agent.outcome("get_notifications") == "unavailable"
    assert await agent.outcome("post_tweet", text="Hello") == "unavailable"
    assert (await state(agent), site.pages) == ("down", [])


async def test_a_stop_is_saved_once_redis_is_back(world, site, own_redis, agent_key):
    async def locked_as_redis_goes(_):
        own_redis.stop()
        return json_reply(replies.failure(326))

    site.answers["NotificationsTimeline"] = locked_as_redis_goes
    agent, other = [(await world.start()).client(agent_key) for _ in range(2)]
    assert await agent.outcome("get_notifications") == "login_required"
    own_redis.start()

    async def stopped_elsewhere():
        return await state(other) == "stopped"

    assert await eventually(stopped_elsewhere)


async def test_one_tab_is_used_and_a_restarted_chrome_is_found_again(world, site, agent_key):
    chrome = world.keep(Chrome())
    world.tenant("acme", account={"cdp_url": chrome.url})
    replica = await world.start()
    agent = replica.client(agent_key)
    for _ in range(3):
        await agent.call("get_notifications")
    await eventually(lambda: sorted(chrome.tabs()) == ["about:blank", "about:blank#xgate"])

    chrome.stop()
    assert await agent.outcome("get_notifications") == "unavailable"
    assert await state(agent) == "down"
    chrome.start()
    assert await agent.outcome("get_notifications") == "ok"
    await replica.stop()
    assert chrome.tabs() == ["about:blank"]


async def test_login_signs_in_a_profile_that_a_running_gateway_holds(world, site, agent_key, write):
    profile = world.folder / "profile"
    world.tenant("acme", account={"profile_dir": str(profile), "allow_writes": True})
    world.settings["chrome_bin"] = launcher(world.folder)
    site.session = "needs_cookie"
    agent = (await world.start()).client(agent_key)
    assert await agent.outcome("get_notifications") == "login_required"

    finished = await world.run("account", "login")
    assert (finished.code, finished.stdout) == (0, "The account of acme is signed in.\n"), finished
    assert await agent.outcome("get_notifications") == "ok"
    site.answers["CreateTweet"] = hang_up
    assert (await write(agent, "post_tweet", text="Hello"))["outcome"] == "unknown"
    assert len(site.writes) == 1
    assert profile.stat().st_mode & 0o777 == 0o700


async def test_doctor_and_login_look_at_an_attached_chrome(world, site, agent_key):
    site.session = "signed_out"
    report = (await world.run("doctor")).stdout
    assert "login_required" in report
    assert "xgate account login acme" in report
    site.session = "signed_in"
    assert (await world.run("account", "login", "acme")).code == 0


async def test_without_the_extra_all_else_works_and_the_account_says_what_to_install(
    world, real_redis, x
):
    (world.folder / "playwright.py").write_text("raise ImportError")
    world.tenant("acme", account={"profile_dir": "profile", "allow_writes": True})
    key = world.key(scopes=AGENT)
    agent = (await world.spawn(PYTHONPATH=world.folder)).client(key)
    assert await agent.outcome("get_tweet", tweet=x.add().id) == "ok"
    assert "xgate[account]" in (await agent.error("get_notifications")).message
    assert "xgate[account]" in (await agent.error("post_tweet", text="Hello")).message
    assert "xgate[account]" in (await agent.call("status"))["account"]["fix"]
