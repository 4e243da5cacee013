"""A stand-in for X's keyless sources, on loopback, for the tests, the demo and the benchmark.

Each source lives under `fake.url + "/" + its name`. To add one, add routes under a new first path
segment to `fake.app` before it runs: counting, gates, delays and faults then apply to it too.
"""

import asyncio
import itertools
import time
from collections import Counter, deque
from collections.abc import Callable
from contextlib import asynccontextmanager

import msgspec
from aiohttp import web

from tests.standins.shapes import URL, FakePost, as_fxtwitter, as_syndication, short
from xgate.model.reference import SNOWFLAKE_EPOCH_MS

__all__ = ["FakePost", "FakeX", "json_reply"]


def json_reply(body, status=200):
    data = msgspec.json.encode(body)
    return web.Response(body=data, status=status, content_type="application/json")


def _page(status):
    return web.Response(status=status, text="<html>Nothing here</html>", content_type="text/html")


def _bare_404(source):
    if source == "fxtwitter":
        return json_reply({"code": 404, "status": None, "thread": None, "author": None}, 404)
    return _page(404)


class FakeX:
    def __init__(self):
        self.posts: dict[str, FakePost] = {}
        self.links: dict[str, str] = {}  # t.co code: target
        self.invent: Callable[[str], FakePost | None] | None = None  # for IDs not in `posts`
        self.requests = Counter()  # by source
        self.seen = deque(maxlen=1000)  # (source, path and query, headers)
        # How each source misbehaves, by its name.
        self.gate: dict[str, asyncio.Event] = {}  # requests wait until it is set
        self.delay: dict[str, float] = {}  # seconds
        self.faults = {}  # an HTTP status, "hang", "rubbish", "bare_404" or an aiohttp handler
        self.url = ""
        self._ids = itertools.count((int(time.time() * 1000) - SNOWFLAKE_EPOCH_MS) << 22)
        self._handlers = set()
        self.app = web.Application(middlewares=[self._misbehave])
        self.app.router.add_get("/syndication/tweet-result", self._syndication)
        self.app.router.add_get("/fxtwitter/2/status/{id}", self._fxtwitter)
        self.app.router.add_get("/tco/{code}", self._tco)

    def add(self, text="Hello from the stand-in.", **fields) -> FakePost:
        post = FakePost(id=str(fields.pop("id", None) or next(self._ids)), text=text, **fields)
        self.posts[post.id] = post
        for url in [*URL.findall(post.text), *([post.card["url"]] if post.card else [])]:
            if short(url) != url:
                self.links[short(url).rpartition("/")[2]] = url
        return post

    def find(self, post_id) -> FakePost | None:
        return self.posts.get(post_id) or (self.invent(post_id) if self.invent else None)

    @asynccontextmanager
    async def running(self, port=0):
        runner = web.AppRunner(self.app, access_log=None, handler_cancellation=True)
        await runner.setup()
        try:
            await web.TCPSite(runner, "127.0.0.1", port, backlog=1024).start()
            self.url = f"http://127.0.0.1:{runner.addresses[0][1]}"
            yield self
        finally:
            for handler in self._handlers:
                handler.cancel()
            await runner.cleanup()

    @web.middleware
    async def _misbehave(self, request, handler):
        source = request.path.split("/")[1]
        self.requests[source] += 1
        self.seen.append((source, request.path_qs, request.headers))
        task = asyncio.current_task()
        self._handlers.add(task)
        try:
            if gate := self.gate.get(source):
                await gate.wait()
            if delay := self.delay.get(source):
                await asyncio.sleep(delay)
            match self.faults.get(source):
                case None:
                    return await handler(request)
                case int(status):
                    return _page(status)
                case "hang":
                    await asyncio.Event().wait()
                case "rubbish":
                    return web.Response(body=b'{"text": \xff\x00<', content_type="application/json")
                case "bare_404":
                    return _bare_404(source)
                case custom:
                    return await custom(request)
        finally:
            self._handlers.discard(task)

    async def _syndication(self, request):
        if not request.query.get("token"):
            return json_reply({})
        post = self.find(request.query.get("id", ""))
        return json_reply(as_syndication(post)) if post else _bare_404("syndication")

    async def _fxtwitter(self, request):
        if not request.headers.get("User-Agent"):
            return json_reply({"error": "A User-Agent is required."}, 401)
        post = self.find(request.match_info["id"])
        if post is None:
            return _bare_404("fxtwitter")
        if post.state == "protected":
            return json_reply({"code": 401, "status": None, "thread": None}, 401)
        status = as_fxtwitter(post)
        code = 404 if status["type"] == "tombstone" else 200
        body = {"code": code, "status": status, "thread": None, "author": status.get("author")}
        return json_reply(body, code)

    async def _tco(self, request):
        target = self.links.get(request.match_info["code"])
        return web.Response(status=301, headers={"Location": target}) if target else _page(404)
