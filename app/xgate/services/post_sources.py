"""Asks the keyless sources for one post: which, in what order, and what counts as evidence."""

import asyncio
from dataclasses import dataclass
from functools import partial

from xgate.model.faults import NotFound, OverShare, RateLimited, SourceFailure, no_source_could
from xgate.model.post import Post
from xgate.sources import fxtwitter, syndication
from xgate.telemetry.context import Context
from xgate.upstream.http import Http

PATIENCE = 1  # seconds of silence from syndication before FxTwitter is asked too
COMPLETION_WAIT = 5  # seconds to wait for the whole text while holding its opening
LEFT_FOR_SEARCH = 1 / 3

Answer = Post | NotFound | SourceFailure | RateLimited


@dataclass(frozen=True, slots=True)
class Found:
    post: Post
    held_back: bool = False  # it might have been whole, but for this tenant's share
    edits_unknown: bool = False  # only syndication knows of them, and it gave no post
    late: asyncio.Task[Answer] | None = None  # syndication's answer, if that is still to come


class PostSources:
    def __init__(self, http: Http, context: Context) -> None:
        self._http = http
        self._context = context
        self._last_live_id: str | None = None
        self._control: asyncio.Task[Answer] | None = None

    async def fetch(self, tenant: str, post_id: str, enrich: bool) -> Found:
        """Raises NotFound on evidence; Unavailable or RateLimited when no source could tell."""
        # A request that loses the race runs on, so that a hung source times out and rests.
        first = self._context.background.start(self._ask_syndication(tenant, post_id))
        if enrich and self._http.is_on("fxtwitter"):
            answers = await self._with_fxtwitter(first, tenant, post_id)
        else:
            answers = [await first]
        if posts := [answer for answer in answers if isinstance(answer, Post)]:
            return Found(
                _best_of(posts[0], posts[-1]),
                held_back=any(isinstance(answer, OverShare) for answer in answers),
                edits_unknown=posts[0].source != "syndication" and self._http.is_on("syndication"),
                late=None if first.done() else first,
            )
        for answer in answers:
            if isinstance(answer, NotFound):
                raise answer
        if isinstance(answers[0], syndication.UnknownId) and await self._trusted(tenant, post_id):
            raise NotFound(f"X has no public post with the ID {post_id}. Check the link.")
        failures = [a for a in answers if isinstance(a, SourceFailure | RateLimited)]
        raise no_source_could(f"read post {post_id}", failures)

    async def _with_fxtwitter(
        self, first: asyncio.Task[Answer], tenant: str, post_id: str
    ) -> list[Answer]:
        """The answers, syndication's first, as soon as they settle the matter."""
        asked = [first]
        wait: float | None = PATIENCE
        while True:
            waiting = [task for task in asked if not task.done()]
            heard, _ = await asyncio.wait(waiting, timeout=wait, return_when="FIRST_COMPLETED")
            answers = [task.result() for task in asked if task.done()]
            if any(isinstance(a, NotFound) or (isinstance(a, Post) and a.whole) for a in answers):
                return answers
            if len(asked) == 1:
                asked.append(self._context.background.start(self._ask_fxtwitter(tenant, post_id)))
            elif len(answers) == 2 or not heard:
                return answers
            wait = COMPLETION_WAIT if any(isinstance(a, Post) for a in answers) else None

    async def _ask_syndication(self, tenant: str, post_id: str) -> Answer:
        parse = partial(syndication.parse_post, post_id=post_id)
        try:
            request = syndication.post_request(post_id)
            post = await self._http.ask("syndication", tenant, request, parse)
        except (NotFound, SourceFailure, RateLimited) as failure:
            return failure
        self._last_live_id = post_id
        return post

    async def _ask_fxtwitter(self, tenant: str, post_id: str) -> Answer:
        parse = partial(fxtwitter.parse_post, post_id=post_id)
        try:
            request = fxtwitter.post_request(post_id)
            return await self._http.ask("fxtwitter", tenant, request, parse, leave=LEFT_FOR_SEARCH)
        except (NotFound, SourceFailure, RateLimited) as failure:
            return failure

    async def _trusted(self, tenant: str, post_id: str) -> bool:
        """Whether syndication's 404 means "no such post". It says the same to a blocked address,
        so ask it for a post that is known to exist."""
        if self._control is None or self._control.done():
            known = self._last_live_id
            if known is None or known == post_id:
                known = self._context.settings.health_tweet_id
            self._last_live_id = None
            self._control = self._context.background.start(self._ask_syndication(tenant, known))
        return isinstance(await asyncio.shield(self._control), Post | NotFound)


def _best_of(first: Post, last: Post) -> Post:
    # The sources spell links and mentions differently, but a whole text is never this much
    # shorter than its own opening.
    if first.truncated and len(last.text) < len(first.text) / 2 and not last.article:
        return first
    return last.completed_from(first)
