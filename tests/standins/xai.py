"""A stand-in for xAI's Responses API. It streams, and refuses what xAI is known to refuse."""

import asyncio
import json
from collections import deque

from aiohttp import web

from tests.standins.x import json_reply

KEY_VARIABLE, KEY = "STANDIN_XAI_KEY", "xai-CANARY-key"


def grok_table(monthly_usd=50, **fields):
    return {"backend": "api", "api_key_env": KEY_VARIABLE, "monthly_usd": monthly_usd, **fields}


def response_of(text, cited=(), usd=0.01, searched=True, **fields):
    notes = [{"type": "url_citation", "url": url} for url in cited]
    part = {"type": "output_text", "text": text, "annotations": notes}
    search = {"type": "custom_tool_call", "name": "x_keyword_search", "status": "completed"}
    usage = {"server_side_tool_usage_details": {"x_search_calls": int(searched)}}
    if usd is not None:
        usage["cost_in_usd_ticks"] = round(usd * 10**10)
    output = [*([search] if searched else []), {"type": "message", "content": [part]}]
    return {"model": "grok-4.6", "status": "completed", "output": output, "usage": usage} | fields


def event(kind, **fields):
    return f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n".encode()


class FakeXai:
    def __init__(self, world):
        self.asked = deque(maxlen=1000)  # request bodies
        self.keys = deque(maxlen=1000)
        self.answer = lambda body: response_of(f"About {body['input']}.")  # None cuts the stream
        self.refusals = deque()  # replies to send first
        self.may_finish = asyncio.Event()  # clear it to keep runs going
        self.may_finish.set()
        world.settings[KEY_VARIABLE] = KEY
        world.x.app.router.add_post("/xai/v1/responses", self._respond)
        world.x.app.router.add_get("/xai/v1/models", self._models)

    def says(self, *arguments, **options):
        self.answer = lambda _: response_of(*arguments, **options)

    def refuse(self, status, body, **headers):
        self.refusals.append(json_reply(body, status))
        self.refusals[-1].headers.update({k.replace("_", "-"): v for k, v in headers.items()})

    async def _models(self, request):
        if request.headers["Authorization"] != f"Bearer {KEY}":
            refusal = {"code": "invalid-argument", "error": "Incorrect API key provided: CANARY."}
            return json_reply(refusal, 400)
        return json_reply({"object": "list", "data": [{"id": "grok-4.6"}]})

    async def _respond(self, request):
        body = await request.json()
        self.asked.append(body)
        self.keys.append(request.headers["Authorization"].removeprefix("Bearer "))
        if self.refusals:
            return self.refusals.popleft()
        (tool,) = body["tools"]
        lists = [value for value in tool.values() if isinstance(value, list)]
        if len(lists) > 1 or any("@" in item for items in lists for item in items):
            return json_reply({"code": "invalid-argument", "error": "Bad filters."}, 400)

        stream = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await stream.prepare(request)
        await stream.write(event("response.created", response={"status": "in_progress"}))
        await stream.write(event("response.output_item.added", item={"type": "custom_tool_call"}))
        await self.may_finish.wait()
        await stream.write(event("response.output_text.delta", delta="…"))
        if response := self.answer(body):
            await stream.write(event(f"response.{response['status']}", response=response))
        return stream


def add_demo(world):
    """Has Grok cite three of the world's posts and a deleted one. Gives calls to try."""
    gone = world.x.add("This one did not last.", state="deleted")

    def answer(body):
        if body["tools"][0]["type"] == "web_search":
            page = "https://example.org/news"
            return response_of(f"The stand-in read one page [[1]]({page}).", [page], usd=0.016)
        posts = [post for post in world.x.posts.values() if post.state == "live"][:3]
        urls = [f"https://x.com/i/status/{post.id}" for post in (*posts, gone)]
        marks = "".join(f"[[{number}]]({url})" for number, url in enumerate(urls, 1))
        return response_of(f"The stand-in for Grok found these posts.{marks}", urls, usd=0.12)

    FakeXai(world).answer = answer
    world.settings["XAI_API_KEY"] = KEY
    return [(tool, '{"query": "What is new?"}') for tool in ("grok_x_search", "grok_web_search")]
