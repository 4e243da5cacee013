"""What Grok is asked, and what the caller gets back."""

import asyncio
import json
from datetime import UTC, datetime

import pytest
from aiohttp import web

from tests.paid.conftest import GROK, charged, two_clients
from tests.standins.xai import KEY, event, response_of
from tests.support.replicas import eventually

TEAM = "0b9c6c1e-TEAM-ID"


def link(post):
    return f"https://x.com/i/status/{post.id}"


def checks(result):
    return [citation["check"] for citation in result["citations"]]


async def test_the_answer_is_verbatim_and_each_cited_post_comes_with_its_real_text(x, xai, client):
    short, long = x.add("Tea & <cake>"), x.add("word " * 200 + "end")
    answer = f"  She said **no** 🙂[[1]]({link(short)})\r\n&amp;\n"
    xai.says(answer, [link(short), link(long), short.url], usd=0.01615085)

    result = await client.call("grok_x_search", query="tea")

    assert result.pop("answer") == answer
    assert [c["tweet"]["text"] for c in result["citations"]] == [short.text, long.text]
    assert checks(result) == ["ok", "ok"]
    del result["citations"]
    assert result == {
        "state": "done",
        "sourced": True,
        "cost_usd": 0.01615085,
        "model": "grok-4.6",
        "backend": "api",
    }


async def test_the_request_is_not_stored_and_includes_the_last_day(xai, client):
    handles = [" @Jack", "https://x.com/NASA", "jack"]
    dates = {"from_date": "2025-12-01", "to_date": " 2025/12/31 "}
    await client.call("grok_x_search", query="tea", allowed_x_handles=handles, **dates)

    (body,) = xai.asked
    assert (body["store"], body["tool_choice"], body["max_turns"]) == (False, "required", 6)
    assert "acme" not in json.dumps(body) and len(body["safety_identifier"]) == 64
    assert body["tools"] == [
        {
            "type": "x_search",
            "allowed_x_handles": ["jack", "nasa"],
            "from_date": "2025-12-01",
            "to_date": "2026-01-01",
            "enable_image_understanding": True,
            "enable_video_understanding": True,
        }
    ]


async def test_each_citation_is_checked_against_the_post_itself(x, xai, client):
    last_second = datetime(2025, 6, 30, 23, 59, 59, tzinfo=UTC)
    good = x.add(created_at=last_second)
    late = x.add(created_at=datetime(2025, 7, 1, tzinfo=UTC))
    other = x.add(username="bob", created_at=last_second)
    gone = x.add(state="deleted")
    disguised = f"https://x.com/alice/status/{other.id}"
    elsewhere = f"https://x.com.example.org/i/status/{good.id}"
    xai.says("So.", [link(good), link(late), disguised, link(gone), elsewhere])

    result = await client.call(
        "grok_x_search", query="q", allowed_x_handles=["ALICE"], to_date="2025-06-30"
    )

    assert checks(result) == ["ok", "outside_filters", "outside_filters", "not_found", "unchecked"]
    assert ["tweet" in c for c in result["citations"]] == [True, True, True, False, False]


async def test_an_outage_leaves_citations_unchecked_and_a_repeat_checks_them_free(x, xai, client):
    xai.says("So.", [link(x.add())])
    x.faults = {"syndication": 500, "fxtwitter": 500}
    assert checks(await client.call("grok_x_search", query="q")) == ["unchecked"]
    x.faults = {}
    assert checks(await client.call("grok_x_search", query="q")) == ["ok"]
    assert len(xai.asked) == 1


async def test_sources_that_hang_do_not_cost_the_caller_the_answer(world, x, xai):
    key = world.key(scopes=GROK)
    client = (await world.start(call_deadline=1)).client(key)
    xai.says("So.", [link(x.add())])
    x.faults = {"syndication": "hang", "fxtwitter": "hang"}
    result = await client.call("grok_x_search", query="q")
    assert (result["answer"], checks(result)) == ("So.", ["unchecked"])


