"""Ways in which other MCP servers have failed real clients, each as a promise."""

import asyncio
import contextlib
import http.client
import json
import re
from urllib.parse import urlsplit

import pytest
from mcp_types.methods import validate_server_result

from tests.support.client import LEGACY, MODERN, mcp_request
from tests.support.replicas import eventually
from xgate.transports.mcp_direct import DirectLane

HELLO = {"protocolVersion": LEGACY, "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}}

both_eras = pytest.mark.parametrize("revision", [LEGACY, MODERN])


def reading(post):
    return {"name": "get_tweet", "arguments": {"tweet": post.id}}


async def list_and_read(client, post, revision, path="/mcp", changed_headers=None):
    """The statuses of one request on each lane. A header given as None is left out."""
    statuses = set()
    for method, params in [("tools/list", {}), ("tools/call", reading(post))]:
        body, headers = mcp_request(method, params, revision)
        headers = {k: v for k, v in (headers | (changed_headers or {})).items() if v is not None}
        reply = await client.send("POST", path, headers, json=body, skip_auto_headers=["Accept"])
        if reply.status == 200:
            assert reply.headers["Content-Type"] == "application/json"
            assert not reply.json()["result"].get("isError")
        statuses.add(reply.status)
    return statuses


async def pass_time(seconds):
    """Moves the clock of this test's event loop, which times deadlines and idle connections."""
    loop = asyncio.get_running_loop()
    earlier = loop.time
    loop.time = lambda: earlier() + seconds
    await asyncio.sleep(0.01)


async def test_each_request_of_a_legacy_client_may_reach_another_replica(world, x, real_redis):
    key = world.key()
    first, second, third = [await world.start() for _ in range(3)]
    opened = await first.client(key).rpc("initialize", HELLO)
    await first.stop()
    ready = {"jsonrpc": "2.0", "method": "notifications/initialized"}
    told = await second.client(key).send("POST", "/mcp", json=ready)
    listed = await third.client(key).rpc("tools/list")
    called = await (await world.start()).client(key).rpc("tools/call", reading(x.add("Hi")))

    replies = [opened, told, listed, called]
    assert [reply.status for reply in replies] == [200, 202, 200, 200]
    assert not any("mcp-session-id" in reply.headers for reply in replies)
    assert called.json()["result"]["structuredContent"]["text"] == "Hi"


@both_eras
async def test_a_session_id_left_from_another_server_is_ignored(client, x, revision):
    stale = {"Mcp-Session-Id": "from-before"}
    assert await list_and_read(client, x.add(), revision, changed_headers=stale) == {200}


@both_eras
@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "xgate.example.org"}, 200),
        ({"Host": "xgate.example.org:443"}, 200),
        ({"Host": "localhost"}, 200),
        ({"Host": "xgate.internal:8080"}, 200),
        ({"Host": "other.example.org", "X-Forwarded-Host": "xgate.example.org"}, 421),
        ({"Origin": "https://xgate.example.org"}, 200),
        ({"Origin": "https://other.example.org"}, 403),
    ],
)
async def test_the_public_host_and_a_proxys_rewritten_one_pass(
    world, x, real_redis, revision, headers, status
):
    key = world.key()
    settings = {"public_url": "https://xgate.example.org", "allowed_hosts": "xgate.internal"}
    client = (await world.start(**settings)).client(key)
    assert await list_and_read(client, x.add(), revision, changed_headers=headers) == {status}


async def test_a_preflight_promises_nothing_to_an_origin_that_would_be_refused(client):
    asking = {"Origin": "https://other.example.org", "Access-Control-Request-Method": "POST"}
    reply = await client.send("OPTIONS", "/mcp", asking)
    assert reply.status == 403
    assert "Access-Control-Allow-Origin" not in reply.headers


@both_eras
@pytest.mark.parametrize("path", ["/mcp", "/mcp/"])
async def test_neither_spelling_of_the_path_redirects(client, x, revision, path):
    assert await list_and_read(client, x.add(), revision, path) == {200}


@both_eras
@pytest.mark.parametrize("accept", [None, "application/json", "*/*"])
async def test_any_accept_or_none_gets_json(client, x, revision, accept):
    headers = {"Accept": accept}
    assert await list_and_read(client, x.add(), revision, changed_headers=headers) == {200}


async def test_modern_replies_fit_the_protocol_whether_cached_or_not(client, x):
    read, bad = reading(x.add()), {"name": "get_tweet", "arguments": {"tweet": "?"}}
    requests = [("server/discover", {}), ("tools/list", {})]
    for method, params in requests + [("tools/call", call) for call in (read, read, bad)]:
        result = (await client.rpc(method, params, MODERN)).json()["result"]
        validate_server_result(method, MODERN, result)
        assert result["resultType"] == "complete"
        assert result["_meta"]["io.modelcontextprotocol/serverInfo"]["name"] == "xgate"
        if method == "tools/list":
            assert result["cacheScope"] == "private"  # the list differs from key to key
    assert x.requests["syndication"] == 1


