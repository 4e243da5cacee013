"""Small replies for the post parsers, made from the stand-in's shapes."""

import json

from tests.standins.shapes import FakePost, as_fxtwitter, as_syndication
from xgate.sources import fxtwitter, syndication
from xgate.upstream.exchange import Reply

ID = "2000000000000000123"
OTHER = "1999999999999999999"


def reply(body, status=200):
    return Reply(status, json.dumps(body).encode())


def from_syndication(post=None, asked=ID, **changes):
    """Parse `post` as syndication gives it, with some top-level JSON fields replaced."""
    return syndication.parse_post(reply(as_syndication(post or FakePost(ID)) | changes), asked)


def from_fxtwitter(post=None, asked=ID, **changes):
    status = as_fxtwitter(post or FakePost(ID)) | changes
    return fxtwitter.parse_post(reply({"code": 200, "status": status}), asked)