async def test_all_cited_posts_are_asked_for_at_once(x, xai, client):
    xai.says("So.", [link(x.add()) for _ in range(25)])
    x.gate["syndication"] = asyncio.Event()
    x.faults["fxtwitter"] = "hang"
    call = asyncio.create_task(client.call("grok_x_search", query="q"))
    await eventually(lambda: x.requests["syndication"] == 25)
    x.gate["syndication"].set()
    assert checks(await call) == ["ok"] * 25


async def test_an_answer_from_memory_is_unsourced_even_if_it_writes_a_link(x, xai, client):
    xai.says(f"I recall {x.add().url}.", searched=False)
    result = await client.call("grok_x_search", query="q")
    assert result["sourced"] is False
    assert "memory" in result["notes"][0] and "own text" in result["notes"][1]


async def test_web_citations_are_held_to_the_domains_and_never_fetched(x, xai, client):
    pages = ["https://docs.example.org/a", "https://notexample.org/", f"{x.url}/page"]
    xai.says("So.", pages)
    result = await client.call(
        "grok_web_search", query="q", allowed_domains="HTTPS://Example.org/", recency="Past  week"
    )
    assert xai.asked[0]["tools"] == [{"type": "web_search", "allowed_domains": ["example.org"]}]
    assert "past week" in xai.asked[0]["instructions"]
    assert checks(result) == ["unchecked", "outside_filters", "outside_filters"]
    assert set(x.requests) == {"xai"}


async def test_an_incomplete_answer_is_given_and_flagged(xai, client):
    xai.says("Half of", status="incomplete")
    result = await client.call("grok_x_search", query="q")
    assert result["answer"] == "Half of"
    assert any("incomplete" in note for note in result["notes"])


WHOLE = event("response.completed", response=response_of("Whole."))


@pytest.mark.parametrize(
    ("sent", "held_open", "outcome", "cost"),
    [
        (WHOLE, True, "ok", 0.01),
        (WHOLE.replace(b"\n", b"\r\n"), True, "ok", 0.01),
        (event("response.failed", response=response_of("", usd=0.03)), True, "unavailable", 0.03),
        (b"data: [DONE]\n\n", True, "unavailable", 0.5),
        (WHOLE.rstrip(), False, "ok", 0.01),
    ],
    ids=["completed", "crlf", "failed", "done", "no_blank_line"],
)
async def test_a_run_ends_at_its_last_event(world, x, xai, client, sent, held_open, outcome, cost):
    async def lingers(request):
        stream = web.StreamResponse()
        await stream.prepare(request)
        for piece in (event("response.output_text.delta", delta="[DONE]"), sent[:-1], sent[-1:]):
            await stream.write(piece)
            await asyncio.sleep(0)
        if held_open:
            await xai.may_finish.wait()
        return stream

    xai.may_finish.clear()
    x.faults["xai"] = lingers
    assert (await client.outcome("grok_x_search", query="q"), charged(world)) == (outcome, cost)


async def test_a_post_link_is_checked_whatever_touches_it(x, xai, client):
    forms = ["{}—it", "彼は{}によると", "{}'s", "_{}_", "**{}**", "{}[1]", "{}-ish", "see{}and"]
    posts = [x.add() for _ in range(2 * len(forms) - 1)]
    urls = [post.url for post in posts]
    bare = urls[: len(forms)] + [url.removeprefix("https://") for url in urls[len(forms) :]]
    pages = ["https://example.org/status/200.html", f"https://example.org/2020/{urls[0]}"]
    xai.says(" ".join([*map(str.format, forms * 2, bare), *pages, "notx.com/a/status/20"]))
    result = await client.call("grok_x_search", query="q")
    assert [citation["url"] for citation in result["citations"]] == urls + pages
    assert checks(result) == ["ok"] * len(urls) + ["unchecked"] * 2


async def test_a_link_that_names_the_wrong_author_is_pointed_out(x, xai, client):
    wrong, right = x.add(), x.add()
    text = f"x.com/bob/status/{wrong.id} and x.com/ALICE/status/{right.id}"
    xai.says(text, [link(wrong), link(right)])
    (note,) = (await client.call("grok_x_search", query="q"))["notes"]
    assert note.endswith(f": {wrong.id} is by @alice, not @bob.")


