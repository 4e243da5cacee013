"""The alert rules, the dashboard and the manual, against a real Prometheus and real replicas."""

import asyncio
import math
import re

import pytest

from tests.deploy.monitoring import dashboard_queries, prometheus
from tests.deploy.programs import DEPLOY, ROOT, need, run, until
from tests.deploy.stack import LOOPBACK, running_stack
from tests.drills.load import Reader, steady
from tests.standins.xai import FakeXai, grok_table
from tests.support.replicas import eventually

RULES = (DEPLOY / "prometheus/alerts.yml").read_text()
ALERTS = set(re.findall(r"alert: (\w+)", RULES))


def in_the_manual(pattern):
    return set(re.findall(rf"^\| `({pattern})`", (ROOT / "docs/operations.md").read_text(), re.M))


def test_promtool_accepts_the_configuration_and_the_rules_pass_their_cases():
    need("promtool")
    run("promtool", "check", "config", DEPLOY / "prometheus/prometheus.yml")
    run("promtool", "test", "rules", DEPLOY / "prometheus/alerts.test.yml")


def test_every_alert_has_a_case_and_advice():
    cases = (DEPLOY / "prometheus/alerts.test.yml").read_text()
    assert set(re.findall(r"alertname: (\w+)", cases)) == ALERTS
    assert in_the_manual(r"Xgate\w+") == ALERTS


async def test_the_manual_lists_every_metric_and_the_rules_use_no_other(world):
    need("promtool")
    text = await (await world.start()).metrics_text()
    run("promtool", "check", "metrics", input=text)
    served = set(re.findall(r"# TYPE (xgate_\w+)", text))
    assert in_the_manual(r"xgate_\w+") == served
    assert {name.removesuffix("_bucket") for name in re.findall(r"xgate_\w+", RULES)} <= served


@pytest.mark.allow_hosts(LOOPBACK)
async def test_under_load_every_panel_has_data_and_real_trouble_raises_alerts(
    world, x, can_run_a_stack
):
    need("prometheus")
    xai = FakeXai(world)
    xai.says("An answer.", usd=0.85)
    world.tenant("acme", grok=grok_table(monthly_usd=1, reserve_usd=0.05))
    world.tenant("small", rate="1/minute", burst=1)
    keys, reader = [world.key(scopes=["read", "grok"]), world.key("small"), None], Reader(x)

    async with running_stack(world) as stack:
        acme, small, stranger = map(stack.client, keys)

        async def mixed_calls():
            await small.outcome("get_tweet", tweet=reader.new_id())
            await stranger.outcome("get_tweet", tweet=reader.new_id())
            return await reader.read(acme)

        def has_data(query):
            return any(
                math.isfinite(float(s["value"][1])) for s in ask("query", query=query)["result"]
            )

        def raised():
            return {alert["labels"]["alertname"] for alert in ask("alerts")["alerts"]}

        targets = [f"{host}:{stack.metrics_port}" for host in stack.replicas]
        with prometheus(world.folder / "prometheus", targets, replicas_wanted=3) as ask:
            async with steady(mixed_calls, 10) as calls:
                await acme.call("grok_x_search", query="What is new?")
                xai.refuse(503, {"error": "Overloaded."})
                assert await acme.outcome("grok_x_search", query="And now?") == "unavailable"
                for title, query in dashboard_queries():
                    await asyncio.to_thread(until, lambda q=query: has_data(q), f"data in {title}")
                await eventually(
                    lambda: has_data("count(count by (instance) (xgate_calls_total)) == 2")
                )
                assert raised() <= {"XgateBudgetNearlySpent", "XgateDown", "XgateReplicaMissing"}

                x.faults["syndication"] = "rubbish"
                world.tenants_file.write_text("[broken")
                stack.cache.stop()
                expected = {
                    "XgateBudgetNearlySpent",
                    "XgateSourceChanged",
                    "XgateTenantsFileBroken",
                    "XgateRedisAway",
                    "XgateReplicaMissing",
                }
                await asyncio.to_thread(until, lambda: raised() == expected, "the alerts")
    assert not calls.failed
