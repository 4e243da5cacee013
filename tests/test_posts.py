"""Reading posts: exact text, and an honest word on what is missing."""

import asyncio
import json

import pytest
from aiohttp import web

from tests.standins.shapes import FakePost, as_fxtwitter, as_syndication
from tests.standins.x import json_reply
from tests.support.replicas import eventually
from xgate.services import post_sources, posts

LONG = "A long thought & a longer one, 🙂 " * 40 + "the end."


async def test_a_link_comes_back_as_the_exact_text_in_one_request(client, x):
    post = x.add("Fish & chips <3 🙂 https://example.org/a?b=c", username="alice", likes=0)
    result = await client.call("get_tweet", tweet=f"<https://x.com/bob/status/{post.id}?s=20>")
    assert result["text"] == post.text
    assert result["url"] == f"https://x.com/alice/status/{post.id}"
    assert result["metrics"]["likes"] == 0
    assert not {"truncated", "stale", "notes", "media"} & result.keys()
    assert x.requests == {"syndication": 1}


async def test_a_long_post_is_completed(client, x):
    result = await client.call("get_tweet", tweet=x.add(LONG).id)
    assert result["text"] == LONG
    assert "truncated" not in result


async def test_a_long_quoted_post_is_completed_or_left_out(client, x):
    post = x.add("Read this", quoted=x.add(LONG))
    assert (await client.call("get_tweet", tweet=post.id))["quoted_tweet"]["text"] == LONG
    assert "quoted_tweet" not in await client.call("get_tweet", tweet=post.id, include_quoted=False)


@pytest.mark.parametrize("fault", [500, "bare_404", "rubbish", "hang"])
async def test_a_post_that_cannot_be_completed_says_so_and_heals(
    world, client, x, fault, monkeypatch
):
    monkeypatch.setattr(post_sources, "COMPLETION_WAIT", 0.3)
    post = x.add(LONG)
    x.faults["fxtwitter"] = fault
    result = await client.call("get_tweet", tweet=post.id)
    assert result["truncated"]
    assert LONG.startswith(result["text"])
    assert "missing" in result["notes"][0]

    x.faults.clear()
    world.advance(61)
    assert (await client.call("get_tweet", tweet=post.id))["text"] == LONG


async def test_enrich_false_never_asks_fxtwitter_or_thins_what_others_get(client, x):
    post = x.add(LONG)
    result = await client.call("get_tweet", tweet=post.id, enrich=False)
    assert result["truncated"]
    assert "enrich=true" in result["notes"][0]
    assert x.requests["fxtwitter"] == 0

    assert (await client.call("get_tweet", tweet=post.id))["text"] == LONG
    await client.call("get_tweet", tweet=post.id, enrich=False, fresh=True)
    assert (await client.call("get_tweet", tweet=post.id))["text"] == LONG


async def test_the_cache_serves_until_its_time_is_up_and_fresh_skips_it(world, client, x):
    post = x.add(likes=1)

    async def likes(**options):
        return (await client.call("get_tweet", tweet=post.id, **options))["metrics"]["likes"]

    assert await likes() == 1
    post.likes = 2
    world.advance(590)
    assert await likes() == 1
    assert await likes(fresh=True) == 2
    post.likes = 3
    assert await likes() == 2
    world.advance(601)
    assert await likes() == 3


@pytest.mark.parametrize("fault", [500, 429, 403, "bare_404", "rubbish", "hang"])
async def test_the_second_source_answers_when_the_first_cannot(client, x, fault, monkeypatch):
    monkeypatch.setattr(post_sources, "PATIENCE", 0.1)
    x.faults["syndication"] = fault
    result = await client.call("get_tweet", tweet=x.add("Still here").id)
    assert (result["text"], result["source"]) == ("Still here", "fxtwitter")


async def test_an_unknown_edit_history_is_owned_up_to_and_added_late(client, x, monkeypatch):
    monkeypatch.setattr(post_sources, "PATIENCE", 0.05)
    old, new = x.add("Frist"), x.add("First")
    old.edit_ids = new.edit_ids = [old.id, new.id]
    x.gate["syndication"] = asyncio.Event()
    assert "newer version" in (await client.call("get_tweet", tweet=old.id))["notes"][0]
    x.gate["syndication"].set()

    async def marked():
        result = await client.call("get_tweet", tweet=old.id)
        return result.get("superseded_by") == new.id and "notes" not in result

    assert await eventually(marked)


async def test_a_deletion_that_is_heard_late_erases_the_copy(client, x, monkeypatch):
    monkeypatch.setattr(post_sources, "PATIENCE", 0.05)
    post = x.add("Regretted")
    x.gate["syndication"] = asyncio.Event()
    assert (await client.call("get_tweet", tweet=post.id))["source"] == "fxtwitter"
    post.state = "deleted"
    x.gate["syndication"].set()

    async def erased():
        return await client.outcome("get_tweet", tweet=post.id) == "not_found"

    assert await eventually(erased)


