"""get_tweet and get_tweets."""

import asyncio
from collections.abc import Awaitable
from itertools import repeat
from typing import Annotated, Any, Literal

from msgspec import Meta
from msgspec.structs import replace

from xgate.config.tenants import Caller
from xgate.model.faults import Fault, InvalidArgument, for_caller
from xgate.model.post import Post
from xgate.model.record import Record
from xgate.model.reference import parse_reference
from xgate.services.posts import Posts
from xgate.tools.arguments import as_text
from xgate.tools.fitting import encode, in_detail, links_within
from xgate.tools.table import AnyTool, Arguments, Call, Tool

MOST_ECHOED = 200
ITEM_MARGIN = 0.1  # seconds before the call's deadline at which one slow item is given up

TweetArgument = Annotated[str, Meta(description="A post's ID or any link to it")]
Detail = Annotated[Literal["full", "brief"], Meta(description="brief: short rows")]
Fresh = Annotated[bool, Meta(description="Skip the cache")]


class ReadOptions(Arguments, frozen=True, kw_only=True):
    include_quoted: bool = True
    resolve_links: Annotated[bool, Meta(description="Expand leftover t.co links")] | None = None
    enrich: Annotated[bool, Meta(description="false: never ask FxTwitter")] | None = None
    fresh: Fresh = False


class GetTweet(ReadOptions, frozen=True):
    tweet: TweetArgument
    text_offset: Annotated[int, Meta(ge=0, description="A result's next_offset, to read on")] = 0


class GetTweets(ReadOptions, frozen=True):
    # Each item is checked by itself, so that a bad one cannot fail the batch.
    tweets: Annotated[
        list[Annotated[Any, Meta(extra_json_schema={"type": "string"})]],
        Meta(min_length=1, max_length=25, description="IDs or links"),
    ]
    detail: Detail = "full"


class Problem(Record, frozen=True):
    code: str
    message: str


class Item(Record, frozen=True):
    input: str
    ok: bool
    tweet: Post | None = None
    error: Problem | None = None


class Batch(Record, frozen=True):
    succeeded: int
    failed: int
    results: tuple[Item, ...]
    notes: tuple[str, ...] = ()


def post_tools(posts: Posts) -> list[AnyTool]:
    def read(call: Call, tweet: str, options: ReadOptions) -> Awaitable[Post]:
        return posts.read(
            call.caller,
            parse_reference(tweet),
            enrich=options.enrich,
            resolve_links=options.resolve_links,
            include_quoted=options.include_quoted,
            fresh=options.fresh,
        )

    def at_hand(caller: Caller, tweet: object, options: ReadOptions) -> Post | None:
        if options.fresh or not options.include_quoted or not isinstance(tweet, str):
            return None
        return posts.at_hand(caller, parse_reference(tweet))

    def tweet_at_hand(caller: Caller, arguments: GetTweet) -> Post | None:
        return None if arguments.text_offset else at_hand(caller, arguments.tweet, arguments)

    async def get_tweet(call: Call, arguments: GetTweet) -> Post:
        post = await read(call, arguments.tweet, arguments)
        return _from_offset(post, arguments.text_offset) if arguments.text_offset else post

    async def get_tweets(call: Call, arguments: GetTweets) -> Batch:
        found: list[Post | Fault | None] = [None] * len(arguments.tweets)

        async def fetch(place: int, tweet: object) -> None:
            try:
                async with asyncio.timeout_at(call.deadline - ITEM_MARGIN):
                    found[place] = await read(call, as_text("tweets[]", tweet), arguments)
            except (Fault, TimeoutError) as error:
                found[place] = for_caller(error, call.request_id)

        for place, tweet in enumerate(arguments.tweets):
            try:
                found[place] = at_hand(call.caller, tweet, arguments)
            except InvalidArgument as fault:
                found[place] = fault
        await asyncio.gather(*(fetch(n, t) for n, t in enumerate(arguments.tweets) if not found[n]))

        items = tuple(map(_item, arguments.tweets, found, repeat(arguments.detail)))
        succeeded = sum(item.ok for item in items)
        return Batch(succeeded, len(items) - succeeded, items)

    return [
        Tool(
            name="get_tweet",
            title="Read a post",
            description=(
                "Read one X (Twitter) post by link or ID: its exact whole text, long posts and "
                "Articles included, with author, counts, media and the post it quotes."
            ),
            arguments=GetTweet,
            result=Post,
            run=get_tweet,
            at_hand=tweet_at_hand,
        ),
        Tool(
            name="get_tweets",
            title="Read several posts",
            description="Read up to 25 X posts at once, in order. One that fails spoils no other.",
            arguments=GetTweets,
            result=Batch,
            run=get_tweets,
        ),
    ]


def _item(given: object, found: Post | Fault | None, detail: str) -> Item:
    echo = (given if isinstance(given, str) else encode(given).decode())[:MOST_ECHOED]
    if isinstance(found, Fault):
        return Item(echo, False, error=Problem(found.code, found.message))
    return Item(echo, True, in_detail(found, detail))


def _from_offset(post: Post, offset: int) -> Post:
    if offset > len(post.text):
        known = "could be had of it" if post.truncated else "the text has"
        raise InvalidArgument(
            f"`text_offset` is {offset}, past the {len(post.text)} characters that {known}."
        )
    text = post.text[offset:]
    return replace(post, text=text, text_offset=offset, links=links_within(text, post.links))
