"""Against the real sources: `uv run pytest -m live`. Nothing else here leaves the machine."""

import pytest

from xgate.config.settings import SOURCES

pytestmark = [pytest.mark.live, pytest.mark.enable_socket]

REAL = {f"{source}_url": None for source in SOURCES}


@pytest.mark.parametrize("turned_off", ["fxtwitter_url", "syndication_url"])
async def test_each_source_gives_the_first_post(world, turned_off):
    client = (await world.start(**REAL | {turned_off: "off", "NO_PROXY": None})).client()
    post = await client.call("get_tweet", tweet="https://x.com/jack/status/20")
    assert (post["text"], post["author"]["username"]) == ("just setting up my twttr", "jack")


async def test_a_long_post_comes_whole(world):
    client = (await world.start(**REAL, NO_PROXY=None)).client()
    post = await client.call("get_tweet", tweet="2113328686342853058")
    assert len(post["text"]) > 280
    assert "truncated" not in post
