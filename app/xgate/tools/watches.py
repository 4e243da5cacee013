"""watch_tweets."""

from typing import Annotated, Literal

from msgspec import Meta

from xgate.model.faults import InvalidArgument
from xgate.model.post import Post
from xgate.model.query import parse_query
from xgate.model.record import Record
from xgate.services.research.watches import Summary, Watches
from xgate.tools.table import AnyTool, Arguments, Call, Tool

LONGEST_NAME = 64


class WatchTweets(Arguments, frozen=True):
    name: Annotated[str, Meta(description="Your name for the watch")] | None = None
    query: Annotated[str, Meta(description="As in search_tweets; creates or changes it")] | None = (
        None
    )
    limit: Annotated[int, Meta(ge=1, le=30)] = 10
    action: Annotated[
        Literal["poll", "replay", "list", "delete"],
        Meta(description="replay repeats the last delivery"),
    ] = "poll"


class Watched(Record, frozen=True, kw_only=True):
    name: str | None = None
    tweets: tuple[Post, ...] | None = None
    has_more: bool | None = None
    complete: bool | None = None
    delivery: int | None = None
    backend: str | None = None
    live: bool | None = None
    watches: tuple[Summary, ...] | None = None
    deleted: bool = False
    notes: tuple[str, ...] = ()


def watch_tool(watches: Watches) -> AnyTool:
    async def watch_tweets(call: Call, arguments: WatchTweets) -> Watched:
        caller = call.caller
        if arguments.action == "list":
            return Watched(watches=tuple(await watches.summaries(caller)))
        name = _name(arguments.name)
        if arguments.action == "delete":
            await watches.delete(caller, name)
            return Watched(name=name, deleted=True)
        if arguments.action == "replay":
            delivery = await watches.replay(caller, name)
        else:
            query = None if arguments.query is None else parse_query(arguments.query)
            delivery = await watches.poll(caller, name, query, arguments.limit)
        return Watched(
            name=name,
            tweets=delivery.posts,
            has_more=delivery.has_more,
            complete=delivery.complete,
            delivery=delivery.number,
            backend=delivery.backend,
            live=delivery.live,
            notes=delivery.notes,
        )

    return Tool(
        name="watch_tweets",
        title="Get what is new for a search",
        description=(
            "Monitor X: each poll of a named search returns only posts not delivered before, "
            "across sessions. Poll again while has_more. `complete` false: some may be missing "
            "until a later poll."
        ),
        arguments=WatchTweets,
        result=Watched,
        run=watch_tweets,
        offered=lambda _: watches.durable,  # a watch must outlive a restart
        read_only=False,
        idempotent=False,
    )


def _name(typed: str | None) -> str:
    name = " ".join((typed or "").split()).casefold()
    if not 0 < len(name) <= LONGEST_NAME or not name.isprintable():
        raise InvalidArgument(f"`name` must be 1 to {LONGEST_NAME} printable characters.")
    return name
