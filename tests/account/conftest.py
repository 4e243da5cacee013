import os

import pytest

from tests.standins.x_web import chrome as chromium
from tests.standins.x_web.site import FakeSite

AGENT = ["read", "account", "write"]
UNPACED = {"account_gap": 0, "account_reads": 1000, "account_writes": 1000}


@pytest.fixture(scope="session")
def has_chromium():
    if reason := chromium.missing():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@pytest.fixture(scope="session")
def chrome(has_chromium):
    with chromium.Chrome() as running:
        yield running


@pytest.fixture
def site(world, real_redis, chrome):
    """The stand-in for x.com, and a tenant `acme` whose Chrome is signed in to it."""
    world.tenant("acme", account={"cdp_url": chrome.url, "allow_writes": True})
    world.settings |= UNPACED
    return FakeSite(world.x)


@pytest.fixture
def agent_key(world, site):
    return world.key(name="agent", scopes=AGENT)


@pytest.fixture
def person_key(world, site):
    return world.key(name="person", scopes=["approve"])


@pytest.fixture
async def agent(world, agent_key, person_key):
    return (await world.start()).client(agent_key)


@pytest.fixture
def decide(world, person_key):
    """Fills in the approval page's form, as `person` unless another key is given."""

    async def decide(asked, decision="approve", key=person_key):
        form = {"key": key, "decision": decision}
        browser = world.replicas[0].client()
        return await browser.send("POST", f"/approvals/{asked['approval_id']}", data=form)

    return decide


@pytest.fixture
def approved(decide):
    """Asks for a write and approves it. Gives the arguments that confirm it."""

    async def approved(client, tool, **arguments):
        asked = await client.call(tool, **arguments)
        assert (await decide(asked)).status == 303
        return arguments | {"confirm": asked["approval_id"]}

    return approved


@pytest.fixture
def write(approved):
    """Asks for a write, approves it and confirms it."""

    async def write(client, tool, **arguments):
        return await client.call(tool, **await approved(client, tool, **arguments))

    return write


def ids(result):
    return [post["id"] for post in result["tweets"]]
