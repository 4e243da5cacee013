"""status and `xgate doctor`."""

import json

from tests.research.conftest import BRAVE_KEY, client_with
from tests.standins.research import add_story
from tests.standins.web_indexes import challenge
from tests.support.redis_server import free_port


def states(status):
    return {source["name"]: source["state"] for source in status["sources"]}


def printed_states(finished):
    table = finished.stdout.partition("\n\n")[0]
    return dict(line.split()[:2] for line in table.splitlines()[1:])


async def test_status_shows_the_callers_own_set_up_and_asks_no_source(world, x):
    world.key("globex", "gina")
    world.tenant("acme", rate="600/minute", burst=100)
    client = await client_with(world, tco_url="off", EXA_API_KEY="exa-secret")
    status = await client.call("status")
    assert (status["tenant"], status["key"], status["scopes"]) == ("acme", "alice", ["read"])
    assert status["tools"] == list(await client.tools())
    assert status["limits"]["tenant"] == {"rate": "600/minute", "burst": 100}
    assert (states(status)["fxtwitter"], states(status)["tco"]) == ("ready", "off")
    assert not any(word in json.dumps(status) for word in ("globex", "gina", "secret", x.url))
    assert not x.requests


async def test_status_shows_a_rest_that_another_replica_began(clients, scene, x):
    x.faults["fxtwitter"] = 429
    await clients[0].call("search_tweets", query="comet")
    assert states(await clients[1].call("status", live=True))["fxtwitter"] == "throttled"
    assert x.requests["fxtwitter"] == 1


async def test_live_status_without_fxtwitter(dark_client, scene):
    add_story(scene)
    found = states(await dark_client.call("status", live=True))
    assert found["fxtwitter_search"] in ("off", "dark")
    assert found["fxtwitter"] in ("off", "unsure")
    assert found["syndication"] == found["parallel"] == "ok"


async def test_doctor_reads_something_real_from_every_source(world, scene, real_redis):
    add_story(scene)
    finished = await world.run("doctor", **BRAVE_KEY)
    found = printed_states(finished)
    assert (finished.code, set(found.values())) == (0, {"ok"}), finished.stdout
    assert {"redis", "syndication", "fxtwitter_search", "media", "brave_api"} <= found.keys()
    assert "What to do" not in finished.stdout and not finished.stderr


async def test_doctor_tells_troubles_apart_and_says_what_to_do(world, scene, x):
    add_story(scene)
    scene.lists.dark.add("search")
    x.faults |= {"syndication": "rubbish", "parallel": 429, "ddg": challenge, "brave": 403}
    x.faults |= {"exa": "hang", "media": 503}
    finished = await world.run("doctor", timeout=2, tco_url="off")
    expected = {
        "syndication": "changed",
        "fxtwitter": "ok",
        "fxtwitter_search": "dark",
        "parallel": "throttled",
        "ddg": "blocked",
        "brave": "blocked",
        "exa": "unreachable",
        "media": "down",
        "tco": "off",
    }
    assert expected.items() <= printed_states(finished).items(), finished.stdout
    for advice in ("PARALLEL_API_KEY", "XGATE_FXTWITTER_URL", "HTTPS_PROXY", "XGATE_DDG_URL=off"):
        assert advice in finished.stdout.partition("What to do")[2]
    assert finished.code == 0  # FxTwitter still gives posts


async def test_doctor_fails_when_posts_cannot_be_read(world, x):
    x.faults |= {"syndication": 403, "fxtwitter": "bare_404"}
    finished = await world.run("doctor", redis_url=f"redis://:hunter2@127.0.0.1:{free_port()}")
    assert (finished.code, printed_states(finished)["redis"]) == (1, "down")
    assert "cannot be read" in finished.stdout
    assert "hunter2" not in finished.stdout + finished.stderr


async def test_doctor_names_a_bad_setting(world):
    finished = await world.run("doctor", search_backend="bing")
    assert finished.code != 0 and "XGATE_SEARCH_BACKEND" in finished.stderr


async def test_nobody_is_told_to_set_a_key_that_is_set(world, x):
    x.faults |= {"brave_api": 429, "exa": 429}
    status = await (await client_with(world, **BRAVE_KEY)).call("status", live=True)
    fixes = {source["name"]: source.get("fix") for source in status["sources"]}
    assert "set EXA_API_KEY" in fixes["exa"] and "API_KEY" not in fixes["brave_api"]
