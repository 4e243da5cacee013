"""Exa's web search, which answers with records in plain text.

The text of a page is not escaped, so it can imitate a record. A link counts only in a record's
own header, and like any hit it is a mere claim until the post has been read from X.
"""

import re

from xgate.config.settings import Settings
from xgate.model.faults import SourceChanged
from xgate.sources.mcp_search import text_of, tool_call, tool_result
from xgate.sources.web_index import Hit, Hits, Index, Search
from xgate.upstream.exchange import Reply, Request

_RECORD = re.compile(
    r"Title: (?P<title>[^\n]*)\nURL: (?P<url>\S+)\nPublished: [^\n]*"
    r"(?:\nAuthor: [^\n]*)?(?:\n(?:Highlights:|Text:)(?P<text>.*))?",
    re.DOTALL,
)


def request(search: Search, settings: Settings) -> Request:
    key = settings.exa_api_key
    headers = {"x-api-key": key.get_secret_value()} if key else {}
    arguments = {"query": search.text, "numResults": settings.mcp_results}
    return tool_call("web_search_exa", arguments, search.text, headers)


def parse(reply: Reply, search: Search) -> Hits:
    text = text_of(tool_result(reply))
    if text.startswith("No search results found"):
        return Hits([])
    records = filter(None, map(_RECORD.match, text.split("\n\n---\n\n")))
    hits = [Hit(record["url"], (record["text"] or record["title"]).strip()) for record in records]
    if not hits:
        raise SourceChanged("its answer is not a list of results")
    return Hits(hits)


INDEX = Index("exa", request, parse)
