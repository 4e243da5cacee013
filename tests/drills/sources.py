"""Each source in turn throttles, is slow, and answers rubbish, while calls that need it go on."""

import asyncio
import base64
import itertools
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from aiohttp import web

from tests.drills.load import Calls, steady
from tests.drills.report import Row
from tests.standins.fxtwitter import png
from tests.standins.x_api import FakeXApi, x_api_table
from tests.support.client import ToolError

SECONDS = 1.5  # of each trouble
DELAY = 2
# A search moves on after a tenth of the call's deadline, which this brings under the delay.
DEADLINE = 10
HONEST_ERRORS = {"unavailable", "rate_limited"}
PICTURE = png(300, 180)
SEARCHERS = ("fxtwitter", "parallel", "exa", "brave_api", "ddg", "brave")


class Questions:
    """Calls that no cache can answer. Each says whether its answer was right."""

    def __init__(self, scene):
        self._scene, self._turns = scene, itertools.count()
        self.client = None

    async def post(self):
        post = self._new_post()
        return (await self.client.call("get_tweet", tweet=post.id))["text"] == post.text

    async def link(self):
        post = self._new_post()
        self._scene.x.links[code := f"Code{next(self._turns):06}"] = post.url
        return (await self.client.call("get_tweet", tweet=f"https://t.co/{code}"))[
            "text"
        ] == post.text

    async def search(self):
        post = self._new_post()
        found = await self.client.call("search_tweets", query=post.text)
        return [row["text"] for row in found["tweets"]] == [post.text]

    async def profile(self):
        handle = f"user{next(self._turns)}"
        self._scene.research.lists.account(handle, description=f"About {handle}")
        return (await self.client.call("get_user", username=handle))["bio"] == f"About {handle}"

    async def picture(self):
        post = self._new_post(photos=["https://pbs.twimg.com/media/chart.png"])
        reply = (await self.client.rest("get_media", tweet=post.id)).json()
        if error := reply.get("error"):
            raise ToolError(error["code"])
        return base64.b64decode(reply["data"]) == PICTURE

    async def grok(self):
        query = f"question {next(self._turns)}"
        return (await self.client.call("grok_x_search", query=query))["answer"] == f"About {query}."

    def _new_post(self, **fields):
        return self._scene.research.post(f"word{next(self._turns):06}", **fields)


@dataclass(frozen=True)
class Case:
    question: Callable
    covered: bool = False  # whether another source can do the job
    off: tuple[str, ...] = ()  # the sources that would be asked before this one
    rate: int = 20


CASES = {
    "syndication": Case(Questions.post, covered=True),
    **{
        name: Case(Questions.search, covered=name != SEARCHERS[-1], off=SEARCHERS[:place])
        for place, name in enumerate(SEARCHERS)
    },
    "tco": Case(Questions.link),
    "x": Case(Questions.profile, off=("fxtwitter",)),
    "media": Case(Questions.picture),
    "x_api": Case(Questions.post),
    "xai": Case(Questions.grok, rate=2),  # a tenant may have only four runs in flight
}


async def throttle(_):
    return web.Response(status=429, headers={"Retry-After": "1"})


async def drill(scene, source):
    case, x, questions, key = CASES[source], scene.x, Questions(scene), scene.key
    if source == "x_api":
        FakeXApi(scene.world)
        key = scene.world.key("payer")
        scene.world.tenant("payer", x_api=x_api_table())
    settings = {f"{name}_url": "off" for name in case.off}

    async def during(switches, trouble):
        """The calls made, and how many requests reached the source."""
        before, switches[source] = x.requests[source], trouble
        async with steady(partial(case.question, questions), case.rate) as calls:
            await asyncio.sleep(SECONDS)
        del switches[source]
        return calls, x.requests[source] - before

    async with scene.running(call_deadline=DEADLINE, BRAVE_API_KEY="key", **settings) as stack:
        questions.client = stack.client(key)
        async with scene.load(rate=20) as others:
            throttled, while_throttling = await during(x.faults, throttle)
            await asyncio.sleep(1.1)
            slow, while_slow = await during(x.delay, DELAY)
            rubbish, while_rubbish = await during(x.faults, "rubbish")

    calls = Calls(throttled + slow + rubbish)
    allowed = set() if case.covered else HONEST_ERRORS
    promises = {
        "no wrong answer or needless failure": set(calls.failed.outcomes) <= allowed,
        "it is asked again once it stops throttling": while_slow > 0,
        "slowness fails no call": not slow.failed,
        "other reads go on": not others.failed,
    }
    if case.covered:
        promises["no call waits for it"] = slow.seconds(0.9) < DELAY
    if source != "xai":  # there a run waits out the limit, and no tenant's key affects another's
        promises["it is given a rest"] = max(while_throttling, while_rubbish) < len(rubbish) / 2
    seen = (
        f"{'another source answers' if case.covered else 'nothing can stand in'}; "
        f"{while_throttling} requests while throttling, {while_rubbish} while rubbish"
    )
    yield Row(f"`{source}` throttling, slow, rubbish", calls, promises, seen)
