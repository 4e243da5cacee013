"""Grok through its CLI, with a stand-in executable."""

import asyncio
import subprocess
from pathlib import Path

import pytest

from tests.paid.conftest import GROK, charged, two_clients
from tests.standins.grok_cli import SEARCH, FakeGrokCli, end, text
from tests.support.replicas import eventually


@pytest.fixture
def cli(world, real_redis):
    world.tenant("acme", grok={"backend": "cli"})
    fake = FakeGrokCli(world)
    fake.sign_in()
    return fake


@pytest.fixture
async def client(world, cli):
    key = world.key(scopes=GROK)
    return (await world.start()).client(key)


def all_ended(run):
    listing = ["ps", "-o", "stat=", "-p", ",".join(map(str, run["pids"]))]
    states = subprocess.run(listing, capture_output=True, text=True).stdout.split()
    return all(state.startswith("Z") for state in states)


async def test_the_links_in_its_answer_are_checked(world, x, cli, client):
    post, gone = x.add("The real words."), x.add(state="deleted")
    pieces = [f"See [this]({post.url[:20]}", f"{post.url[20:]}), and {gone.url}。"]
    cli.does(SEARCH, *map(text, pieces), end(total_cost_usd_ticks=200_000_000))

    result = await client.call("grok_x_search", query="q", to_date="2999-01-31")

    assert (result["answer"], result["backend"]) == ("".join(pieces), "cli")
    assert [c["check"] for c in result["citations"]] == ["ok", "not_found"]
    assert result["citations"][0]["tweet"]["text"] == "The real words."
    assert (result["cost_usd"], charged(world), result["model"]) == (0.02, 0.02, "grok-4.6")
    assert "on or before 2999-01-31" in cli.runs[0]["prompt"]


async def test_it_gets_no_secret_and_no_callers_text_can_reach_a_file_or_a_command(world, cli):
    secrets = {"XAI_API_KEY": "CANARY", "GROK_HOME": "CANARY", "AWS_SECRET": "CANARY"}
    proxy = {"HTTPS_PROXY": "http://proxy.invalid"}
    one, two = await two_clients(world, world.key(scopes=GROK), **secrets, **proxy)
    query = "/login --yolo $(touch pwned) @notes.txt (@/etc/hostname) @@x what @NASA said"
    await one.call("grok_x_search", query=query, allowed_x_handles=["@jack"])
    await two.call("grok_web_search", query=query, recency="@~/.grok/auth.json")

    for run in cli.runs:
        assert "CANARY" not in str(run) and run["env"].items() >= proxy.items()
        assert run["env"]["GROK_HOME"] == str(cli.state)
        assert run["files"] == [] and not Path(run["cwd"]).exists()
        assert run["prompt"].startswith("Search ") and "@" not in run["prompt"]
        assert "what NASA said" in run["prompt"]
        words = " ".join(run["words"])
        assert "yolo" not in words and "--model" not in words and "--sandbox strict" in words
        assert all(f"--deny {rule}" in words for rule in ("Bash", "Read", "Edit", "WebFetch"))
    assert ["--tools" in run["words"] for run in cli.runs] == [False, True]


@pytest.mark.parametrize(
    ("lines", "options", "code"),
    [
        ([{"type": "tool_call", "toolName": "read_file", "rawInput": {}}], {}, "unavailable"),
        ([], {"flood": True}, "unavailable"),
        ([SEARCH], {}, "timeout"),
    ],
)
async def test_a_run_that_strays_floods_or_hangs_is_ended_with_its_children(
    world, cli, lines, options, code
):
    cli.does(*lines, child=True, sleep=60, **options)
    key = world.key(scopes=GROK)
    client = (await world.start(grok_timeout=1.5 if code == "timeout" else 40)).client(key)
    assert await client.outcome("grok_x_search", query="q") == code
    await eventually(lambda: all_ended(cli.runs[0]))
    assert charged(world) == 0.5 and not (cli.state / "sessions").exists()


async def test_no_child_or_transcript_outlasts_runs_that_succeed(cli, client):
    cli.does(SEARCH, text("So."), end(), child=True)
    await asyncio.gather(*(client.call("grok_x_search", query=query) for query in "abc"))
    await eventually(lambda: all(map(all_ended, cli.runs)))
    assert [path.name for path in cli.state.rglob("*")] == ["auth.json"]


async def test_a_run_that_did_not_end_cleanly_is_never_an_answer(world, cli, client):
    def error(message):
        return {"type": "error", "message": f"{message} CANARY"}

    for lines, options, code, cost in [
        ([text("Half"), end("cancelled")], {}, "unavailable", 0.5),
        ([text("Half"), end("max_turn_requests")], {"exit": 1}, "unavailable", 0.5),
        ([text("Half")], {}, "unavailable", 0.5),
        ([error("Broke.")], {"exit": 1}, "unavailable", 0.5),
        ([error("You hit the rate limit for your plan.")], {"exit": 1}, "rate_limited", 0),
        ([error("Over the free Grok Build usage limit.")], {"exit": 1}, "budget_exhausted", 0),
        ([], {"stderr": "error: bwrap exec failed CANARY"}, "unavailable", 0),
    ]:
        cli.does(*lines, **options)
        before = charged(world)
        failure = await client.error("grok_x_search", query="q")
        assert (failure.code, charged(world) - before) == (code, cost)
        assert "CANARY" not in failure.message


async def test_a_signed_out_cli_says_how_to_sign_in_and_login_fixes_it(world, cli, client):
    (cli.state / "auth.json").unlink()
    error = await client.error("grok_x_search", query="q")
    assert error.code == "login_required" and "xgate grok login" in error.message
    assert charged(world) == 0

    assert (await world.run("grok", "login", XAI_API_KEY="CANARY")).code == 0
    assert cli.runs[-1]["words"] == ["login", "--device-auth"] and "CANARY" not in str(cli.runs)
    assert await client.outcome("grok_x_search", query="q") == "ok"


async def test_a_missing_program_is_named_and_costs_nothing(world, cli):
    key = world.key(scopes=GROK)
    client = (await world.start(GROK_BIN="./nothing")).client(key)
    assert "GROK_BIN" in (await client.error("grok_x_search", query="q")).message
    assert charged(world) == 0
    assert "GROK_BIN" in (await world.run("grok", "login", GROK_BIN="./nothing")).stderr


async def test_the_cli_ends_with_a_killed_xgate_and_the_next_run_clears_its_folders(world, cli):
    cli.does(SEARCH, child=True, sleep=60)
    key = world.key(scopes=GROK)
    doomed = await world.spawn()
    call = asyncio.create_task(doomed.client(key).call("grok_x_search", query="q"))
    await eventually(lambda: cli.runs)
    (run,) = cli.runs
    await doomed.kill()
    await asyncio.gather(call, return_exceptions=True)
    await eventually(lambda: all_ended(run))

    cli.does(SEARCH, text("So."), end())
    await (await world.start()).client(key).call("grok_x_search", query="next")
    assert not Path(run["words"][1]).parent.exists() and not Path(run["cwd"]).exists()


async def test_what_it_writes_before_and_after_a_search_is_kept_apart(cli, client):
    cli.does(text("I will look."), SEARCH, text("Fo"), text("und \ud83d"), end())
    result = await client.call("grok_x_search", query="q")
    assert result["answer"] == "I will look.\n\nFound \ufffd"
