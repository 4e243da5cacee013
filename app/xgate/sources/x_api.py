"""The official X API: its requests, its errors, and what a reply costs.

It has two vocabularies, of tweets and of posts. We ask in the first and read both.
"""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

from xgate.model.faults import (
    BudgetExhausted,
    InvalidArgument,
    SourceBlocked,
    SourceChanged,
    SourceSkipped,
    SourceThrottled,
    SourceUnsure,
)
from xgate.model.money import to_ticks
from xgate.model.query import WORD, Query, Term, spell, terms_in
from xgate.sources.reading import Json, as_count, as_objects, at, json_object
from xgate.upstream.exchange import Reply, Request

NAME = "x_api"

POST_PRICE = to_ticks(0.005)
USER_PRICE = to_ticks(0.010)
# A post comes with the ones that it answers and quotes, and each of the three with its author.
DEAREST_POST = 3 * (POST_PRICE + USER_PRICE)

NO_SUCH_POST = "1"  # the first post is number 20
MOST_IDS = 100
SMALLEST_PAGE, LARGEST_PAGE = 10, 100
LONGEST_QUERY = 512
RECENT = timedelta(days=7, minutes=-5)  # less a margin for clocks that differ
NEWEST = timedelta(seconds=30)  # it refuses a time closer to now than 10 s
FIRST_POST = datetime(2006, 3, 21, tzinfo=UTC)

POST_FIELDS = {
    "tweet.fields": "created_at,author_id,lang,public_metrics,entities,note_tweet,article,"
    "conversation_id,referenced_tweets,attachments,in_reply_to_user_id",
    "expansions": "author_id,attachments.media_keys,attachments.poll_ids,referenced_tweets.id,"
    "referenced_tweets.id.author_id,referenced_tweets.id.attachments.media_keys",
    "user.fields": "verified,verified_type",
    "media.fields": "url,preview_image_url,variants,alt_text,width,height,duration_ms",
    "poll.fields": "end_datetime,voting_status",
}
USER_FIELDS = (
    "public_metrics,description,profile_image_url,profile_banner_url,verified,verified_type,"
    "protected,location,url,entities,created_at"
)

_OPERATORS = {
    "min_faves": "min_likes",
    "min_retweets": "min_reposts",
    "quoted_tweet_id": "quotes_of_tweet_id",
    **{name: name for name in ("from", "to", "lang", "conversation_id", "min_replies")},
    **{name: name for name in ("url", "list", "place", "is", "has", "in_reply_to_tweet_id")},
}
_FILTERS = {
    "media": "has:media",
    "images": "has:images",
    "videos": "has:video_link",
    "links": "has:links",
    "replies": "is:reply",
    "retweets": "is:retweet",
    "nativeretweets": "is:retweet",
    "quote": "is:quote",
    "verified": "is:verified",
}


class NoAccess(SourceUnsure):
    """This token may not use this one route, which says nothing of the others."""


class TooSoon(SourceUnsure):
    """The archive takes one search a second. That is no reason to rest the other routes."""


def posts_request(ids: Sequence[str]) -> Request:
    return Request("/2/tweets", {"ids": ",".join(ids), **POST_FIELDS})


def profile_request(handle: str) -> Request:
    return Request(f"/2/users/by/username/{handle}", {"user.fields": USER_FIELDS})


def timeline_request(user_id: str, cursor: str | None) -> Request:
    return Request(f"/2/users/{user_id}/tweets", _paged("pagination_token", cursor))


def quotes_request(post_id: str, cursor: str | None) -> Request:
    params = _paged("pagination_token", cursor) | {"exclude": "retweets"}
    return Request(f"/2/tweets/{post_id}/quote_tweets", params)


