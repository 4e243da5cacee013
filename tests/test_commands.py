"""xgate serve and xgate call, as real processes."""

import asyncio
import json
import os
import re

import aiohttp
import pytest

from tests.support.client import Client
from tests.support.replicas import XGATE, eventually


async def test_serve_needs_no_set_up_and_finishes_its_calls_on_sigterm(world, x):
    replica = await world.spawn(redis_url=None)
    assert f"claude mcp add --transport http xgate {replica.url}/mcp\n" in replica.welcome
    assert "embedded" in replica.welcome

    post, x.gate["syndication"] = x.add("Last words"), asyncio.Event()
    call = asyncio.create_task(replica.client().call("get_tweet", tweet=post.id, enrich=False))
    await eventually(lambda: x.requests["syndication"])
    stopping = asyncio.create_task(replica.stop())

    async def stopped_listening():
        try:
            await replica.client().send("GET", "/healthz")
        except aiohttp.ClientError:
            return True

    await eventually(stopped_listening)
    x.gate["syndication"].set()
    assert (await call)["text"] == "Last words"
    assert await stopping == 0
    assert len(replica.logs("call")) == 1


async def test_each_call_is_one_log_line_and_counted_under_fixed_labels(world, x):
    key, post = world.key(), x.add("SECRET-TEXT")
    replica = await world.spawn()
    client = replica.client(key)
    for _ in range(2):
        await client.call("get_tweet", tweet=post.id)
    await client.error("get_tweet", tweet="SECRET-INPUT")
    await client.error("SECRET_TOOL")

    metrics = await replica.metrics_text()
    assert await replica.metric("xgate_calls_total", tenant="acme", outcome="ok") == 2
    assert await replica.metric("xgate_call_duration_seconds_count", tool="get_tweet") == 3
    assert await replica.metric("xgate_cache_reads_total", cache="post", tier="memory") == 1
    assert await replica.metric("xgate_source_requests_total", source="syndication") == 1
    assert (await client.send("GET", "/metrics")).status == 404

    await replica.stop()
    lines = replica.logs("call")
    assert [(line["tenant"], line["key"], line["tool"], line["outcome"]) for line in lines[1:]] == [
        ("acme", "alice", "get_tweet", "ok"),
        ("acme", "alice", "get_tweet", "invalid_argument"),
        ("acme", "alice", "unknown", "unknown_tool"),
    ]
    assert len({line["request_id"] for line in lines}) == 4
    assert all(line["duration_ms"] >= 0 for line in lines)
    assert not re.search(f"SECRET|{key}", metrics + replica.log_path.read_text())


async def test_an_unread_log_pipe_stops_neither_calls_nor_shutdown(world):
    environment = await world.environment(metrics_port=0)
    reading, writing = os.pipe()
    with open(reading), open(writing, "w") as unread:
        process = await asyncio.create_subprocess_exec(
            *XGATE, "serve", "--port", "0", env=environment, stdout=-1, stderr=unread
        )
        try:
            url = re.search(r"(http://\S+)/mcp", (await process.stdout.readline()).decode())[1]
            client = Client(world.session, url)
            async with asyncio.timeout(30):
                for _ in range(600):  # more lines than a pipe holds
                    assert (await client.rest("get_tweet")).status == 400
                process.terminate()
                assert await process.wait() == 0
        finally:
            if process.returncode is None:
                process.kill()


@pytest.mark.parametrize(
    ("words", "settings", "named"),
    [
        ("serve --host 0.0.0.0", {}, "xgate key add"),
        ("serve", {"public_url": "https://gateway.example.org"}, "xgate key add"),
        ("serve", {"allowed_hosts": "*"}, "xgate key add"),
        ("serve", {"timeout": "soon"}, "XGATE_TIMEOUT"),
        ("serve", {"tco_rate": "fast"}, "XGATE_TCO_RATE"),
        ("serve", {"redis_url": "redis://:CANARY@127.0.0.1:port"}, "XGATE_REDIS_URL"),
        ("serve", {"SSL_CERT_FILE": "missing.pem"}, "SSL_CERT_FILE"),
        ("stdio", {"tenants_file": "missing.toml"}, "missing.toml"),
    ],
)
async def test_a_bad_set_up_stops_with_one_line(world, words, settings, named):
    run = await world.run(*words.split(), **settings)
    assert (run.code, len(run.stderr.splitlines())) == (1, 1)
    assert named in run.stderr
    assert "CANARY" not in run.stderr


async def test_call_prints_json_and_acts_as_its_key(world, x):
    key, posts = world.key(), [x.add("One \x9b2J 🙂"), x.add("Two")]
    tweets = f"tweets={posts[0].url}?s=20,{posts[1].id}"
    run = await world.run("call", "get_tweets", tweets, "fresh=true", key=key)
    assert [row["tweet"]["text"] for row in json.loads(run.stdout)["results"]] == [
        post.text for post in posts
    ]
    assert run.code == 0
    assert "\x9b" not in run.stdout

    keyless = await world.run("call", "get_tweets", tweets)
    assert keyless.code == 1
    assert "XGATE_KEY" in json.loads(keyless.stdout)["error"]["message"]


async def test_call_reads_values_as_a_shell_user_types_them(world, x):
    post = x.add("Exact")
    run = await world.run("call", "get_tweets", f"tweets=[{post.id}]", "fresh=Yes")
    assert json.loads(run.stdout)["results"][0]["tweet"]["id"] == post.id


async def test_the_welcome_says_when_redis_does_not_answer(world):
    replica = await world.spawn(redis_url=f"unix://{world.folder}/none.sock")
    assert "Redis does NOT answer" in replica.welcome
