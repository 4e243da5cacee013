"""Reading a web page that was meant for a browser."""

from typing import TYPE_CHECKING

from xgate.config.settings import Settings
from xgate.model.faults import SourceChanged
from xgate.upstream.exchange import Reply

if TYPE_CHECKING:
    from selectolax.lexbor import LexborHTMLParser, LexborNode

# Parsing takes time in the square of a page's depth. Real pages have under 6,000 tags.
MOST_TAGS = 15_000

_BROWSER = (
    "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) "
    "Chrome/140.0.0.0 Safari/537.36"
)


def page_headers(settings: Settings) -> dict[str, str]:
    """These sites serve their plain pages only to a browser's name. It is one fixed name."""
    return {
        "User-Agent": settings.user_agent or _BROWSER,
        "Accept": "text/html",
        "Accept-Language": "en-US,en;q=0.9",
    }


def parse_html(reply: Reply) -> "LexborHTMLParser":
    from selectolax.lexbor import LexborHTMLParser

    if reply.body.count(b"<") > MOST_TAGS:
        raise SourceChanged("its page is far larger than a real one")
    return LexborHTMLParser(reply.body.decode(errors="replace"))


def text_in(node: "LexborNode", selector: str) -> str:
    found = node.css_first(selector)
    return " ".join(found.text().split()) if found else ""


def link_in(node: "LexborNode", selector: str) -> str:
    found = node.css_first(selector)
    return (found.attributes.get("href") or "") if found else ""
