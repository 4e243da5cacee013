"""What xAI, the Grok CLI and the X API send: recordings, variants, and hostile changes."""

import json
from contextlib import suppress

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.samples import samples
from tests.sources.post_replies import ID, OTHER, reply
from tests.sources.test_posts import HOSTILE, ODD, RICH, WORDS, changed, places
from tests.standins.grok_cli import SEARCH, end, text
from tests.standins.shapes import FakePost
from tests.standins.x_api import as_tweet, as_user, body_of, user_id
from tests.standins.xai import event, response_of
from xgate.model.faults import NotFound, SourceFailure
from xgate.model.grok import Answer, NoAnswer, Question
from xgate.sources import grok_cli, x_api, xai
from xgate.sources.x_api_replies import parse_list, parse_posts, parse_profile
from xgate.upstream.exchange import Reply


def from_cli(lines):
    output = grok_cli.Output()
    for line in lines:
        output.read(json.dumps(line).encode())
    return output.answer(0, "")


def from_x_api(body):
    return parse_posts(reply(body), [ID])[ID].post


def recorded(name):
    """As it came over the wire. One recording holds a stream's events without their framing."""
    body = samples("xai", name).read_bytes()
    if name.endswith(".jsonl"):
        body = b"".join(b"data: %s\n\n" % line for line in body.splitlines())
    return body


@pytest.mark.parametrize(
    ("name", "cited", "searched", "ticks"),
    [
        ("x_search.2025-10.json", 20, True, None),
        ("x_search.stream.2025-12.jsonl", 20, True, None),
        ("web_search.2026-08.json", 1, True, 161508500),
        ("text.stream.2026-08.sse", 0, False, 5143500),
    ],
)
def test_xais_recordings_parse(name, cited, searched, ticks):
    body = recorded(name)
    answer = xai.parse(Reply(200, body))
    assert (len(answer.cited), answer.searched, answer.ticks) == (cited, searched, ticks)
    assert answer.model.startswith("grok-4") and not answer.cut_short
    events = [json.loads(line[5:]) for line in body.splitlines() if line.startswith(b"data:")]
    if events:
        pieces = (e["delta"] for e in events if e["type"] == "response.output_text.delta")
        assert answer.text == "".join(pieces)
    else:
        assert answer.text == json.loads(body)["output"][-1]["content"][0]["text"]


def test_the_recorded_wrong_key_is_told_from_a_bad_argument():
    with pytest.raises(NoAnswer) as refusal:
        xai.parse(Reply(400, recorded("error.bad_key.http400.json")))
    assert (refusal.value.fault.code, refusal.value.ticks) == ("login_required", 0)


def test_the_recorded_cli_run_parses():
    lines = samples("grok-cli", "streaming-json.2026-05.jsonl").read_text().splitlines()
    assert from_cli(map(json.loads, lines)) == Answer(text="<task-status>TEST-1:done</task-status>")


@pytest.mark.parametrize("name", ["search-recent", "tweets-lookup", "user-timeline"])
def test_the_x_apis_recordings_parse_and_are_priced(name):
    body = json.loads(samples("xapi", f"{name}.json").read_bytes())
    page = parse_list(reply(body))
    assert [post.id for post in page.posts] == [row["id"] for row in body["data"]]
    assert page.cursor == body.get("meta", {}).get("next_token")
    assert all(post.text and post.author is post.metrics is None for post in page.posts)
    assert x_api.cost_of(reply(body)) == len(page.posts) * x_api.POST_PRICE


@given(
    st.text(min_size=1) | st.sampled_from(["a\n\ndata: [DONE]\n\n", "\u2028\x85\r\n"]),
    st.sampled_from([b"\n", b"\r\n"]),
    st.sampled_from([b"", b"data: [DONE]\n\n", b": ping\n\n", event("ping")]),
    st.booleans(),
)
def test_a_streamed_answer_is_verbatim_however_it_is_framed(answer, line_end, tail, escaped):
    final = {"type": "response.completed", "response": response_of(answer)}
    stream = event("response.output_text.delta", delta="other")
    stream += b"data: %s\n\n%s" % (json.dumps(final, ensure_ascii=escaped).encode(), tail)
    assert xai.parse(Reply(200, stream.replace(b"\n", line_end))).text == answer


def test_a_stream_cut_anywhere_is_a_failure_of_unknown_cost():
    stream = event("response.created", response=response_of("Early."))
    stream += event("response.completed", response=response_of("So."))
    for length in range(len(stream.rstrip())):
        with pytest.raises(NoAnswer) as failure:
            xai.parse(Reply(200, stream[:length]))
        assert failure.value.ticks is None


@pytest.mark.parametrize("error", [{"message": "CANARY"}, {"error": {"message": "CANARY"}}])
def test_an_error_event_ends_a_stream_as_a_failure(error):
    with pytest.raises(NoAnswer) as failure:
        xai.parse(Reply(200, event("response.created", response={}) + event("error", **error)))
    assert failure.value.ticks is None and "CANARY" not in failure.value.fault.message


