"""Parallel's web search. It gives about ten hits, has no paging, and takes `site:` as a hint."""

from xgate.config.settings import Settings
from xgate.model.faults import SourceChanged
from xgate.sources import reading as read
from xgate.sources.mcp_search import text_of, tool_call, tool_result
from xgate.sources.reading import as_list, as_text, at
from xgate.sources.web_index import Hit, Hits, Index, Search
from xgate.upstream.exchange import Reply, Request


def request(search: Search, settings: Settings) -> Request:
    key = settings.parallel_api_key
    headers = {"Authorization": f"Bearer {key.get_secret_value()}"} if key else {}
    return tool_call("web_search", {"search_queries": [search.text]}, search.text, headers)


def parse(reply: Reply, search: Search) -> Hits:
    result = tool_result(reply)
    body = result.get("structuredContent") or read.json_object(text_of(result).encode())
    rows = at(body, "results")
    hits = [Hit(url, _snippet(row)) for row in as_list(rows) if (url := as_text(at(row, "url")))]
    if not hits and rows != []:
        raise SourceChanged("its answer is not a list of results")
    return Hits(hits)


def _snippet(row: object) -> str:
    excerpts = filter(None, map(as_text, as_list(at(row, "excerpts"))))
    return " ".join(excerpts) or as_text(at(row, "title")) or ""


INDEX = Index("parallel", request, parse)