async def test_www_does_not_stand_for_other_subdomains(xai, client):
    xai.says("So.", [f"https://{host}example.org/" for host in ("docs.", "www.", "")])
    result = await client.call("grok_web_search", query="q", excluded_domains=["www.example.org"])
    assert checks(result) == ["unchecked", "outside_filters", "outside_filters"]


async def test_half_a_character_does_not_lose_the_answer(xai, client):
    xai.says("🙂 \ud83d \ude42 \\ud83d")
    assert (await client.call("grok_x_search", query="q"))["answer"] == "🙂 \ufffd \ufffd \\ud83d"


async def test_reading_on_never_pays_and_never_joins_two_answers(world, xai):
    one, two = await two_clients(world, world.key(scopes=GROK))

    async def read_on(offset):
        return await two.outcome("grok_x_search", query="q", answer_offset=offset)

    assert (await read_on(5), len(xai.asked)) == ("invalid_argument", 0)
    offsets = []
    for letter in "AB":
        xai.says(letter * 60_000)
        offsets.append((await one.call("grok_x_search", query="q", fresh=True))["next_offset"])
    assert [await read_on(offset) for offset in offsets] == ["invalid_argument", "ok"]
    world.advance(16 * 60)
    assert (await read_on(offsets[1]), charged(world)) == ("invalid_argument", 0.02)


@pytest.mark.parametrize("cited", [0, 25, 70])
async def test_a_huge_answer_fits_and_can_be_read_whole_for_one_payment(x, xai, client, cited):
    answer = 'A "line".\n' * 4000
    xai.says(answer, [link(x.add("long " * 50)) for _ in range(cited)])
    read, offset = "", 0
    while offset is not None:
        result = await client.call("grok_x_search", query="q", fresh=True, answer_offset=offset)
        assert len(json.dumps(result, separators=(",", ":"), ensure_ascii=False)) < 24_900
        assert checks(result) == ["ok"] * cited
        read, offset = read + result["answer"], result.get("next_offset")
    assert (read, len(xai.asked)) == (answer, 1)


async def test_a_client_that_asks_is_told_how_the_run_is_going(xai, client):
    heard = []

    async def on_progress(_done, _total, message):
        heard.append(message)
        xai.may_finish.set()

    xai.may_finish.clear()
    async with client.official() as official:
        result = await official.call_tool(
            "grok_x_search", {"query": "q"}, progress_callback=on_progress
        )
    assert result.structured_content["state"] == "done"
    assert heard[0].startswith("Grok is")


async def test_bad_input_is_refused_before_any_money_is_reserved(world, xai, client):
    x_search = [
        ({"query": " \n"}, "empty"),
        ({"query": "\u200b\u3164"}, "empty"),
        ({"query": "@"}, "empty"),
        ({"query": "q" * 8001}, "8000"),
        ({"allowed_x_handles": ["a"], "excluded_x_handles": ["b"]}, "not both"),
        ({"excluded_x_handles": [f"u{n}" for n in range(21)]}, "at most 20"),
        ({"allowed_x_handles": ["two words"]}, "one account"),
        ({"from_date": "2025-02-01", "to_date": "2025-01-01"}, "after"),
        ({"to_date": "2025-02-30"}, "no such day"),
        ({"to_date": "01/02/2025"}, "YYYY-MM-DD"),
        ({"from_date": "2999-01-01"}, "future"),
        ({"to_date": "1999-01-01"}, "first post"),
        ({"max_results": 0}, "max_results"),
    ]
    web_search = [
        ({"allowed_domains": ["a.org"], "excluded_domains": ["b.org"]}, "not both"),
        ({"allowed_domains": [f"d{n}.org" for n in range(6)]}, "at most 5"),
        ({"allowed_domains": ["a.org/blog"]}, "no path"),
        ({"allowed_domains": ["[a"]}, "not a domain"),
    ]
    for tool, cases in (("grok_x_search", x_search), ("grok_web_search", web_search)):
        for arguments, cause in cases:
            error = await client.error(tool, **{"query": "q"} | arguments)
            assert error.code == "invalid_argument" and cause in error.message
    assert not xai.asked and not world.redis.keys("*reservations*") and charged(world) == 0