async def test_a_completion_shorter_than_the_opening_is_not_believed(client, x):
    post = x.add(LONG)

    async def too_short(_):
        return json_reply({"code": 200, "status": as_fxtwitter(FakePost(post.id, "A long"))})

    x.faults["fxtwitter"] = too_short
    result = await client.call("get_tweet", tweet=post.id)
    assert result["truncated"]
    assert len(result["text"]) > 200


async def test_half_an_emoji_does_not_cost_the_post(client, x):
    post = x.add("Cut at ?")

    async def cut(_):
        return web.json_response(as_syndication(post) | {"text": "Cut at \ud83d"})

    x.faults = {"syndication": cut, "fxtwitter": 500}
    assert (await client.call("get_tweet", tweet=post.id))["text"] == "Cut at \ufffd"


async def test_a_bare_tombstone_is_not_taken_for_a_deletion(client, x):
    post = x.add("For adults", state="age_restricted")
    assert (await client.call("get_tweet", tweet=post.id))["text"] == "For adults"
    x.faults["fxtwitter"] = "bare_404"
    assert await client.outcome("get_tweet", tweet=post.id, fresh=True) == "unavailable"


@pytest.mark.parametrize("state", ["deleted", "protected", "suspended"])
async def test_not_found_gives_the_reason(client, x, state):
    error = await client.error("get_tweet", tweet=x.add(state=state).id)
    assert error.code == "not_found"
    assert state in error.message


async def test_a_404_is_evidence_only_from_a_source_that_can_find_a_known_post(world, x):
    client = (await world.start(health_tweet_id=x.add().id)).client()
    assert await client.outcome("get_tweet", tweet="1900000000000000001") == "not_found"
    x.faults = {"syndication": "bare_404", "fxtwitter": "bare_404"}
    assert await client.outcome("get_tweet", tweet=x.add().id) == "unavailable"


async def test_a_failure_is_not_cached_and_not_found_is_for_a_minute(world, client, x):
    post = x.add(state="protected")
    x.faults = {"syndication": 500, "fxtwitter": 500}
    assert await client.outcome("get_tweet", tweet=post.id) == "unavailable"
    x.faults.clear()
    assert await client.outcome("get_tweet", tweet=post.id) == "not_found"
    post.state = "live"
    assert await client.outcome("get_tweet", tweet=post.id) == "not_found"
    world.advance(61)
    assert await client.outcome("get_tweet", tweet=post.id) == "ok"


async def test_an_outage_gets_the_last_known_copy_for_an_hour(world, client, x):
    post = x.add("Once said")
    await client.call("get_tweet", tweet=post.id)
    x.faults = {"syndication": 503, "fxtwitter": 503}
    world.advance(1200)
    result = await client.call("get_tweet", tweet=post.id)
    assert (result["text"], result["stale"]) == ("Once said", True)
    assert "20 min ago" in result["notes"][0]
    assert await client.outcome("get_tweet", tweet=post.id, fresh=True) == "unavailable"
    world.advance(2401)
    assert await client.outcome("get_tweet", tweet=post.id) == "unavailable"


@pytest.mark.usefixtures("real_redis")
async def test_a_deletion_erases_the_copy_on_every_replica(world, x):
    one, other = (await world.start()).client(), (await world.start()).client()
    post = x.add("Regretted")
    await other.call("get_tweet", tweet=post.id)
    post.state = "deleted"
    assert await one.outcome("get_tweet", tweet=post.id, fresh=True) == "not_found"

    x.faults = {"syndication": 503, "fxtwitter": 503}
    world.advance(120)
    assert await other.outcome("get_tweet", tweet=post.id) == "unavailable"


async def test_an_old_version_names_the_newest_even_when_completed(client, x):
    first, last = "1900000000000000001", "1900000000000000009"
    x.add(LONG, id=first, edit_ids=(first, last))
    result = await client.call("get_tweet", tweet=first)
    assert (result["text"], result["superseded_by"]) == (LONG, last)


async def test_a_tco_link_is_followed_for_one_hop(client, x):
    post = x.add("Found")
    x.links["ToPost1"] = f"https://twitter.com/a/status/{post.id}"
    x.links["Other1"] = f"{x.url}/elsewhere/page"
    assert (await client.call("get_tweet", tweet="https://t.co/ToPost1"))["text"] == "Found"
    assert await client.outcome("get_tweet", tweet="t.co/Other1") == "invalid_argument"
    assert x.requests["elsewhere"] == 0


