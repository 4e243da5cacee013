"""X's image host, which scales a picture to a named size."""

import re
from urllib.parse import parse_qs, urlsplit

from xgate.model.faults import SourceChanged, SourceUnsure
from xgate.sources import reading as read
from xgate.upstream.exchange import Reply, Request

NAME = "media"
HOST = "pbs.twimg.com"
SIZES = ("medium", "small", "360x360")  # at most 1,200, 680 and 360 pixels a side

_PATH = re.compile(r"(?:/[\w-][\w.-]*)+", re.ASCII)  # no "..", no escapes
_TYPES = {
    "image/jpeg": re.compile(rb"\xff\xd8\xff"),
    "image/png": re.compile(rb"\x89PNG\r\n\x1a\n"),
    "image/gif": re.compile(rb"GIF8[79]a"),
    "image/webp": re.compile(rb"RIFF.{4}WEBP", re.DOTALL),
}


def request(url: str, size: str) -> Request | None:
    """The request for the picture at `url`, or None if that is not on X's image host."""
    try:
        parts = urlsplit(url)
    except ValueError:
        return None
    if parts.netloc.lower() != HOST or not _PATH.fullmatch(parts.path):
        return None
    kind = parse_qs(parts.query).get("format", [""])[0]
    named = {"format": kind} if kind in ("jpg", "png", "webp") else {}
    return Request(parts.path, named | {"name": size})


def parse(reply: Reply) -> tuple[str, bytes]:
    """The picture's type, going by its own first bytes, and the picture."""
    if reply.status in (403, 404):  # it answers 403 for one withdrawn picture, too
        raise SourceUnsure(f"it would not give the picture (HTTP {reply.status})")
    for mime_type, signature in _TYPES.items():
        if reply.status == 200 and signature.match(reply.body):
            return mime_type, reply.body
    read.refuse_if_blocked(reply)
    raise SourceChanged("its answer is not a picture")
