import pytest

from tests.standins.research import Scene
from xgate.config.settings import SOURCES

INDEXES = ["parallel", "exa", "brave-api", "ddg", "brave"]
BRAVE_KEY = {"BRAVE_API_KEY": "brave-secret"}


@pytest.fixture(autouse=True)
def scene(world):
    world.settings |= {f"{source}_rate": "100000/second" for source in SOURCES}
    return Scene(world)


@pytest.fixture(params=["off", "bare_404"])
async def dark_client(request, world, x):
    """A caller of a gateway that has to do without FxTwitter."""
    x.faults["fxtwitter"] = "bare_404"
    key = world.key()
    settings = {"fxtwitter_url": "off"} if request.param == "off" else {}
    return (await world.start(**settings)).client(key)


@pytest.fixture
async def clients(world, real_redis):
    """One key's callers of two replicas."""
    key = world.key()
    return [(await world.start()).client(key) for _ in range(2)]


async def client_with(world, **settings):
    key = world.key()
    return (await world.start(**settings)).client(key)


def ids(posts):
    """Of the stand-in's posts, or of a result's rows."""
    return [post["id"] if isinstance(post, dict) else post.id for post in posts]


def notes(result):
    return " ".join(result.get("notes", []))


def fail_all(x, how=503):
    x.faults |= dict.fromkeys(SOURCES, how)
