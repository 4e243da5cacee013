"""The set-up that the page at / and the manual give for each client."""

import html
import json
import re
import shlex
import sys
import tomllib
from pathlib import Path

import mcp
import pytest

from tests.clients import manual
from tests.support.client import Client
from xgate.transports.client_setup import PROGRAM, stdio_setups

PUBLIC = "https://xgate.example.org"
ON_THE_USERS_MACHINE = ["Claude Code", "Cursor", "VS Code", "Codex CLI", "Gemini CLI", "OpenCode"]
HOSTED = ["claude.ai and Claude Desktop", "ChatGPT", "OpenAI Responses API"]


async def snippets_on(replica, headers=None):
    """What the page offers to copy, by client."""
    page = await replica.client().send("GET", "/", headers)
    assert page.status == 200
    sections = re.findall(r"<summary>(.*?)</summary>(.*?)</details>", page.body.decode(), re.DOTALL)
    return {
        client: [html.unescape(code) for code in re.findall(r"<pre.*?>(.*?)</pre>", text, re.S)]
        for client, text in sections
    }


def entry_in(snippet):
    """The gateway's entry in a piece of a configuration file."""
    parsed = json.loads(snippet) if snippet.startswith("{") else tomllib.loads(snippet)
    return next(iter(parsed.values()))["xgate"]


def follow(snippet, key):
    """The URL and the key that a client would use, once its user has supplied `key`."""
    if snippet.startswith(("claude", "gemini")):
        words = shlex.split(snippet.replace("KEY", key))
        (url,) = [word for word in words if "://" in word]
        header = words[words.index("--header") + 1] if "--header" in words else ""
        return url, header.removeprefix("Authorization: Bearer ")
    entry = entry_in(snippet)
    if entry.get("bearer_token_env_var") == "XGATE_KEY":
        return entry["url"], key
    header = entry.get("headers", {}).get("Authorization", "").removeprefix("Bearer ")
    return entry["url"], re.sub(r"\$?\{(env:XGATE_KEY|input:xgate)\}", key, header)


@pytest.mark.parametrize("needs_key", [False, True])
async def test_following_the_page_reads_a_post(world, x, needs_key):
    key = world.key() if needs_key else "unused"
    snippets = await snippets_on(await world.start())
    assert snippets.keys() == {*ON_THE_USERS_MACHINE, *HOSTED, "n8n"}
    for name in ON_THE_USERS_MACHINE:
        (snippet,) = snippets[name]
        url, sent = follow(snippet, key)
        assert sent == (key if needs_key else ""), name
        client = Client(world.session, url.removesuffix("/mcp"), sent)
        assert (await client.call("get_tweet", tweet=x.add(name).id))["text"] == name


async def test_a_client_is_given_no_url_that_cannot_work_for_it(world):
    snippets = await snippets_on(await world.start())
    assert not [code for name in HOSTED for code in snippets[name] if "://" in code]
    world.key()
    assert (await snippets_on(await world.start()))["ChatGPT"] == []


async def test_a_public_url_on_loopback_is_not_offered_to_hosted_clients(world, real_redis):
    world.key()
    replica = await world.start(public_url="http://127.0.0.1:8080")
    snippets = await snippets_on(replica)
    assert not [code for name in HOSTED for code in snippets[name] if "://" in code]
    assert (await replica.client().send("GET", "/")).body.count(b"public HTTPS") == len(HOSTED)


@pytest.mark.parametrize(("path", "status"), [("/", 405), ("/sse", 404), ("/mcp/mcp", 404)])
async def test_a_client_that_was_given_the_wrong_path_is_told_the_url(world, path, status):
    replica = await world.start()
    response = await replica.client().send("POST", path, json={})
    assert response.status == status
    assert response.json()["error"]["message"].endswith(f"The MCP URL is {replica.url}/mcp")


async def test_with_a_public_url_sign_in_comes_first_whatever_the_host(world, real_redis):
    world.key()
    snippets = await snippets_on(await world.start(public_url=PUBLIC))
    url = f"{PUBLIC}/mcp"
    for name in ON_THE_USERS_MACHINE:
        assert [follow(code, "k") for code in snippets[name]] == [(url, ""), (url, "k")], name
    assert snippets["ChatGPT"] == snippets["claude.ai and Claude Desktop"] == [url]
    assert json.loads(snippets["OpenAI Responses API"][0])["server_url"] == url


async def test_behind_a_proxy_the_url_is_the_one_that_the_visitor_used(world):
    world.key()
    replica = await world.start(allowed_hosts="xgate.example.org")
    forwarded = {"Host": "xgate.example.org", "X-Forwarded-Proto": "https"}
    assert (await snippets_on(replica, forwarded))["n8n"] == [f"{PUBLIC}/mcp"]
    (command,) = (await snippets_on(replica, {"Host": "[::1]:8080"}))["Claude Code"]
    assert " 'http://[::1]:8080/mcp' " in command


@pytest.mark.parametrize("host", ["localhost:80;id", "$(id)", 'a"><b>', "a b"])
async def test_a_host_that_is_no_name_never_reaches_a_command(world, host):
    world.key()
    page = await (await world.start(allowed_hosts="*")).client().send("GET", "/", {"Host": host})
    assert page.status == 400
    assert b"mcp add" not in page.body


def test_the_manual_gives_the_same_set_up():
    assert manual.PAGE.read_text(encoding="utf-8") == manual.page_as_it_should_be()


async def test_every_stdio_set_up_is_one_command_that_works(world, x):
    def command_in(snippet):
        if snippet.startswith("claude"):
            return shlex.split(snippet.partition(" -- ")[2])
        entry = entry_in(snippet)
        return [entry["command"], *entry["args"]] if "args" in entry else entry["command"]

    ((program, *words),) = {tuple(command_in(setup.steps[0].code)) for setup in stdio_setups()}
    assert program == PROGRAM
    installed = Path(sys.executable).with_name(Path(program).name)
    server = mcp.StdioServerParameters(
        command=str(installed), args=words, env=await world.environment(redis_url=None)
    )
    async with mcp.Client(server) as session:
        result = await session.call_tool("get_tweet", {"tweet": x.add("Local").id})
    assert result.structured_content["text"] == "Local"
