"""Brave's search page. Its class names change, so only the few steady ones are used."""

from xgate.config.settings import Settings
from xgate.model.faults import SourceBlocked, SourceChanged
from xgate.sources import reading as read
from xgate.sources.html_page import link_in, page_headers, parse_html, text_in
from xgate.sources.web_index import Hit, Hits, Index, Search
from xgate.upstream.exchange import Reply, Request

LAST_OFFSET = 8  # it counts pages
MOST_RESULTS = 60

_CHALLENGE = '[id*="captcha" i], [class*="captcha" i], form[action*="captcha" i], #challenge-form'


def request(search: Search, settings: Settings) -> Request:
    params = {"q": search.text, "source": "web", "spellcheck": "0"}
    params |= {"offset": search.cursor} if search.cursor else {}
    params |= {"tf": f"p{search.period}"} if search.period else {}
    return Request(params=params, headers=page_headers(settings))


def parse(reply: Reply, search: Search) -> Hits:
    page = parse_html(reply)
    rows = page.css('div.snippet[data-type="web"]')[:MOST_RESULTS]
    hits = [
        Hit(link, text_in(row, ".generic-snippet .content") or text_in(row, ".title"))
        for row in rows
        if (link := link_in(row, "a[href]"))
    ]
    if not hits:
        read.refuse_if_blocked(reply)
        if page.css_first(_CHALLENGE) or "captcha" in reply.headers.get("location", ""):
            raise SourceBlocked("it answered with a challenge")
    empty = page.css_first("#results") and not page.css_first("#results [data-pos]")
    if reply.status != 200 or not (hits or empty):
        raise SourceChanged(f"its page (HTTP {reply.status}) is not a list of results")
    following = int(search.cursor or 0) + 1
    more = hits and following <= LAST_OFFSET and page.css_first(f'a[href*="offset={following}"]')
    return Hits(hits, str(following) if more else None)


INDEX = Index("brave", request, parse)
