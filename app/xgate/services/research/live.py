"""What a source that sees X as it is now must do, and which of them a caller gets."""

from collections.abc import Callable, Sequence
from typing import Protocol

from xgate.config.tenants import Caller
from xgate.model.faults import RateLimited, SourceFailure, SourceUnsure
from xgate.model.page import Page
from xgate.model.profile import Profile
from xgate.model.query import Query

# After one of these, the next source is asked. Any other Fault goes to the caller.
COULD_NOT = (SourceFailure, RateLimited)
Failure = SourceFailure | RateLimited


class NoSuchAccount(SourceUnsure):
    """A source that is otherwise working knows no such account. A second source may overrule it."""


class LiveSource(Protocol):
    """Every method raises one of COULD_NOT when it cannot tell, and NotFound only on evidence.

    For a job that it does not do, a source raises SourceSkipped. The services check, sort, page
    and cache what comes back. `cursor` is None or the `Page.cursor` that this source gave for the
    same arguments. `size` is how many posts are wanted; a source may give more or fewer.
    """

    name: str  # the result's `backend`
    shared: bool  # keyless, so what it reads may fill the caches that all tenants share

    async def search(
        self, caller: Caller, query: Query, latest: bool, cursor: str | None, size: int
    ) -> Page:
        """Matches, newest first if `latest`. An empty page means that there are none."""

    async def timeline(self, caller: Caller, handle: str, cursor: str | None, size: int) -> Page:
        """An account's posts and reposts, newest first. If it fails, `from:` is searched."""

    async def thread(self, caller: Caller, post_id: str) -> Page:
        """The post, and as much as one look gives of its ancestors and its author's follow-ups.

        Missing ancestors are then found by their links. Set `partial` unless the source really
        looked for follow-ups.
        """

    async def replies(self, caller: Caller, post_id: str, size: int) -> Page:
        """The first replies under a post. More are searched for with `conversation_id:`."""

    async def quotes(self, caller: Caller, post_id: str, cursor: str | None, size: int) -> Page:
        """Posts that quote a post."""

    async def profile(self, caller: Caller, handle: str) -> Profile:
        """Raises NoSuchAccount where it has only a suspicion."""


# The live sources that a caller may use, in the order to ask them. parts.py chooses them.
LiveSources = Callable[[Caller], Sequence[LiveSource]]
