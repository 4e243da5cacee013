"""The envelope of X's GraphQL replies, and what its failures mean for the account."""

from typing import NamedTuple

from xgate.model.account import SignedOut
from xgate.model.faults import (
    SourceBlocked,
    SourceChanged,
    SourceDown,
    SourceFailure,
    SourceThrottled,
)
from xgate.sources import reading as read
from xgate.sources.reading import Json, as_count, as_objects, at
from xgate.upstream.exchange import Reply

NAME = "account"
LARGEST_REPLY = 8 * 1024 * 1024
LIMIT_WINDOW = 900  # X counts requests by the quarter hour
NO_SUCH_POST = 144

_STOPS = {
    226: "X warned that it sees the account as automated",
    326: "X has locked the account",
    63: "X has suspended the account",
    64: "X has suspended the account",
}


class Answer(NamedTuple):
    """One reply. Failures mostly come with HTTP 200, and may stand beside good data."""

    reply: Reply
    data: Json
    errors: list[Json]
    empty: bool  # a proper reply that holds nothing, as for an unknown handle

    @property
    def codes(self) -> list[int]:
        found = (error.get("code", at(error, "extensions", "code")) for error in self.errors)
        return [code for code in map(as_count, found) if code is not None]


def answer_in(reply: Reply) -> Answer:
    body = read.json_object(reply.body) if len(reply.body) <= LARGEST_REPLY else None
    data = at(body, "data")
    errors = as_objects(at(body, "errors"))
    empty = data in ({}, {"user": {}}) and not errors
    return Answer(reply, data if isinstance(data, dict) else {}, errors, empty)


def account_trouble(answer: Answer, now: float) -> SourceFailure | None:
    """The failure in an answer without data, if it concerns the account and not one request."""
    reply, codes = answer.reply, answer.codes
    if stop := next((_STOPS[code] for code in codes if code in _STOPS), None):
        return SourceBlocked(stop)
    if 88 in codes or reply.status == 429:
        return throttled(reply, now)
    # A missing page and an outage pass by themselves, and a stop would not.
    block_page = read.is_page(reply) and 400 <= reply.status < 500 and reply.status != 404
    if block_page or read.is_challenge(reply):
        return SourceBlocked("X answered with a challenge or a block page")
    if 32 in codes or reply.status == 401 or (reply.status == 403 and not answer.errors):
        return SignedOut("X no longer accepts its login")
    return None


def failure_in(answer: Answer, now: float) -> SourceFailure:
    """Why an answer lacks the data that was asked for."""
    if trouble := account_trouble(answer, now):
        return trouble
    if answer.errors or answer.reply.status >= 500:
        detail = f"code {answer.codes[0]}" if answer.codes else f"HTTP {answer.reply.status}"
        return SourceDown(f"X answered with an error ({detail})")
    if len(answer.reply.body) > LARGEST_REPLY:
        return SourceChanged("X's reply is over 8 MiB")
    return SourceChanged("X's reply has a shape that xgate does not know")


def throttled(reply: Reply, now: float) -> SourceThrottled:
    reset = as_count(reply.headers.get("x-rate-limit-reset"))
    wait = min(reset - now, 86400) if reset and reset > now else LIMIT_WINDOW
    return SourceThrottled("X is limiting the account's requests", wait)