def search_request(
    query: Query, latest: bool, cursor: str | None, archive: bool, now: datetime
) -> Request:
    """The service checks dates again, so one that the API would refuse is widened or left out."""
    params = _paged("next_token", cursor)
    params |= {"query": translate(query), "sort_order": "recency" if latest else "relevancy"}
    since = max(query.since or FIRST_POST, FIRST_POST)
    if archive or since > now - RECENT:
        params["start_time"] = f"{min(since, now - NEWEST):%Y-%m-%dT%H:%M:%SZ}"
    if query.until and query.until < now - NEWEST:
        params["end_time"] = f"{query.until:%Y-%m-%dT%H:%M:%SZ}"
    return Request(f"/2/tweets/search/{'all' if archive else 'recent'}", params)


def needs_archive(query: Query, now: datetime) -> bool:
    return any(moment and moment < now - RECENT for moment in (query.since, query.until))


def translate(query: Query) -> str:
    text = spell(query.clauses, _say)
    if not text:
        raise SourceSkipped("it knows none of the query's operators")
    # X's search box leaves reposts out. The API would return them, and charge for them.
    if "is:retweet" not in text and len(wider := f"{text} -is:retweet") <= LONGEST_QUERY:
        return wider
    if len(text) > LONGEST_QUERY:
        raise SourceSkipped("the query is too long for it")
    return text


def left_out(query: Query) -> list[str]:
    """The terms that the API has no word for."""
    return [str(term) for term in terms_in(query.clauses) if not _say(term)]


def cost_of(reply: Reply) -> int | None:
    """At list price, for every post and user that the reply holds. None if it cannot be read."""
    if reply.status != 200:
        return 0
    body = json_object(reply.body)
    if body is None or not {"data", "errors", "meta"} & body.keys():
        return None
    data = body.get("data")
    items = [data] if isinstance(data, dict) else as_objects(data)
    users = sum("username" in item for item in items)
    posts = len(items) - users
    users += len(as_objects(at(body, "includes", "users")))
    posts += len(as_objects(at(body, "includes", "tweets") or at(body, "includes", "posts")))
    return posts * POST_PRICE + users * USER_PRICE


def refuse_limits(reply: Reply, now: float) -> None:
    """Tells a bill that cannot be paid from a rate limit, which both come as 429."""
    if reply.status == 402 or (reply.status == 429 and b"usage-capped" in reply.body):
        raise BudgetExhausted(
            "This tenant's X API account is out of credit or at X's own monthly cap. "
            "Trying again will not help; tell the gateway's operator."
        )
    if reply.status == 429 and as_count(reply.headers.get("x-rate-limit-remaining")):
        raise TooSoon("it is limiting our requests")  # the headers are of the 15-minute limit
    if reply.status == 429 and (reset := as_count(reply.headers.get("x-rate-limit-reset"))):
        raise SourceThrottled("it is limiting our requests", min(max(1, reset - now), 900))


def envelope(reply: Reply) -> Json:
    if reply.status == 401:
        raise SourceBlocked("it did not accept this tenant's token")
    if reply.status in (403, 404):
        raise NoAccess(f"this tenant's token has no access (HTTP {reply.status})")
    if reply.status == 400:
        raise InvalidArgument(
            "The X API refused the request. If it is a search, give it at least one word, "
            "handle or tag, and fewer operators."
        )
    body = json_object(reply.body)
    if reply.status != 200 or body is None:
        raise SourceChanged(f"its answer (HTTP {reply.status}) is not of a known shape")
    return body


def _paged(name: str, cursor: str | None) -> dict[str, str]:
    return POST_FIELDS | ({name: cursor} if cursor else {})


def _say(term: Term) -> str:
    sign = "-" if term.negated else ""
    if term.is_text:
        # Unquoted, the API would take a colon for an operator and these words for mistakes.
        plain = term.kind == WORD and ":" not in term.value and term.value not in ("and", "or")
        return sign + (term.value if plain else '"' + term.value.replace("\\", " ") + '"')
    if term.kind == "filter":
        return sign + _FILTERS[term.value] if term.value in _FILTERS else ""
    return f"{sign}{_OPERATORS[term.kind]}:{term.value}" if term.kind in _OPERATORS else ""