async def test_every_refusal_is_classified_and_its_body_goes_nowhere(world, xai):
    clients = await two_clients(world, world.key(scopes=GROK))
    spent = "has used all available credits or reached its monthly spending limit"
    cases = [
        (400, "Incorrect API key provided.", "login_required", 0),
        (400, "Bad argument.", "invalid_argument", 0),
        (401, "No header.", "login_required", 0),
        (402, "Pay.", "budget_exhausted", 0),
        (403, "Blocked.", "login_required", 0),
        (403, "unauthenticated:bad-credentials", "login_required", 0),
        (403, "personal-team-blocked:spending-limit", "budget_exhausted", 0),
        (404, "No such model.", "unavailable", 0),
        (429, spent, "budget_exhausted", 0),
        (429, "subscription:free-usage-exhausted", "budget_exhausted", 0),
        (408, "Stream ended.", "unavailable", 0.5),
        (500, "Oops.", "unavailable", 0.5),
        (529, "Overloaded.", "unavailable", 0.5),
    ]
    for number, (status, words, code, cost) in enumerate(cases, 1):
        before = charged(world)
        xai.refuse(status, {"code": "x", "error": f"{words} Team {TEAM}, key {KEY}"})
        error = await clients[number % 2].error("grok_x_search", query="private question")
        assert (error.code, charged(world) - before, len(xai.asked)) == (code, cost, number)
        assert TEAM not in error.message and KEY not in error.message

    await eventually(lambda: sum(len(r.logs("call")) for r in world.replicas) == len(cases))
    written = "".join(replica.log_path.read_text() for replica in world.replicas)
    written += str([*world.redis.keys(), *map(world.redis.hvals, world.redis.keys("*:grok?:*"))])
    assert not any(secret in written for secret in (TEAM, KEY, "private question"))


async def test_a_rate_limit_is_tried_twice_more_and_costs_nothing(world, xai, client):
    for _ in range(5):
        xai.refuse(429, {"error": "Slow down."}, retry_after="0")
    assert await client.outcome("grok_x_search", query="q") == "rate_limited"
    assert (len(xai.asked), charged(world)) == (3, 0)
    assert await client.outcome("grok_x_search", query="q") == "ok"

    xai.refuse(429, {"error": "Slow down."}, retry_after="120")
    reply = await client.rest("grok_x_search", query="another")
    assert (reply.status, reply.headers["Retry-After"]) == (429, "120")


async def test_a_failed_run_is_counted_at_the_cost_that_it_reports(world, xai, client):
    xai.answer = lambda _: response_of("", usd=0.03, status="failed", error={"message": TEAM})
    error = await client.error("grok_x_search", query="q")
    assert (error.code, charged(world)) == ("unavailable", 0.03)
    assert "$0.03" in error.message and TEAM not in error.message


async def test_the_tools_need_both_the_scope_and_the_set_up(world, xai):
    keys = [world.key(name="reader"), world.key("globex", scopes=GROK), world.key(scopes=GROK)]
    replica = await world.start()
    offered = ["grok_web_search" in await replica.client(key).tools() for key in keys]
    assert offered == [False, False, True]


async def test_a_missing_key_fails_that_tenant_alone_and_costs_nothing(world, xai):
    key = world.key(scopes=GROK)
    client = (await world.start(STANDIN_XAI_KEY=None)).client(key)
    assert await client.outcome("grok_x_search", query="q") == "login_required"
    assert (len(xai.asked), charged(world)) == (0, 0)


async def test_one_variable_gives_the_local_tenant_grok_under_a_cap(world, xai):
    alone = {"tenants_file": None, "redis_url": None, "local_usd": 0.505}
    client = (await world.start(XAI_API_KEY=KEY, GROK_BIN="grok", **alone)).client()
    assert (await client.call("grok_x_search", query="one"))["backend"] == "api"
    assert await client.outcome("grok_x_search", query="one") == "ok"
    assert await client.outcome("grok_x_search", query="two") == "budget_exhausted"
