"""Whether a request is the approved write, and what X's answer to it proves."""

import unicodedata
from typing import Literal, NamedTuple

from xgate.model.account import Action, Write
from xgate.model.faults import SourceFailure, SourceThrottled
from xgate.model.reference import post_url
from xgate.sources.reading import Json, as_id, at
from xgate.sources.xweb.graphql import NO_SUCH_POST, Answer, account_trouble
from xgate.sources.xweb.posts import parse_author

_POSTING = ("CreateTweet", "CreateNoteTweet")
_OPERATIONS: dict[Action, tuple[str, ...]] = {
    "post": _POSTING,
    "reply": _POSTING,
    "like": ("FavoriteTweet",),
    "unlike": ("UnfavoriteTweet",),
    "repost": ("CreateRetweet",),
    "unrepost": ("DeleteRetweet",),
    "bookmark": ("CreateBookmark",),
    "unbookmark": ("DeleteBookmark",),
}
WRITE_OPERATIONS = frozenset(name for names in _OPERATIONS.values() for name in names)

_DONE_FIELDS = {
    "like": "favorite_tweet",
    "unlike": "unfavorite_tweet",
    "bookmark": "tweet_bookmark_put",
    "unbookmark": "tweet_bookmark_delete",
}
# Codes which say that the wanted state holds.
_ALREADY = {"like": 139, "repost": 327} | dict.fromkeys(
    ("unlike", "unrepost", "unbookmark"), NO_SUCH_POST
)
_REFUSALS = {
    NO_SUCH_POST: "X has no such post.",
    186: "X finds the text too long. It counts emoji and Chinese, Japanese or Korean as two.",
    187: "X refused the text as a duplicate of an earlier post.",
    385: "The post to reply to is gone, or hidden from this account.",
}
_DAILY_LIMITS = (185, 344)
_REFUSING_KINDS = ("Permissions", "Validation")


class SendingLimit(SourceThrottled):
    """X's daily limit on writes. Reads still work."""


class Verdict(NamedTuple):
    outcome: Literal["done", "refused", "unknown"]
    reason: str | None = None
    url: str | None = None
    trouble: SourceFailure | None = None  # what the answer also says about the account


def is_request_for(write: Write, operation: str, variables: Json) -> bool:
    if operation not in _OPERATIONS[write.action]:
        return False
    if write.text is None:
        return variables.get("tweet_id", variables.get("source_tweet_id")) == write.target
    text = variables.get("tweet_text")
    return (
        isinstance(text, str)
        and _as_typed(text) == _as_typed(write.text)
        and at(variables, "reply", "in_reply_to_tweet_id") == write.target
        # A draft that the owner left in the composer may bring a picture or a quote along.
        and not at(variables, "media", "media_entities")
        and not variables.get("attachment_url")
    )


def judge(write: Write, answer: Answer, now: float) -> Verdict:
    """`refused` needs X's word that nothing happened. All else short of proof is `unknown`."""
    if url := _proved(write, answer.data):
        return Verdict("done", url=url)
    codes = answer.codes
    if _ALREADY.get(write.action) in codes:
        return already(write)
    trouble = account_trouble(answer, now)
    if trouble is None and any(code in _DAILY_LIMITS for code in codes):
        trouble = SendingLimit("the account has reached X's daily limit on sending", 3600)
    if trouble:
        return Verdict("refused", f"Refused: {trouble}.", trouble=trouble)
    if reason := next((_REFUSALS[code] for code in codes if code in _REFUSALS), None):
        return Verdict("refused", reason)
    # An error deep in the answer is about one field of something that X did make.
    if codes and not any(answer.data.values()):
        if any(error.get("kind") in _REFUSING_KINDS for error in answer.errors):
            return Verdict("refused", f"X refused it (code {codes[0]}).")
        return Verdict("unknown", f"X answered with an error that settles nothing ({codes[0]}).")
    return Verdict("unknown", "X's answer neither confirms nor refuses it.")


def already(write: Write) -> Verdict:
    return Verdict("done", "X shows that this was already so.", write.target_url)


def _proved(write: Write, data: Json) -> str | None:
    """The link of the post that was made or acted on, if `data` proves the write."""
    match write.action:
        case "post" | "reply":
            made = data.get("create_tweet") or data.get("notetweet_create")
            result = at(made, "tweet_results", "result")
            result = at(result, "tweet") or result
            post_id = as_id(at(result, "rest_id"))
            author = parse_author(at(result, "core", "user_results", "result"))
            return post_id and post_url(post_id, author.username if author else None)
        case "repost":
            done = bool(as_id(at(data, "create_retweet", "retweet_results", "result", "rest_id")))
        case "unrepost":
            done = bool(as_id(at(data, "unretweet", "source_tweet_results", "result", "rest_id")))
        case action:
            done = data.get(_DONE_FIELDS[action]) == "Done"
    return write.target_url if done else None


def _as_typed(text: str) -> str:
    # An editable element keeps a run of spaces as no-break spaces, and X normalises to NFC.
    return unicodedata.normalize("NFC", text).replace("\u00a0", " ").strip()