def test_middleware_may_drop_the_search_items_and_add_its_own_fields():
    url = "https://x.com/i/status/20"
    body = response_of("", output=[], output_text="So.", citations=[url, {"url": url}])
    answer = xai.parse(reply(body))
    assert (answer.text, answer.cited, answer.searched) == ("So.", (url,), True)


@given(st.text("@/.~\\ \n(a_1é") | st.text(), st.text("@/a "))
def test_no_prompt_attaches_a_file_or_opens_with_a_command(query, recency):
    prompt = grok_cli.prompt(Question(kind="web", query=query, recency=recency))
    assert "@" not in prompt and prompt.startswith("Search ")


@given(st.lists(WORDS, max_size=120).map(" ".join), st.booleans())
def test_the_x_api_gives_the_typed_text_short_or_long(typed, photo):
    fake = FakePost(ID, typed, photos=["https://img.example/1.jpg"] * photo)
    assert from_x_api(body_of([fake])).text == typed


def test_both_of_the_x_apis_vocabularies_give_the_same_post_and_price():
    older = body_of([FakePost(ID, "long " * 99, quoted=FakePost(OTHER), edit_ids=["20", ID])])
    newer = json.dumps(older).replace("retweet_", "repost_").replace("tweet", "post")
    assert from_x_api(json.loads(newer)) == from_x_api(older)
    assert from_x_api(older).edited and from_x_api(older).metrics.retweets == 2
    assert x_api.cost_of(Reply(200, newer.encode())) == x_api.cost_of(reply(older))


def test_a_repost_is_given_as_its_whole_original():
    original = FakePost(OTHER, "word " * 50 + "end", username="bob")
    repost = {"id": ID, "text": "RT @bob: word…", "author_id": user_id("alice")}
    repost["referenced_tweets"] = [{"type": "retweeted", "id": OTHER}]
    includes = {"tweets": [as_tweet(original)], "users": [as_user("alice"), as_user("bob")]}
    post = from_x_api({"data": [repost], "includes": includes})
    assert (post.id, post.text, post.reposted_by) == (OTHER, original.text, "alice")
    assert from_x_api({"data": [repost]}).truncated


def test_an_article_is_whole_or_marked_as_cut():
    tweet = as_tweet(FakePost(ID, "https://x.com/i/article/19"))
    whole = from_x_api({"data": [tweet | {"article": {"title": "T", "plain_text": "Body."}}]})
    assert (whole.text, whole.truncated) == ("# T\n\nBody.", False)
    assert from_x_api({"data": [tweet | {"article": {"title": "T"}}]}).truncated
    assert from_x_api({"data": [tweet]}).truncated


RICH_BODY = body_of([RICH], [("21", "deleted")]) | {"meta": {"next_token": "a"}}
RICH_BODY["data"][0] |= {"article": {"title": "T"}, "note_tweet": {"text": RICH.text}}
RICH_BODY["data"][0]["attachments"]["poll_ids"] = ["1"]
RICH_BODY["data"][0]["entities"]["urls"][0] |= {"title": "T", "images": [{"url": "https://a.b/"}]}
RICH_BODY["includes"]["polls"] = [{"id": "1", "options": [{"label": "yes", "votes": 2}]}]
PROFILE = {"data": as_user("alice") | {"description": "Hi", "public_metrics": {"tweet_count": 1}}}
CASES = {
    "xai": (response_of("So.", ["https://a.b/"]), lambda body: xai.parse(reply(body))),
    "cli": ([SEARCH, text("So."), end(total_cost_usd_ticks=5)], from_cli),
    "posts": (RICH_BODY, lambda body: parse_posts(reply(body), [ID, "21"]).get(ID)),
    "list": (RICH_BODY, lambda body: parse_list(reply(body))),
    "profile": (PROFILE, lambda body: parse_profile(reply(body), "alice")),
}


def assert_sound(parse, body):
    """The body gives a well-typed value or a named failure, and never a price below nothing."""
    assert (x_api.cost_of(reply(body)) or 0) >= 0
    with suppress(NoAnswer, SourceFailure, NotFound):
        value = parse(body)
        assert msgspec.json.decode(msgspec.json.encode(value), type=type(value)) == value
        assert (getattr(value, "ticks", None) or 0) >= 0


@pytest.mark.parametrize("case", CASES)
def test_no_odd_value_in_any_place_escapes_as_a_crash_or_a_mistyped_result(case):
    body, parse = CASES[case]
    assert parse(body)
    for path in places(body):
        for value in ODD:
            assert_sound(parse, changed(body, path, value))


@settings(max_examples=200)
@given(st.sampled_from(list(CASES)), st.data())
def test_nor_do_several_hostile_changes_at_once(case, data):
    body, parse = CASES[case]
    for _ in range(3):
        body = changed(body, data.draw(st.sampled_from(list(places(body)))), data.draw(HOSTILE))
    assert_sound(parse, body)
