"""Spend in `status`, and the paid services in `xgate doctor`."""

import asyncio
import re

import pytest

from tests.paid.conftest import GROK, charged, two_clients
from tests.standins.grok_cli import FakeGrokCli
from tests.standins.x_api import x_api_table
from tests.standins.xai import grok_table
from tests.support.replicas import eventually
from xgate.store.ledger import month_of


async def doctor(world, **settings):
    """The exit code, each check's state by its name, and the whole report."""
    finished = await world.run("doctor", **settings)
    assert "CANARY" not in finished.stdout and not finished.stderr
    states = dict(re.findall(r"^(\S+) {2,}(\w+)", finished.stdout, re.MULTILINE))
    return finished.code, states, finished.stdout


async def test_status_shows_what_is_spent_and_held_and_nothing_of_others(world, x, xai, x_api):
    world.tenant("acme", x_api=x_api_table())
    world.tenant("globex", grok=grok_table(monthly_usd=7))
    bob, other = world.key(name="bob"), world.key("globex", scopes=GROK)
    free = world.key("initech")
    one, two = await two_clients(world, world.key(scopes=GROK, monthly_usd=5))
    replica = world.replicas[1]
    await one.call("grok_x_search", query="done")
    await replica.client(bob).call("get_tweet", tweet=x.add().id)
    xai.may_finish.clear()
    running = asyncio.create_task(one.call("grok_x_search", query="running"))
    await eventually(lambda: len(xai.asked) == 2)

    status = await two.call("status")
    assert status["spend"] == {
        "month": month_of(world.now()),
        "grok": {"spent_usd": 0.01, "held_usd": 0.5, "monthly_usd": 50},
        "x_api": {"spent_usd": 0.015, "held_usd": 0, "monthly_usd": 20},
        "key": {"spent_usd": 0.01, "held_usd": 0.5, "monthly_usd": 5},
    }
    assert (status["grok"]["backend"], status["x_api"]) == (
        "api",
        {"use": "only", "state": "ready"},
    )
    assert "STANDIN" not in str(status) and "CANARY" not in str(status)
    theirs = (await replica.client(other).call("status"))["spend"]
    assert theirs["grok"] == {"spent_usd": 0, "held_usd": 0, "monthly_usd": 7}
    assert not {"spend", "grok", "x_api"} & (await replica.client(free).call("status")).keys()
    xai.may_finish.set()
    await running


async def test_status_answers_while_redis_is_away(world, own_redis, xai, x_api):
    world.tenant("acme", x_api=x_api_table())
    key = world.key(scopes=GROK)
    client = (await world.start()).client(key)
    own_redis.freeze()
    status = await client.call("status", live=True)
    own_redis.thaw()
    assert "unknown" in status["spend"]["note"] and status["x_api"]["state"] == "down"


async def test_doctor_tries_every_tenants_keys_for_nothing(world, xai, x_api):
    world.tenant("acme", x_api=x_api_table())
    for name, variable in [("wrong", "WRONG_KEY"), ("unset", "UNSET_KEY")]:
        x_api_with_it = x_api_table() | {"token_env": variable}
        world.tenant(name, grok=grok_table(api_key_env=variable), x_api=x_api_with_it)
    world.tenant("broke", x_api=x_api_table(monthly_usd=0))

    code, states, report = await doctor(world, WRONG_KEY="CANARY-wrong")

    assert code == 0 and "Set UNSET_KEY." in report and "Check WRONG_KEY" in report
    for service in ("grok", "x_api"):
        found = [states[f"{service}:{name}"] for name in ("acme", "wrong", "unset")]
        assert found == ["ok", "blocked", "no_key"]
    assert states["x_api:broke"] == "spent"
    assert not xai.asked and charged(world) == charged(world, service="x_api") == 0
    assert "doctor" not in (await world.run("usage")).stdout


async def test_doctor_fails_when_the_only_source_refuses_the_token(world, x_api):
    world.tenant("acme", x_api=x_api_table())
    code, states, _ = await doctor(world, STANDIN_X_TOKEN="wrong")
    assert (code, states["x_api:acme"]) == (1, "blocked")


@pytest.fixture
def cli(world):
    world.settings["redis_url"] = None
    return FakeGrokCli(world)


async def test_doctor_checks_the_clis_login_and_runs_no_search(world, cli):
    _, states, report = await doctor(world)
    assert (states["grok_login"], states["grok_isolation"]) == ("signed_out", "ok")
    assert "xgate grok login" in report

    cli.sign_in()
    assert (await doctor(world))[1]["grok_login"] == "ok"
    assert {run["words"][0] for run in cli.runs} == {"models", "inspect"}


async def test_doctor_names_a_missing_sandbox_and_what_the_cli_would_load(world, cli):
    cli.sign_in()
    outside = [{"source": {"type": "user", "path": "/home/me/.claude/CANARY"}}]
    cli.does(stderr="error: bwrap exec failed", inspect={"hooks": outside, "mcpServers": outside})
    _, states, report = await doctor(world)
    assert (states["grok_login"], states["grok_isolation"]) == ("down", "exposed")
    assert "bubblewrap" in report and "hooks, mcpServers" in report


async def test_a_keys_cap_needs_a_real_redis_too(world, cli):
    world.tenant("acme", grok={"backend": "cli"})
    world.key(scopes=GROK, monthly_usd=5)
    finished = await world.run("doctor")
    assert finished.code == 1 and "Set XGATE_REDIS_URL" in finished.stderr


async def test_doctor_never_shows_a_secret_pasted_for_its_variables_name(world, xai, x_api):
    pasted = x_api_table() | {"token_env": "AAAAAAAAAAAAAAAAAAAAACANARY"}
    world.tenant("acme", grok=grok_table(api_key_env="sk_CANARY"), x_api=pasted)
    _, states, report = await doctor(world)
    assert states["grok:acme"] == states["x_api:acme"] == "no_key"
    assert report.count("name, not its value") == 2


async def test_grok_that_can_never_be_used_is_pointed_out(world, xai):
    world.key("globex", name="gina", scopes=GROK)
    key = world.key(name="penny", scopes=GROK, monthly_usd=0.25)
    _, states, report = await doctor(world)
    assert (states["grok:globex"], states["grok_cap:acme"]) == ("not_set_up", "too_low")
    assert "key gina" in report and "key penny" in report

    error = await (await world.start()).client(key).error("grok_x_search", query="q")
    assert "reserve_usd" in error.message and "renews" not in error.message


@pytest.mark.parametrize("given", ["xai-CANARY", "$CANARY"])
async def test_what_cannot_be_a_variables_name_is_explained_and_not_shown(world, xai, given):
    world.tenant("acme", grok=grok_table(api_key_env=given))
    finished = await world.run("doctor")
    assert "api_key_env: give the variable's name, not its value" in finished.stderr
    assert "CANARY" not in finished.stdout + finished.stderr
