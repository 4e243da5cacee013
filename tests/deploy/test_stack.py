"""The shipped first start, proxy and Redis configuration around real replicas."""

import asyncio
import os
import ssl
import sys
from pathlib import Path

import pytest

from tests.deploy.programs import DEPLOY, run, until
from tests.deploy.proxy import proxy
from tests.deploy.sign_in import PUBLIC_URL, sign_in
from tests.deploy.stack import LOOPBACK, running_stack
from tests.support.client import Client
from tests.support.replicas import eventually

pytestmark = [pytest.mark.allow_hosts(LOOPBACK)]


def first_start(world):
    world.settings["tenants_file"] = world.tenants_file
    env = {
        "PATH": f"{Path(sys.executable).parent}:{os.defpath}",
        "HOME": str(world.folder),
        "XGATE_TENANTS_FILE": str(world.tenants_file),
    }
    return run("sh", "-c", f"exec 2>&1 && . '{DEPLOY}/compose/first-start.sh'", env=env)


async def test_the_first_start_makes_one_working_key_and_never_logs_it(world, x):
    log = first_start(world)
    key_file = world.folder / "first-key"
    key, tenants = key_file.read_text().strip(), world.tenants_file.read_text()
    log += first_start(world)

    assert (key_file.read_text().strip(), world.tenants_file.read_text()) == (key, tenants)
    assert key_file.stat().st_mode & 0o777 == 0o600
    assert key not in log
    assert f"cat {key_file}" in log
    assert f"rm {key_file}" in log
    assert "draft" not in log
    assert "Keep this key" not in log
    client = (await world.start()).client(key)
    assert await client.outcome("get_tweet", tweet=x.add().id) == "ok"


async def test_a_first_start_that_fails_says_why(world):
    Path(f"{world.tenants_file}.draft.lock").mkdir()
    with pytest.raises(AssertionError, match="cannot be written"):
        first_start(world)
    assert not (world.folder / "first-key").exists()


async def test_the_proxy_serves_from_both_replicas_and_outlives_one(world, x, can_run_a_stack):
    key, post = world.key(), x.add("Through the proxy")
    async with running_stack(world) as stack:
        client = stack.client(key)
        async with client.official() as session:
            for _ in range(6):
                result = await session.call_tool("get_tweet", {"tweet": post.id})
                assert result.structured_content["text"] == "Through the proxy"
            for replica in stack.replicas.values():
                assert await replica.metric("xgate_calls_total", outcome="ok") > 0
            assert x.requests["syndication"] == 1

            # The same session goes on, with no new handshake.
            await replica.kill()
            for _ in range(4):
                assert not (await session.call_tool("get_tweet", {"tweet": post.id})).is_error

        assert await stack.client(None).outcome("get_tweet", tweet=post.id) == "unauthorized"
        assert await client.outcome("get_tweet", tweet="1" * 257 * 1024) == "too_large"
        assert (await client.send("GET", "/metrics")).status == 404
        assert stack.state.client.config_get("maxmemory-policy", "appendonly") == {
            "maxmemory-policy": "noeviction",
            "appendonly": "yes",
        }
        assert (
            stack.cache.client.config_get("maxmemory-policy")["maxmemory-policy"] == "allkeys-lru"
        )


async def test_a_sign_in_passes_the_proxy_though_its_steps_reach_different_replicas(
    world, x, can_run_a_stack
):
    key = world.key()
    async with running_stack(world, public_url=PUBLIC_URL) as stack:
        challenge = (await stack.client(None).rpc("tools/list")).headers["WWW-Authenticate"]
        assert f'resource_metadata="{PUBLIC_URL}/' in challenge
        client = stack.client(await sign_in(stack.client(None), key))
        for _ in stack.replicas:
            assert await client.outcome("get_tweet", tweet=x.add().id) == "ok"


