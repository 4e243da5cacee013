"""REST, the request guard, and arguments as clients really send them."""

import jsonschema
import pytest

from tests.support.replicas import eventually
from xgate.services.posts import Posts


async def test_rest_gives_the_same_result_as_mcp_and_fits_its_openapi(client, x):
    post = x.add("Hi", photos=["https://pbs.twimg.com/media/a.jpg"], poll={"Yes": 1, "No": 0})
    result = (await client.rest("get_tweet", tweet=post.id)).json()
    assert result == await client.call("get_tweet", tweet=post.id)
    paths = (await client.send("GET", "/openapi.json")).json()["paths"]
    assert paths.keys() == {f"/api/v1/{tool}" for tool in await client.tools()}
    described = paths["/api/v1/get_tweet"]["post"]["responses"]["200"]
    jsonschema.validate(result, described["content"]["application/json"]["schema"])


async def test_each_fault_has_its_status(client, x):
    async def answer(tool, **arguments):
        response = await client.rest(tool, **arguments)
        return response.status, response.json()["error"]["code"]

    assert await answer("nothing") == (404, "unknown_tool")
    assert await answer("get_tweet", tweet="?") == (400, "invalid_argument")
    assert await answer("get_tweet", tweet=x.add(state="deleted").id) == (404, "not_found")
    assert await answer("get_tweet", tweet="2" * 300_000) == (413, "too_large")
    x.faults = {"syndication": 500, "fxtwitter": 500}
    assert await answer("get_tweet", tweet="20") == (503, "unavailable")


@pytest.mark.parametrize(
    "body", [b"[]", b"{", b"\xff", b'{"a":' + b"[" * 99_000, b'{"a":"\\ud800"}']
)
async def test_a_body_that_is_no_json_object_is_named(client, body):
    response = await client.send("POST", "/api/v1/get_tweet", data=body)
    assert response.status == 400
    assert "body" in response.json()["error"]["message"]


async def test_a_body_of_undeclared_length_is_cut_off_at_the_limit(client):
    async def chunks():
        for _ in range(5):
            yield b" " * 65536

    assert (await client.send("POST", "/mcp", data=chunks())).status == 413


@pytest.mark.parametrize(
    ("tool", "arguments", "named"),
    [
        ("get_tweet", {}, "`tweet` is required"),
        ("get_tweet", {"tweet": 2000000000000000123}, "rounded"),
        ("get_tweet", {"tweet": 2e18}, "rounded"),
        ("get_tweet", {"tweet": ["20"]}, "`tweet` must be a string"),
        ("get_tweet", {"tweet": "20", "fersh": True}, "'fersh'"),
        ("get_tweet", {"tweet": "20", "fresh": "maybe"}, "`fresh`"),
        ("get_tweet", {"tweet": "20", "text_offset": -1}, "`text_offset`"),
        ("get_tweets", {"tweets": []}, "`tweets`"),
        ("get_tweets", {"tweets": ["20"] * 26}, "25"),
        ("get_tweets", {"tweets": ["20"], "detail": "tiny"}, "brief, full"),
    ],
)
async def test_a_bad_argument_is_named_before_any_request(client, x, tool, arguments, named):
    error = await client.error(tool, **arguments)
    assert error.code == "invalid_argument"
    assert named in error.message
    assert not x.requests


@pytest.mark.parametrize(
    "arguments",
    [
        {"tweets": '["20", "21"]', "detail": " Brief "},
        {"tweets": "20, 21", "detail": "brief", "fresh": "False", "enrich": None},
        {"tweets": [20, 21], "detail": "brief", "toolCallId": "a", "wait_for_previous": True},
    ],
)
async def test_arguments_as_clients_send_them_mean_the_same(client, x, arguments):
    x.add(id=20), x.add(id=21)
    clean = await client.call("get_tweets", tweets=["20", "21"], detail="brief")
    assert await client.call("get_tweets", **arguments) == clean
    assert x.requests["syndication"] == 2


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "LOCALHOST"}, 200),
        ({"Host": "[::1]:80"}, 200),
        ({"Host": "gateway.example.org:8443"}, 200),
        ({"Host": "localhost.example.org"}, 421),
        ({"Host": "other.example.org@localhost"}, 421),
        ({"Origin": "https://gateway.example.org"}, 200),
        ({"Origin": "https://other.example.org"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
async def test_only_our_hosts_and_origins_pass(world, x, headers, status):
    client = (await world.start(allowed_hosts=" Gateway.example.org ,")).client()
    response = await client.send("POST", "/api/v1/get_tweet", headers, json={"tweet": x.add().id})
    assert response.status == status
    assert status == 200 or b"XGATE_ALLOWED_HOSTS" in response.body
    assert (await client.send("GET", "/healthz", headers)).status == 200


async def test_a_crash_tells_the_caller_only_the_request_id(world, monkeypatch):
    async def crash(*_, **__):
        raise RuntimeError("CANARY-123")

    monkeypatch.setattr(Posts, "read", crash)
    replica = await world.start()
    error = await replica.client().error("get_tweet", tweet="20")
    (line,) = await eventually(lambda: replica.logs("internal_error"))
    assert error.code == "internal"
    assert line["request_id"] in error.message
    assert "CANARY" not in error.message + replica.log_path.read_text()
