import os

import pytest
from hypothesis import settings

from tests.node import need
from tests.standins.x_web import chrome
from tests.support import redis_server
from tests.support.world import World

ONLY_LOOPBACK = "--host-resolver-rules=MAP localhost 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"

settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
settings.load_profile("seeded")


def pytest_report_header():
    return f"redis: {redis_server.which_redis()}"


def pytest_sessionstart():
    if os.environ.get("CI") and redis_server.PROGRAM is None:
        pytest.exit("CI needs redis-server or valkey-server on PATH", returncode=1)


@pytest.fixture(scope="session")
def redis_url():
    with redis_server.best_redis() as url:
        yield url


@pytest.fixture
async def world(tmp_path, redis_url):
    async with World(tmp_path, redis_url) as world:
        if redis_url:
            world.redis.flushall()
        yield world


@pytest.fixture
def real_redis(redis_url):
    """For a test that the embedded store cannot serve."""
    if redis_url is None:
        pytest.skip("needs a real Redis")


@pytest.fixture
def own_redis(world):
    """A Redis for this test alone, to stop, freeze or fill."""
    if redis_server.PROGRAM is None:
        pytest.skip("needs redis-server on PATH")
    with redis_server.RedisServer() as server:
        world.settings["redis_url"] = server.url
        yield server


@pytest.fixture
def x(world):
    return world.x


@pytest.fixture
async def client(world):
    """A caller with a key, of one replica with the default settings."""
    key = world.key()
    return (await world.start()).client(key)


@pytest.fixture
async def page():
    """A tab in Chromium."""
    need(chrome.missing() is None, "Chromium and Playwright")
    from playwright.async_api import async_playwright

    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(
            executable_path=chrome.PROGRAM, args=[ONLY_LOOPBACK, "--no-proxy-server"]
        )
        yield await browser.new_page()
        await browser.close()
