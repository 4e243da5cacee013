"""Brave's search API, which needs a key."""

import html

from xgate.config.settings import Settings
from xgate.model.faults import SourceBlocked, SourceChanged, SourceSkipped, SourceUnsure
from xgate.sources import reading as read
from xgate.sources.reading import as_list, as_text, at
from xgate.sources.web_index import MOST_HITS, Hit, Hits, Index, Search
from xgate.upstream.exchange import Reply, Request

LAST_OFFSET = 9  # it counts pages


def request(search: Search, settings: Settings) -> Request:
    if settings.brave_api_key is None:
        raise SourceSkipped("BRAVE_API_KEY is not set")
    if len(search.text) > 400 or len(search.text.split()) > 50:
        raise SourceSkipped("the query is too long for it")
    params = {
        "q": search.text,
        "count": str(MOST_HITS),
        "offset": search.cursor or "0",
        "country": settings.brave_country.upper(),
        "spellcheck": "false",
        "text_decorations": "false",
    }
    key = settings.brave_api_key.get_secret_value()
    return Request(
        params=params | {"freshness": f"p{search.period}"} if search.period else params,
        headers={"Accept": "application/json", "X-Subscription-Token": key},
    )


def parse(reply: Reply, search: Search) -> Hits:
    read.refuse_if_blocked(reply)
    body = read.json_object(reply.body)
    if reply.status == 402 or at(body, "error", "code") == "SUBSCRIPTION_TOKEN_INVALID":
        raise SourceBlocked("it refused the key")
    if reply.status == 422:
        raise SourceUnsure("it would not take the query")
    rows = at(body, "web", "results")
    hits = [Hit(url, _snippet(row)) for row in as_list(rows) if (url := as_text(at(row, "url")))]
    # With no hits, `web` is left out.
    empty = rows == [] or (at(body, "web") is None and at(body, "type") == "search")
    if reply.status != 200 or not (hits or empty):
        raise SourceChanged(f"its answer (HTTP {reply.status}) is not a list of results")
    offset = int(search.cursor or 0)
    more = at(body, "query", "more_results_available")
    more = len(hits) >= MOST_HITS if more is None else more is True
    return Hits(hits, str(offset + 1) if more and offset < LAST_OFFSET else None)


def _snippet(row: object) -> str:
    text = as_text(at(row, "description")) or as_text(at(row, "title")) or ""
    return html.unescape(text.replace("<strong>", "").replace("</strong>", ""))


INDEX = Index("brave-api", request, parse)