async def test_a_probe_may_come_first_and_is_told_the_versions(client):
    found = (await client.rpc("server/discover", revision=MODERN)).json()["result"]
    assert MODERN in found["supportedVersions"]
    assert "tools" in found["capabilities"]

    body, headers = mcp_request("server/discover", revision=MODERN)
    body["params"]["_meta"]["io.modelcontextprotocol/protocolVersion"] = "2099-01-01"
    headers["MCP-Protocol-Version"] = "2099-01-01"
    refused = await client.send("POST", "/mcp", headers, json=body)
    assert (refused.status, refused.json()["error"]["code"]) == (400, -32022)
    assert MODERN in refused.json()["error"]["data"]["supported"]


async def test_an_idle_connection_outlasts_a_balancers_ten_minutes(world):
    address = urlsplit((await world.start()).url).netloc
    body, headers = mcp_request("ping")

    def ping():
        connection.request("POST", "/mcp", json.dumps(body), headers)
        return json.load(connection.getresponse())["result"]

    with contextlib.closing(http.client.HTTPConnection(address, timeout=30)) as connection:
        assert await asyncio.to_thread(ping) == {}
        await pass_time(600)
        assert await asyncio.to_thread(ping) == {}
        for _ in range(2):  # one look finds that it was used, and the next that it is idle
            await pass_time(700)
        with pytest.raises(ConnectionError):
            await asyncio.to_thread(ping)


@both_eras
async def test_a_stalled_source_is_a_tool_error_within_50_seconds(world, x, revision):
    # Even when the source is given longer than a client would wait.
    client = (await world.start(timeout=3000)).client()
    x.faults = {"syndication": "hang", "fxtwitter": "hang"}
    call = asyncio.create_task(client.rpc("tools/call", reading(x.add()), revision))
    await eventually(lambda: x.requests["syndication"])
    await pass_time(50)
    result = (await asyncio.wait_for(call, 5)).json()["result"]
    assert result["isError"]
    assert result["content"][0]["text"].startswith("timeout: ")
    assert "structuredContent" not in result  # one client would check it against the schema


@pytest.mark.parametrize("door", ["direct", "sdk", "rest"])
async def test_an_answer_whose_caller_left_is_not_recorded_as_ok(world, x, door, monkeypatch):
    if door == "sdk":
        monkeypatch.setattr(DirectLane, "takes", lambda *_: False)
    replica, post = await world.start(fxtwitter_url="off"), x.add()
    path, body = "/mcp", mcp_request("tools/call", reading(post))[0]
    if door == "rest":
        path, body = "/api/v1/get_tweet", {"tweet": post.id}
    x.gate["syndication"] = asyncio.Event()

    call = asyncio.create_task(replica.client().send("POST", path, json=body))
    await eventually(lambda: x.requests["syndication"])
    call.cancel()
    await asyncio.wait([call])
    await replica.client().send("GET", "/healthz")  # by now the gateway has seen it hang up
    x.gate["syndication"].set()

    (line,) = await eventually(lambda: replica.logs("call"))
    assert line["outcome"] == "undelivered"
    assert await replica.metric("xgate_calls_total", outcome="undelivered") == 1


@both_eras
async def test_stringified_and_extra_arguments_share_the_cached_result(client, x, revision):
    ids = [x.add().id, x.add().id]
    native = {"tweets": ids, "include_quoted": False}
    as_sent = {"tweets": json.dumps(ids), "include_quoted": "false"}
    as_sent |= {"toolCallId": "call_1", "wait_for_previous": True}
    first, second = [
        (await client.rpc("tools/call", {"name": "get_tweets", "arguments": a}, revision)).json()
        for a in (native, as_sent)
    ]
    assert first == second
    assert first["result"]["structuredContent"]["succeeded"] == x.requests["syndication"] == 2


def parts_of(schema):
    yield schema
    inner = [schema.get("items"), schema.get("additionalProperties")]
    for part in [*inner, *schema.get("properties", {}).values()]:
        if isinstance(part, dict):
            yield from parts_of(part)


async def test_every_tool_is_listed_in_a_form_that_all_clients_take(world, monkeypatch):
    replica = await world.start()
    dispatcher = replica.gateway.dispatcher
    monkeypatch.setattr(dispatcher, "tools_for", lambda _: dispatcher.tools.values())
    client = replica.client()
    tools = await client.tools()
    assert {"get_tweet", "grok_x_search"} < tools.keys()

    instructions = (await client.rpc("initialize", HELLO)).json()["result"]["instructions"]
    assert len(instructions.encode()) <= 2048
    hints = {f"{hint}Hint" for hint in ("readOnly", "destructive", "idempotent", "openWorld")}
    for name, tool in tools.items():
        assert re.fullmatch(r"[a-z0-9_]{1,20}", name)
        assert 0 < len(tool["description"].encode()) <= 2048, name
        assert tool["title"] and hints <= tool["annotations"].keys(), name
        assert "additionalProperties" not in tool["inputSchema"], name
        for argument in tool["inputSchema"]["properties"].values():
            assert "object" not in [part["type"] for part in parts_of(argument)], name
        for schema in filter(None, [tool["inputSchema"], tool.get("outputSchema")]):
            assert schema["type"] == "object", name
            for part in parts_of(schema):
                assert not part.keys() & {"$schema", "$ref", "$defs", "anyOf", "oneOf", "allOf"}
                assert isinstance(part["type"], str) and part["type"] != "null", name
                assert part["type"] != "array" or part["items"], name
