"""get_thread, get_user and get_media: what surrounds a post."""

import re
from typing import Annotated

from msgspec import Meta

from xgate.config.tenants import Caller
from xgate.model.image import Image
from xgate.model.post import Post
from xgate.model.profile import Profile
from xgate.model.record import Record
from xgate.model.reference import parse_handle, parse_reference
from xgate.services.research.pictures import Pictures
from xgate.services.research.profiles import Profiles
from xgate.services.research.threads import Thread, Threads
from xgate.tools.fitted import Fitted
from xgate.tools.fitting import MOST_POSTS, in_detail
from xgate.tools.posts import Detail, TweetArgument
from xgate.tools.search import PageNumber, Username
from xgate.tools.table import AnyTool, Arguments, Call, Tool

_HANDLE_IN_LINK = re.compile(r"/(?!i/|web/)(\w{1,15})/status", re.ASCII | re.IGNORECASE)
_INDEX_IN_LINK = re.compile(r"/[0-9]+/(?:photo|video)/([1-9])\b", re.IGNORECASE)

HowMany = Annotated[int, Meta(ge=0, le=200, description="How many")]


class GetThread(Arguments, frozen=True):
    tweet: TweetArgument
    replies: HowMany = 0
    quotes: HowMany = 0
    page: PageNumber = 1
    detail: Detail = "full"


class GetUser(Arguments, frozen=True):
    username: Username


class GetMedia(Arguments, frozen=True):
    tweet: TweetArgument
    index: Annotated[int, Meta(ge=1, description="Which one; else the link's, or 1")] | None = None

    @property
    def chosen(self) -> int:
        linked = _INDEX_IN_LINK.search(self.tweet)
        return self.index or (int(linked[1]) if linked else 1)


class ThreadPage(Record, frozen=True):
    tweets: tuple[Post, ...]
    replies: tuple[Post, ...]
    quotes: tuple[Post, ...]
    complete: bool
    page: int
    has_more: bool
    notes: tuple[str, ...] = ()


def surrounding_tools(threads: Threads, profiles: Profiles, pictures: Pictures) -> list[AnyTool]:
    fitted = Fitted()

    async def get_thread(call: Call, arguments: GetThread) -> ThreadPage:
        reference, page = parse_reference(arguments.tweet), arguments.page
        linked = _HANDLE_IN_LINK.search(arguments.tweet)
        handle = linked[1] if linked else None
        thread = await threads.read(
            call.caller,
            reference,
            arguments.replies,
            arguments.quotes,
            renew=page == 1,
            handle=handle,
        )
        return _page_of(thread, arguments)

    def thread_at_hand(caller: Caller, arguments: GetThread) -> bytes | None:
        reference = parse_reference(arguments.tweet)
        held = threads.at_hand(caller, reference, arguments.replies, arguments.quotes)
        if held is None:
            return None
        thread, version = held
        return fitted.get(version, arguments, lambda: _page_of(thread, arguments))

    def user_at_hand(caller: Caller, arguments: GetUser) -> Profile | None:
        return profiles.at_hand(caller, parse_handle(arguments.username))

    def media_at_hand(caller: Caller, arguments: GetMedia) -> Image | None:
        return pictures.at_hand(caller, parse_reference(arguments.tweet), arguments.chosen)

    async def get_user(call: Call, arguments: GetUser) -> Profile:
        return await profiles.read(call.caller, parse_handle(arguments.username))

    async def get_media(call: Call, arguments: GetMedia) -> Image:
        return await pictures.read(call.caller, parse_reference(arguments.tweet), arguments.chosen)

    return [
        Tool(
            name="get_thread",
            title="Read a thread",
            description=(
                "Read a whole X thread, oldest first, from any post in it. Set replies or quotes "
                "to see how people responded to that post. `complete` false: a part is missing."
            ),
            arguments=GetThread,
            result=ThreadPage,
            run=get_thread,
            at_hand=thread_at_hand,
        ),
        Tool(
            name="get_user",
            title="Read a profile",
            description="Who an X account is: name, bio, followers, join date. Not its posts.",
            arguments=GetUser,
            result=Profile,
            run=get_user,
            at_hand=user_at_hand,
        ),
        Tool(
            name="get_media",
            title="Look at a post's picture",
            description="See a post's photo or screenshot, or a video's poster, as an image.",
            arguments=GetMedia,
            result=Image,
            run=get_media,
            at_hand=media_at_hand,
            offered=lambda caller: caller.setup.keyless,  # the image host is a keyless source
        ),
    ]


def _page_of(thread: Thread, arguments: GetThread) -> ThreadPage:
    """The pages run through the thread, then the replies, then the quotes."""
    page, size = arguments.page, MOST_POSTS[arguments.detail]
    start, parts = (page - 1) * size, []
    for posts in (thread.tweets, thread.replies, thread.quotes):
        parts.append(in_detail(posts[max(0, start) : max(0, start + size)], arguments.detail))
        start -= len(posts)
    has_more, notes = start + size < 0, thread.notes
    if has_more:
        notes += (f"This goes on: call again with page={page + 1}.",)
    elif not any(parts):
        notes += ("The thread ends before this page.",)
    tweets, replies, quotes = parts
    return ThreadPage(tweets, replies, quotes, thread.complete, page, has_more, notes)
