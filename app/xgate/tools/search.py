"""search_tweets and get_user_tweets."""

import contextlib
from functools import lru_cache
from typing import Annotated, Literal

from msgspec import Meta
from msgspec.structs import replace

from xgate.config.tenants import Caller
from xgate.model.faults import InvalidArgument, RateLimited, Unavailable
from xgate.model.post import Post
from xgate.model.query import Query, Term, parse_query
from xgate.model.record import Record
from xgate.model.reference import parse_handle
from xgate.services.research.finder import Listing
from xgate.services.research.profiles import Profiles
from xgate.services.research.searches import Found, Searches
from xgate.tools.fitted import Fitted
from xgate.tools.fitting import MOST_POSTS, in_detail
from xgate.tools.posts import Detail
from xgate.tools.table import AnyTool, Arguments, Call, Tool

Username = Annotated[str, Meta(description="A handle or profile link")]
PageNumber = Annotated[int, Meta(ge=1)]
Sort = Literal["relevance", "latest"]


class ListOptions(Arguments, frozen=True, kw_only=True):
    limit: Annotated[int, Meta(ge=1, le=60, description="Over 30 needs detail=brief")] = 10
    page: PageNumber = 1
    freshness: Literal["any", "day", "week", "month", "year"] = "any"
    detail: Detail = "full"

    def __post_init__(self) -> None:
        if self.limit > MOST_POSTS[self.detail]:
            raise InvalidArgument("`limit` can be at most 30, or 60 with detail=brief.")


class SearchTweets(ListOptions, frozen=True):
    query: Annotated[
        str,
        Meta(
            description=(
                'X search syntax: words, "exact phrase", a OR b, -word, #tag, @name, from:name, '
                "to:name, since:2026-01-31, until: (includes that day; or a UTC time), lang:en, "
                "[-]filter:media|links|replies, min_faves:N, min_retweets:N, conversation_id:ID"
            )
        ),
    ]
    sort: Sort = "relevance"
    hydrate: Annotated[bool, Meta(description="false: leave web-index hits as snippets")] = True


class GetUserTweets(ListOptions, frozen=True):
    username: Username
    sort: Sort = "latest"


class Asked(Record, frozen=True):
    input: str
    effective: str
    filters: dict[str, str]


class Results(Record, frozen=True):
    query: Asked
    backend: str
    live: bool
    page: int
    has_more: bool
    count: int
    tweets: tuple[Post, ...]
    notes: tuple[str, ...] = ()


def search_tools(searches: Searches, profiles: Profiles) -> list[AnyTool]:
    parsed, fitted = lru_cache(maxsize=1024)(parse_query), Fitted()

    def listing_of(arguments: SearchTweets | GetUserTweets) -> Listing:
        latest = arguments.sort == "latest"
        if isinstance(arguments, SearchTweets):
            return Listing(parsed(arguments.query), latest, hydrate=arguments.hydrate)
        handle = parse_handle(arguments.username).lower()
        query = Query((Term("from", handle),))
        return Listing(query, latest, timeline=handle if latest else None, broaden=False)

    def at_hand(caller: Caller, arguments: SearchTweets | GetUserTweets) -> bytes | None:
        listing = listing_of(arguments)
        found = searches.at_hand(
            caller, listing, arguments.freshness, arguments.page, arguments.limit
        )
        if found is None or not found.snapshot.rows:  # an empty timeline needs explaining
            return None
        return fitted.get(found.version, arguments, lambda: _results(found, listing, arguments))

    async def list_posts(call: Call, arguments: SearchTweets | GetUserTweets) -> Results:
        listing = listing_of(arguments)
        found = await searches.page(
            call.caller, listing, arguments.freshness, arguments.page, arguments.limit
        )
        return _results(found, listing, arguments)

    async def get_user_tweets(call: Call, arguments: GetUserTweets) -> Results:
        found = await list_posts(call, arguments)
        if found.tweets or found.has_more or arguments.page > 1:
            return found
        # Nothing at all: the account may not exist, which is `not_found`, or may be protected.
        with contextlib.suppress(Unavailable, RateLimited):
            profile = await profiles.read(call.caller, parse_handle(arguments.username))
            if profile.protected:
                return replace(found, notes=("The account is protected: its posts are hidden.",))
            if profile.posts and found.live and arguments.freshness == "any":
                note = f"X gave no posts, but the profile counts {profile.posts}. Try again later."
                return replace(found, notes=(note,))
        return found

    return [
        Tool(
            name="search_tweets",
            title="Search posts",
            description=(
                "Search X for posts on a topic, by anyone; returns their exact text. sort=latest "
                "for news. `live` false means a web index answered, so new posts are missing."
            ),
            arguments=SearchTweets,
            result=Results,
            run=list_posts,
            at_hand=at_hand,
        ),
        Tool(
            name="get_user_tweets",
            title="Read an account's posts",
            description=(
                "One account's recent posts and reposts. For its replies to others, or its posts "
                "on a topic, use search_tweets with from:name."
            ),
            arguments=GetUserTweets,
            result=Results,
            run=get_user_tweets,
            at_hand=at_hand,
        ),
    ]


def _results(found: Found, listing: Listing, arguments: SearchTweets | GetUserTweets) -> Results:
    typed = arguments.query if isinstance(arguments, SearchTweets) else str(listing.query)
    filters = listing.query.filters()
    if arguments.freshness != "any":
        filters["freshness"] = arguments.freshness
    return Results(
        query=Asked(typed.encode(errors="replace").decode(), found.snapshot.effective, filters),
        backend=found.snapshot.backend,
        live=found.snapshot.live,
        page=arguments.page,
        has_more=found.has_more,
        count=len(found.posts),
        tweets=in_detail(found.posts, arguments.detail),
        notes=found.notes,
    )
