"""MCP on every revision, through both lanes and stdio."""

import asyncio
import json

import mcp
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.client import LEGACY, MODERN, mcp_request
from tests.support.replicas import XGATE
from xgate.transports.mcp_direct import DirectLane

REVISIONS = ["2024-11-05", "2025-03-26", "2025-06-18", LEGACY, MODERN]


@pytest.fixture
def direct_calls(monkeypatch):
    calls, reply = [], DirectLane.reply

    def counted(self, *arguments):
        calls.append(arguments)
        return reply(self, *arguments)

    monkeypatch.setattr(DirectLane, "reply", counted)
    return calls


@pytest.mark.parametrize(("mode", "revision"), [("legacy", LEGACY), ("auto", MODERN)])
async def test_the_official_client_reads_through_the_direct_lane(
    client, x, direct_calls, mode, revision
):
    post = x.add("Exact & whole")
    async with client.official(mode=mode) as session:
        assert session.protocol_version == revision
        await session.list_tools()  # so that the client checks results against their schemas
        one = await session.call_tool("get_tweet", {"tweet": post.url})
        many = await session.call_tool("get_tweets", {"tweets": [post.url, "?"], "detail": "brief"})
    assert one.structured_content["text"] == post.text
    assert next(iter(json.loads(one.content[0].text))) == "notice"
    assert many.structured_content["failed"] == 1
    assert len(direct_calls) == 2


@pytest.mark.parametrize("mode", ["legacy", "auto"])
async def test_the_official_client_reads_over_stdio(world, x, mode):
    post, key = x.add("Piped"), world.key()
    environment = await world.environment(key=key)
    server = mcp.StdioServerParameters(
        command=XGATE[0], args=[*XGATE[1:], "stdio"], env=environment
    )
    async with mcp.Client(server, mode=mode) as session:
        assert "get_tweet" in [tool.name for tool in (await session.list_tools()).tools]
        result = await session.call_tool("get_tweet", {"tweet": post.id})
        failure = await session.call_tool("get_tweet", {"tweet": "?"})
    assert result.structured_content["text"] == "Piped"
    assert failure.content[0].text.startswith("invalid_argument: ")


@pytest.mark.parametrize("revision", REVISIONS)
async def test_every_revision_is_served_with_no_session(client, x, revision):
    if revision != MODERN:
        hello = {"protocolVersion": revision, "capabilities": {}}
        hello["clientInfo"] = {"name": "test", "version": "1"}
        opened = await client.rpc("initialize", hello, revision)
        assert opened.json()["result"]["protocolVersion"] == revision
        assert "mcp-session-id" not in opened.headers
    call = {"name": "get_tweet", "arguments": {"tweet": x.add("Hi").id}}
    result = (await client.rpc("tools/call", call, revision)).json()["result"]
    assert result["structuredContent"]["text"] == "Hi"
    assert ("resultType" in result) == (revision == MODERN)


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=3), inner),
    max_leaves=4,
)
META_KEYS = ["progressToken", "traceparent", "app/callId"] + [
    f"io.modelcontextprotocol/{name}"
    for name in ("protocolVersion", "clientCapabilities", "clientInfo", "logLevel")
]


@st.composite
def calls(draw):
    """Well-formed calls, and calls with something wrong in any one place."""
    tweet = draw(st.sampled_from(["20", "21", "?", 20, None]))
    name, arguments = draw(
        st.sampled_from(
            [
                ("get_tweet", {"tweet": tweet}),
                ("get_tweets", {"tweets": [tweet, "20"]}),
                ("get_tweet", {"tweet": tweet, "surplus": 1}),
                ("no_such_tool", {}),
            ]
        )
    )
    revision = draw(st.sampled_from([*REVISIONS, MODERN, MODERN, MODERN]))
    body, headers = mcp_request("tools/call", {"name": name, "arguments": arguments}, revision)
    body["id"] = draw(st.integers() | st.text())
    match draw(st.sampled_from(["nothing", "envelope", "params", "meta", "meta", "header"])):
        case "envelope":
            body[draw(st.sampled_from(["jsonrpc", "id", "method", "params", "more"]))] = draw(JSON)
        case "params":
            field = draw(st.sampled_from(["name", "arguments", "_meta", "task"]))
            body["params"][field] = draw(JSON)
        case "meta":
            body["params"].setdefault("_meta", {})[draw(st.sampled_from(META_KEYS))] = draw(JSON)
        case "header":
            header = draw(st.sampled_from([*headers, "Mcp-Method", "Mcp-Name"]))
            headers[header] = draw(st.sampled_from(["other", "*/*", MODERN, "=?base64?eA==?="]))
    return body, headers


async def test_both_lanes_give_the_same_reply(client, x, direct_calls, monkeypatch):
    x.add('A "post" 🙂\n', id=20)
    x.add(id=21, state="deleted")
    loop = asyncio.get_running_loop()

    async def through_both(body, headers):
        first = await client.send("POST", "/mcp", headers, json=body)
        with monkeypatch.context() as patch:
            patch.setattr(DirectLane, "takes", lambda *_: False)
            return first, await client.send("POST", "/mcp", headers, json=body)

    @settings(max_examples=400)
    @given(calls())
    def replies_are_equal(call):
        ours, sdk = asyncio.run_coroutine_threadsafe(through_both(*call), loop).result()
        assert ours.status == sdk.status
        assert ours.body == sdk.body or ours.json() == sdk.json()

    await asyncio.to_thread(replies_are_equal)
    assert len(direct_calls) > 50


async def test_a_tool_outside_the_scopes_looks_like_no_tool(world):
    key = world.key(scopes=["approve"])
    client = (await world.start()).client(key)
    assert await client.tools() == {}
    hidden, absent = await client.error("get_tweet", tweet="20"), await client.error("get_tweed")
    assert str(hidden) == str(absent).replace("get_tweed", "get_tweet")


async def test_a_keyless_tenants_tools_fit_a_small_prompt(client):
    tools = (await client.tools()).values()
    told = [t["name"] + t["description"] + json.dumps(t["inputSchema"]) for t in tools]
    assert len("".join(told)) < 8000