async def test_the_proxy_never_repeats_or_quotes_a_call_that_it_sent(world, can_run_a_stack):
    received = []

    async def hang_up(reader, writer):
        received.append(await reader.readuntil(b"}"))
        writer.close()

    async with await asyncio.start_server(hang_up, "127.0.0.1", 0) as server:
        replica_port = server.sockets[0].getsockname()[1]
        with proxy(world.folder / "proxy", lambda: ["127.0.0.1"], replica_port) as port:
            client = Client(world.session, f"http://127.0.0.1:{port}", "CANARY")
            claim = {"X-Forwarded-For": "203.0.113.9"}
            reply = await client.send("POST", "/mcp?code=CANARY", claim, json={})
            log = world.folder / "proxy/log"
            until(lambda: '"status":502' in log.read_text(), "the proxy's log line")
    assert (reply.status, len(received)) == (502, 1)
    assert "CANARY" not in log.read_text()
    # Sign-in limits count by this header, so it must be the proxy's word and not the caller's.
    assert b"X-Forwarded-For: 127.0.0.1\r\n" in received[0]


@pytest.mark.parametrize(
    ("behind", "sent", "passed_on"),
    [
        ("yes", "198.51.100.1, 203.0.113.9", "198.51.100.1, 203.0.113.9"),
        ("yes", "198.51.100.1, 10.0.0.7", "198.51.100.1, 10.0.0.7"),
        ("yes", "{env.HOME}", "{env.HOME}"),
        ("yes", None, "127.0.0.1"),
        ("", "203.0.113.9", "127.0.0.1"),
    ],
)
async def test_only_behind_the_operators_proxy_is_its_word_on_the_caller_passed_on(
    world, can_run_a_stack, behind, sent, passed_on
):
    received = []

    async def answer(reader, writer):
        received.append(await reader.readuntil(b"\r\n\r\n"))
        writer.write(b"HTTP/1.1 204 No Content\r\n\r\n")
        writer.close()

    async with await asyncio.start_server(answer, "127.0.0.1", 0) as server:
        folder, replica_port = world.folder / "proxy", server.sockets[0].getsockname()[1]
        with proxy(folder, lambda: ["127.0.0.1"], replica_port, BEHIND_A_PROXY=behind) as port:
            client = Client(world.session, f"http://127.0.0.1:{port}", None)
            await client.send("GET", "/authorize", {"X-Forwarded-For": sent} if sent else {})
    assert f"X-Forwarded-For: {passed_on}\r\n" in received[0].decode()


async def test_a_site_name_is_served_over_tls(world, x, can_run_a_stack):
    key, folder = world.key(), world.folder / "proxy"
    replica_port = (await world.start()).url.rpartition(":")[2]
    # For a local name, Caddy signs the certificate itself.
    with proxy(folder, lambda: ["127.0.0.1"], replica_port, site="127.0.0.1") as port:
        until(lambda: "certificate obtained" in (folder / "log").read_text(), "a certificate")
        trust = ssl.create_default_context(cafile=next(folder.rglob("root.crt")))
        client = Client(world.session, f"https://127.0.0.1:{port}", key)
        arguments = {"tweet": x.add("Sealed").id}
        reply = await client.send("POST", "/api/v1/get_tweet", json=arguments, ssl=trust)
    assert reply.json()["text"] == "Sealed"


async def test_a_stopping_replica_refuses_new_connections_and_answers_on_open_ones(world):
    replica = await world.start()
    port = replica.url.rpartition(":")[2]
    reader, writer = await asyncio.open_connection("127.0.0.1", port)

    async def ask():
        writer.write(b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n")
        return await reader.readuntil(b"}")

    async def refused():
        try:
            (await asyncio.open_connection("127.0.0.1", port))[1].close()
        except ConnectionError:
            return True

    assert b"connection: close" not in await ask()
    stopping = asyncio.create_task(replica.stop())
    await eventually(refused)
    assert b"connection: close" in await ask()
    writer.close()
    await stopping