async def test_leftover_tco_links_are_expanded_on_request_or_noted(client, x):
    x.links["Known1"] = "https://example.org/page"

    async def without_entities(request):
        body = {"__typename": "Tweet", "id_str": "77", "user": {"screen_name": "alice"}}
        return json_reply(body | {"text": "See https://t.co/Known1 and https://t.co/Lost1"})

    x.faults["syndication"] = without_entities
    plain = await client.call("get_tweet", tweet="77", resolve_links=False)
    assert "https://t.co/Known1" in plain["text"]
    assert x.requests["tco"] == 0
    result = await client.call("get_tweet", tweet="77")
    assert result["text"] == "See https://example.org/page and https://t.co/Lost1"
    assert "t.co" in result["notes"][0]


async def test_one_bad_item_never_fails_a_batch(client, x):
    good, gone = x.add("Good"), x.add(state="deleted")
    given = [good.id, "nonsense", gone.id, 2000000000000000123, None, f"x.com/a/status/{good.id}"]
    batch = await client.call("get_tweets", tweets=given)
    assert (batch["succeeded"], batch["failed"]) == (2, 4)
    assert [item["input"] for item in batch["results"]][:3] == given[:3]
    assert [item.get("error", {}).get("code") for item in batch["results"]] == [
        *(None, "invalid_argument", "not_found", "invalid_argument", "invalid_argument", None)
    ]
    assert x.requests["syndication"] == 2


async def test_a_batch_fetches_all_its_misses_at_once(client, x):
    x.gate["syndication"] = asyncio.Event()
    ids = [x.add().id for _ in range(25)]
    batch = asyncio.create_task(client.call("get_tweets", tweets=ids))
    await eventually(lambda: x.requests["syndication"] == 25)
    x.gate["syndication"].set()
    assert [item["tweet"]["id"] for item in (await batch)["results"]] == ids


async def test_a_hung_item_times_out_alone(world, x, monkeypatch):
    monkeypatch.setattr(posts, "SOURCES_PART", 0.3)
    client = (await world.start(call_deadline=1.5)).client()
    cached = x.add()
    await client.call("get_tweet", tweet=cached.id)
    x.faults = {"syndication": "hang", "fxtwitter": "hang"}
    results = (await client.call("get_tweets", tweets=[cached.id, x.add().id]))["results"]
    assert results[0]["ok"]
    assert results[1]["error"]["code"] == "timeout"


async def test_brief_rows_keep_who_when_and_the_opening(client, x):
    post = x.add(LONG, username="alice", likes=7)
    batch = await client.call("get_tweets", tweets=[post.id], detail="brief")
    row = batch["results"][0]["tweet"]
    assert row.keys() == {"id", "created_at", "username", "likes", "text", "truncated"}
    assert LONG.startswith(row["text"])


def size_of(result):
    return len(json.dumps(result, ensure_ascii=False, separators=(",", ":")))


async def test_a_text_past_the_budget_is_read_whole_by_offset(client, x):
    text = "".join(f'{n} "🙂"\n' for n in range(9000)) + "end"
    post, parts, offset = x.add(text), [], 0
    while offset is not None:
        params = {"name": "get_tweet", "arguments": {"tweet": post.id, "text_offset": offset}}
        reply = (await client.rpc("tools/call", params)).json()["result"]
        assert len(reply["content"][0]["text"]) <= 25_000
        result = reply["structuredContent"]
        parts.append(result["text"])
        offset = result.get("next_offset")
        assert result.get("truncated", False) == (offset is not None)
        assert offset is None or "text_offset" in result["notes"][0]
    assert "".join(parts) == text
    assert len(parts) == 5
    error = await client.error("get_tweet", tweet=post.id, text_offset=len(text) + 1)
    assert str(len(text)) in error.message


async def test_fitting_shortens_the_longest_and_drops_no_post(client, x):
    short = x.add("Short")
    ids = [short.id] + [x.add("word " * 2000).id for _ in range(24)]
    batch = await client.call("get_tweets", tweets=ids)
    rows = [item["tweet"] for item in batch["results"]]
    assert 24_000 < size_of(batch) <= 25_000
    assert [row["id"] for row in rows] == ids
    assert [row.get("truncated", False) for row in rows] == [False] + [True] * 24
    assert all("author" in row for row in rows)


async def test_fitting_then_makes_the_last_rows_brief(client, x):
    ids = [x.add("word " * 2000, quoted=x.add("said " * 2000)).id for _ in range(25)]
    batch = await client.call("get_tweets", tweets=ids)
    rows = [item["tweet"] for item in batch["results"]]
    assert size_of(batch) <= 25_000
    assert ("author" in rows[0], "author" in rows[-1], len(rows)) == (True, False, 25)
    assert "brief" in batch["notes"][-1]
