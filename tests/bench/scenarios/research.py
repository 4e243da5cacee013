"""Search, timelines, threads, profiles, pictures and watches."""

import itertools
import random
import time

from tests.bench.harness import ROUND_TRIP, Case
from tests.standins.corpus import prose
from tests.standins.fxtwitter import png
from tests.standins.research import Scene
from tests.support.client import LEGACY
from xgate.config.settings import SOURCES
from xgate.services.research.pictures import MOST_BYTES


class Inputs:
    """Each method adds posts that no cache holds, and gives the arguments that read them."""

    def __init__(self, world):
        self.scene = Scene(world)
        self._chance = random.Random()
        self._numbers = itertools.count(self._chance.randrange(10**8, 9 * 10**8))

    def name(self):
        return f"n{next(self._numbers)}"

    def text(self, characters):
        return prose(self._chance, characters)

    def search(self, count=10, characters=150):
        word = self.name()
        self.scene.posts(count, f"{word} {self.text(characters)}")
        return {"query": word, "limit": count}

    def timeline(self, count=10, characters=150):
        handle = self.name()
        self.scene.posts(count, self.text(characters), username=handle)
        return {"username": handle, "limit": count}

    def thread(self, length=10, characters=150, responses=0):
        first = self.scene.thread(length, self.text(characters))[0]
        self.scene.posts(responses, self.text(150), username="bob", reply_to=first)
        self.scene.posts(responses, self.text(150), username="bob", quoted=first)
        return {"tweet": first.url, "replies": responses, "quotes": responses}

    def user(self, characters=0):
        handle = self.name()
        self.scene.lists.account(handle, description=self.text(characters))
        return {"username": handle}

    def picture(self, size=0):
        """`size` is in bytes."""
        address = f"/{self.name()}.png"
        picture = png(300, 180)
        self.scene.lists.pictures[address] = picture + self._chance.randbytes(size)[len(picture) :]
        return {"tweet": self.scene.post(photos=[f"https://pbs.twimg.com{address}"]).id}

    def watch(self, count=1, characters=150):
        search = self.search(count, characters)
        return {"name": search["query"], **search}


async def prepare(world):
    new = Inputs(world)

    def case(label, tool, make, *size, cached=True):
        return Case(label, tool, make(*size), cached, lambda: make(*size))

    return [
        case("smallest", "search_tweets", new.search, 1, 2),
        case("largest", "search_tweets", new.search, 30, 3000),
        case("smallest", "get_user_tweets", new.timeline, 1, 2),
        case("largest", "get_user_tweets", new.timeline, 30, 3000),
        case("smallest", "get_thread", new.thread, 1, 2),
        case("largest", "get_thread", new.thread, 100, 3000, 100),
        case("smallest", "get_user", new.user),
        case("largest", "get_user", new.user, 160),
        case("smallest", "get_media", new.picture),
        case("largest", "get_media", new.picture, MOST_BYTES),
        case("smallest", "watch_tweets", new.watch, 1, 2, cached=False),
        case("largest", "watch_tweets", new.watch, 30, 3000, cached=False),
        Case("smallest", "status", {}, cached=False),
        Case("live", "status", {"live": True}, cached=False),
    ]


async def run(bench):
    async with bench.world() as world:
        key, new = world.key(), Inputs(world)
        gateway = await bench.gateway(world)
        client = gateway.client(key)

        searches = [new.search() for _ in range(20)]
        what = "Cached search of 10"
        await bench.against_sdk(what, gateway, key, "search_tweets", searches, {LEGACY: 3})
        usual = [new.picture(150_000)]
        await bench.against_sdk("Cached picture of 150 kB", gateway, key, "get_media", usual)
        await growth(bench, client, new)
        await cold_searches(bench, client, new, world.x)


async def cold_searches(bench, client, new, x):
    async def search(backend):
        x.posts.clear()  # so that the stand-ins' own searching takes no time
        found = await client.call("search_tweets", **new.search())
        assert (found["backend"], found["count"]) == (backend, 10)

    x.delay = dict.fromkeys(SOURCES, ROUND_TRIP)
    await bench.round_trips("Cold live search", lambda: search("fxtwitter"), 1.3)
    x.faults["fxtwitter"] = 429
    await search("parallel")  # from here on, FxTwitter rests
    what = "Cold search through a web index, while FxTwitter rests"
    await bench.round_trips(what, lambda: search("parallel"), 2.3)


async def growth(bench, client, new):
    """Ten times the posts should take about ten times as long."""

    async def read_thread(length):
        arguments, rows = new.thread(length), 0
        started = time.perf_counter()
        for page in itertools.count(1):
            thread = await client.call("get_thread", page=page, **arguments)
            rows += len(thread["tweets"])
            if not thread["has_more"]:
                assert rows == length and thread["complete"]
                break
        return time.perf_counter() - started

    async def drain_watch(count):
        name, rows = new.name(), 0
        await client.call("watch_tweets", name=name, query=name)
        new.scene.posts(count, f"{name} {new.text(150)}")
        started = time.perf_counter()
        while rows < count:
            delivered = await client.call("watch_tweets", name=name, limit=30)
            assert delivered["tweets"]
            rows += len(delivered["tweets"])
        return time.perf_counter() - started

    async def least_seconds(work, size):
        took = []
        for _ in range(3):
            new.scene.x.posts.clear()
            took.append(await work(size))
        return min(took)

    # Even the usual burst takes two polls, so that both sizes read the look-back twice.
    for what, work, usual in [("A thread", read_thread, 15), ("A watch's burst", drain_watch, 45)]:
        small, large = [await least_seconds(work, size) for size in (usual, 10 * usual)]
        measured = f"{large / small:.1f}× ({large * 1000:.0f} ms against {small * 1000:.0f} ms)"
        label = f"{what} of {10 * usual} posts, against {usual}"
        bench.row(label, measured, "at most 12×", large <= 12 * small)
