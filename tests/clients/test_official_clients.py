"""The official TypeScript and Python clients call every keyless tool, and check each result."""

import dataclasses
import json

import jsonschema
import pytest

from tests import node
from tests.standins.research import INCIDENT, Scene, add_story
from tests.support.client import LEGACY, MODERN
from xgate.config.settings import SOURCES

LARGEST_EXACT = 2**53 - 1
MUST_FAIL = ["get_tweet", {"tweet": "?"}]


async def typescript(client, which, calls):
    key = client.headers["Authorization"].removeprefix("Bearer ")
    script = await node.run("call-tools.js", which, f"{client.url}/mcp", key, json.dumps(calls))
    if script.code != 0:
        raise RuntimeError(script.stderr)
    seen = json.loads(script.stdout)
    return seen["revision"], seen["results"]


async def python(client, mode, calls):
    async with client.official(mode=mode) as session:
        await session.list_tools()  # so that it checks results against their schemas
        results = [await session.call_tool(*call) for call in calls]
        return session.protocol_version, [result.model_dump(by_alias=True) for result in results]


every_client = pytest.mark.parametrize(
    ("language", "mode", "revision"),
    [
        (typescript, "sdk", LEGACY),
        (typescript, "legacy", LEGACY),
        (typescript, "auto", MODERN),
        (python, "legacy", LEGACY),
        (python, "auto", MODERN),
    ],
)


@pytest.fixture
def calls(world, x):
    """Calls that between them give every shape of result."""
    world.settings |= {f"{source}_rate": "100000/second" for source in SOURCES}
    thread = add_story(Scene(world))
    shapes = [
        x.add("Vote", poll={"Yes": 1, "No": 0}, quoted=thread[2], reply_to=thread[0]),
        x.add("Watch", video="https://pbs.twimg.com/video/a.mp4"),
        x.add("", article={"title": "On outages", "body": "At length. " * 4000}),
        x.add(state="deleted"),
    ]
    batch = [*(post.id for post in shapes), "?"]
    return [
        ["get_tweet", {"tweet": thread[0].url}],
        ["get_tweet", {"tweet": thread[0].url}],  # now from memory
        *(["get_tweets", {"tweets": batch, "detail": detail}] for detail in ("full", "brief")),
        ["get_thread", {"tweet": thread[1].url, "replies": 5, "quotes": 5}],
        ["get_media", {"tweet": thread[2].url}],
        ["search_tweets", {"query": "examplebase outage min_faves:3 -filter:replies"}],
        ["search_tweets", {"query": "examplebase", "detail": "brief", "sort": "latest"}],
        ["get_user_tweets", {"username": "examplebase"}],
        ["get_user", {"username": "@examplebase"}],
        ["watch_tweets", {"name": "outage", "query": "examplebase outage"}],
        ["watch_tweets", {"name": "outage", "action": "list"}],
        ["watch_tweets", {"name": "outage", "action": "delete"}],
        ["status", {"live": True}],
    ]


def exact_in_javascript(digits):
    assert abs(int(digits)) <= LARGEST_EXACT
    return int(digits)


@every_client
async def test_every_keyless_tool_answers_within_its_schema(
    real_redis, calls, client, language, mode, revision
):
    tools = await client.tools()
    assert {name for name, _ in calls} == tools.keys()

    spoken, (*results, failure) = await language(client, mode, [*calls, MUST_FAIL])
    assert spoken == revision
    assert failure["isError"] and failure["content"][0]["text"].startswith("invalid_argument: ")
    assert results[0]["structuredContent"]["text"] == INCIDENT[0]
    for (name, _), result in zip(calls, results, strict=True):
        assert not result["isError"], result
        text = json.loads(result["content"][0]["text"], parse_int=exact_in_javascript)
        if name == "get_media":
            assert result["content"][1]["mimeType"] == "image/png"
        else:
            assert text == result["structuredContent"]
            jsonschema.validate(text, tools[name]["outputSchema"])


@every_client
async def test_each_client_would_notice_a_result_outside_its_schema(
    world, x, language, mode, revision
):
    key, replica = world.key(), await world.start()
    tools = replica.gateway.dispatcher.tools
    tools["get_tweet"] = dataclasses.replace(tools["get_tweet"], result=tools["get_user"].result)
    with pytest.raises((RuntimeError, ExceptionGroup)) as raised:
        await language(replica.client(key), mode, [["get_tweet", {"tweet": x.add().id}]])
    assert "required property" in repr(raised.value)
