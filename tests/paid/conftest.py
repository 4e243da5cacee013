import pytest

from tests.standins.x_api import FakeXApi
from tests.standins.xai import FakeXai, grok_table
from xgate.model.money import to_usd
from xgate.store import keys
from xgate.store.ledger import month_of

GROK = ["read", "grok"]


@pytest.fixture
async def xai(world, real_redis):
    """The stand-in for xAI, and a tenant `acme` that may ask it."""
    world.tenant("acme", grok=grok_table())
    fake = FakeXai(world)
    yield fake
    fake.may_finish.set()  # replicas wait for their runs before they stop


@pytest.fixture
def x_api(world, real_redis):
    return FakeXApi(world)


@pytest.fixture
async def client(world, xai):
    key = world.key(scopes=GROK)
    return (await world.start()).client(key)


async def two_clients(world, key, **settings):
    """One key's clients of two replicas."""
    return [(await world.start(**settings)).client(key) for _ in range(2)]


def charged(world, tenant="acme", service="grok"):
    """The dollars that count against the tenant's cap, spent or held."""
    ticks = world.redis.hget(keys.usage(tenant, month_of(world.now())), f"service:{service}")
    return to_usd(int(ticks or 0))
