"""Stand-ins for the five web indexes. Like the real ones, they know nothing of X's operators."""

import json
from html import escape
from urllib.parse import quote

from aiohttp import web

from tests.standins.fxtwitter import with_words
from tests.standins.x import json_reply

PAGE = 10
NOT_A_POST = ("https://example.org/news", "A page that is not a post.")
CHALLENGE = '<html><form id="challenge-form"><p class="anomaly-modal__title">Bots?</p></form>'


# Each of these takes hits, as (link, snippet), and gives a reply's body.


def parallel_reply(hits):
    results = [{"url": url, "title": None, "excerpts": [text]} for url, text in hits]
    content = [{"type": "text", "text": json.dumps({"results": results})}]
    return json.dumps({"jsonrpc": "2.0", "id": 1, "result": {"content": content}})


def exa_reply(hits):
    records = (f"Title: On X\nURL: {url}\nPublished: N/A\nHighlights:\n{t}" for url, t in hits)
    text = "\n\n---\n\n".join(records) or "No search results found. Try another query."
    message = {"jsonrpc": "2.0", "id": 1, "result": {"content": [{"type": "text", "text": text}]}}
    return f": ping\n\nevent: message\ndata: {json.dumps(message, ensure_ascii=False)}\n\n"


def brave_api_reply(hits, following=None):
    results = [{"url": url, "description": escape(text)} for url, text in hits]
    body = {"type": "search", "query": {"more_results_available": bool(following)}}
    return json.dumps(body | {"web": {"results": results}} if hits else body)


def ddg_reply(hits, following=None):
    rows = "".join(
        f'<div class="result web-result"><a class="result__a" href="//duckduckgo.com/l/?uddg='
        f'{quote(url, safe="")}&amp;rut=1">On X</a><a class="result__snippet">{escape(text)}</a>'
        "</div>"
        for url, text in hits
    )
    button = following and (
        '<div class="nav-link"><form><input type="submit" value="Next">'
        f'<input name="s" value="{following * PAGE}"><input name="vqd" value="4-1"></form></div>'
    )
    return f'<html><div id="links">{rows}{button or ""}</div></html>'


def brave_reply(hits, following=None):
    rows = "".join(
        f'<div class="snippet svelte-1" data-pos="{place}" data-type="web"><a href="{escape(url)}">'
        f'</a><div class="generic-snippet"><div class="content">{escape(text)}</div></div></div>'
        for place, (url, text) in enumerate(hits)
    )
    link = f'<a href="/search?offset={following}">Next</a>' if following else ""
    return f'<html><div id="results">{rows}</div>{link}</html>'


class FakeIndexes:
    """Adds its routes to a FakeX, and indexes that one's posts, the deleted ones too."""

    def __init__(self, x):
        self.x = x
        self.asked = []  # (source, the search's text)
        x.app.router.add_post("/parallel", self._parallel)
        x.app.router.add_post("/exa", self._exa)
        x.app.router.add_get("/brave_api", self._brave_api)
        x.app.router.add_post("/ddg", self._ddg)
        x.app.router.add_get("/brave", self._brave)

    def _find(self, source, query, page=0):
        """One page's hits, and the number of the next page if there is one."""
        self.asked.append((source, query))
        words = query.removeprefix("site:x.com ")
        words = f"({words})" if " OR " in words and "(" not in words else words
        posts = with_words(self.x.posts.values(), words)
        hits = [(post.url, post.text[:80]) for post in posts[page * PAGE : (page + 1) * PAGE]]
        return [NOT_A_POST, *hits], page + 1 if len(posts) > (page + 1) * PAGE else None

    async def _parallel(self, request):
        (query,) = (await request.json())["params"]["arguments"]["search_queries"]
        hits, _ = self._find("parallel", query)
        return web.Response(text=parallel_reply(hits), content_type="application/json")

    async def _exa(self, request):
        hits, _ = self._find("exa", (await request.json())["params"]["arguments"]["query"])
        return web.Response(text=exa_reply(hits), content_type="text/event-stream")

    async def _brave_api(self, request):
        if not request.headers.get("X-Subscription-Token"):
            return json_reply({"error": {"code": "SUBSCRIPTION_TOKEN_INVALID"}}, 422)
        found = self._find("brave_api", request.query["q"], int(request.query["offset"]))
        return web.Response(text=brave_api_reply(*found), content_type="application/json")

    async def _ddg(self, request):
        form = await request.post()
        if "s" in form and "vqd" not in form:
            return await challenge(request)
        found = self._find("ddg", form["q"], int(form.get("s", 0)) // PAGE)
        return web.Response(text=ddg_reply(*found), content_type="text/html")

    async def _brave(self, request):
        found = self._find("brave", request.query["q"], int(request.query.get("offset", 0)))
        return web.Response(text=brave_reply(*found), content_type="text/html")


async def challenge(_):
    return web.Response(status=202, text=CHALLENGE, content_type="text/html")
