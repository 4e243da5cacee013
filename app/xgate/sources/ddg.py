"""DuckDuckGo's plain HTML search."""

from urllib.parse import parse_qs, parse_qsl, urlencode

from xgate.config.settings import Settings
from xgate.model.faults import SourceBlocked, SourceChanged, SourceSkipped, SourceUnsure
from xgate.sources import reading as read
from xgate.sources.html_page import link_in, page_headers, parse_html, text_in
from xgate.sources.web_index import Hit, Hits, Index, Search
from xgate.upstream.exchange import Reply, Request

BLOCK_SECONDS = 3600  # a block lifts after about an hour of silence
MOST_RESULTS = 60


def request(search: Search, settings: Settings) -> Request:
    if len(search.text) >= 500:
        raise SourceSkipped("the query is too long for it")
    # A later page is asked for with the fields of the Next button, or we are taken for a bot.
    form = dict(parse_qsl(search.cursor or "b=&kl=wt-wt", keep_blank_values=True))
    form |= {"q": search.text} | ({"df": search.period} if search.period else {})
    headers = {"Referer": "https://html.duckduckgo.com/", "Sec-Fetch-Mode": "navigate"}
    return Request(form=form, headers=page_headers(settings) | headers)


def parse(reply: Reply, search: Search) -> Hits:
    page = parse_html(reply)
    # By its markup, since a snippet could hold any words.
    if reply.status == 202 or page.css_first("form#challenge-form, .anomaly-modal__title"):
        raise SourceBlocked("it answered with a challenge", BLOCK_SECONDS)
    if reply.status != 200:
        read.refuse_if_blocked(reply)
    if 300 <= reply.status < 400:
        raise SourceUnsure("it answered with a redirect")
    rows = page.css(".web-result:not(.result--ad):not(.result--no-result)")[:MOST_RESULTS]
    hits = [
        Hit(_target(link), text_in(row, ".result__snippet") or text_in(row, "a.result__a"))
        for row in rows
        if (link := link_in(row, "a.result__a"))
    ]
    empty = page.css_first(".no-results") or (
        page.css_first("#links") and not page.css_first("#links > :not(.result--ad) a[href]")
    )
    if reply.status != 200 or not (hits or empty):
        raise SourceChanged(f"its page (HTTP {reply.status}) is not a list of results")

    button = page.css_first('.nav-link form input[value="Next"]')
    fields = button.parent.css("input[name]") if button and button.parent else []
    form = {str(f.attributes["name"]): f.attributes.get("value") or "" for f in fields}
    return Hits(hits, urlencode(form) if hits and form.get("vqd") else None)


def _target(link: str) -> str:
    """A result's address, which may be wrapped in DuckDuckGo's redirect."""
    address, _, query = link.partition("?")
    wrapped = address.removeprefix("https:") in ("//duckduckgo.com/l/", "/l/")
    return parse_qs(query).get("uddg", [""])[0] if wrapped else link


INDEX = Index("ddg", request, parse)
