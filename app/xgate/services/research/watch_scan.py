"""Pages a search from now back to a watch's floor."""

import asyncio
from dataclasses import dataclass, field

import msgspec

from xgate.config.tenants import Caller
from xgate.model.faults import Fault, SourceFailure
from xgate.model.post import Post
from xgate.model.query import COUNTS, Query
from xgate.model.reference import moment_of_id
from xgate.model.watch import LOOK_BACK, id_at
from xgate.services.research.finder import Batch, Finder, Listing, Position
from xgate.telemetry.context import Context

MOST_PAGES = 25
PAGE_SIZE = 50
READING_PART = 0.6  # of the call's deadline

UNFINISHED = "There is more to read than one poll can. Poll again for the rest."
COUNTS_NOTE = (
    "A watch looks back only 10 minutes from its newest post, so it can miss a post that reaches "
    "the count later. Use search_tweets for those."
)


class Resume(msgspec.Struct, frozen=True):
    """Where a scan stopped before it reached the floor."""

    position: Position
    floor: int  # what the floor may become once it does


@dataclass
class Scan:
    floor: int  # the floor that this scan went down to
    posts: list[Post] = field(default_factory=list)  # matches from there up
    new_floor: int = 0
    resume: Resume | None = None
    backend: str | None = None
    live: bool = True
    complete: bool = False
    unfinished: bool = False  # it stopped only because one call can read no more
    notes: list[str] = field(default_factory=list)


class Scanner:
    """One poll's reading."""

    def __init__(
        self, finder: Finder, caller: Caller, query: Query, floor: int, context: Context
    ) -> None:
        self._finder = finder
        self._caller = caller
        self._query = query
        self._now = id_at(context.now())
        self._pages_left = MOST_PAGES
        loop = asyncio.get_running_loop()
        self._stop_at = loop.time() + context.settings.call_deadline * READING_PART
        self._scan = Scan(floor)
        self._partial = False
        self._reach: int | None = None  # of the last page read

    async def scan(self, resume: Resume | None, opening: int) -> Scan:
        """Raises a Fault or TimeoutError if nothing could be read.

        A new watch gives `opening`: how many of the newest posts to start with, however old.
        """
        scan = self._scan
        covered = 0  # everything below this ID has now been read once
        if resume is not None:
            await self._read_on(resume)
            if scan.unfinished:
                scan.notes.append(UNFINISHED)
                return scan
            scan.notes.clear()  # if its cursor has lapsed, the scan from the top makes up for it
            if scan.resume is None:
                scan.floor, covered = max(scan.floor, resume.floor), resume.floor + LOOK_BACK

        query = self._query if opening else self._query.not_before(moment_of_id(scan.floor))
        try:
            async with asyncio.timeout_at(self._stop_at):
                batch = await self._finder.first(self._caller, _listing(query), PAGE_SIZE)
        except (Fault, TimeoutError):
            if not scan.posts:
                raise
            scan.notes.append("The newest posts could not be read. The next poll looks again.")
            return scan
        scan.live = batch.live
        if opening:
            self._open_with(batch, opening)
            if self._query.required(*COUNTS):
                scan.notes.append(COUNTS_NOTE)
        self._take(batch)
        if not batch.live:
            scan.notes.append("The next live poll will catch up on whatever the index missed.")
            return scan

        # By the newest post and not by the clock, so a search that lags by hours loses nothing.
        newest = min(self._now, max([batch.reach or 0, *(int(p.id) for p in batch.posts)]))
        if onward := self._onward(batch):
            await self._read_on(Resume(onward, newest - LOOK_BACK))
        else:
            scan.resume, scan.new_floor = None, max(scan.new_floor, newest - LOOK_BACK)
        if scan.unfinished and self._reach and self._reach <= covered:
            # The look-back alone holds more than one poll can read. Reading it again now would
            # never end, so that is left to the next poll.
            scan.resume, scan.unfinished = None, False
        if scan.unfinished:
            scan.notes.append(UNFINISHED)
        scan.complete = scan.resume is None and not self._partial
        return scan

    def _open_with(self, batch: Batch, count: int) -> None:
        newest = sorted(batch.posts, key=lambda post: int(post.id))[-count:]
        self._scan.posts += newest
        if newest and batch.live:
            # Everything from there up is delivered, so the watch can start there.
            start = max(int(newest[0].id), batch.reach or 0)
            self._scan.floor = min(self._scan.floor, start)

    async def _read_on(self, resume: Resume) -> None:
        scan = self._scan
        position: Position | None = resume.position
        while position is not None:
            scan.resume = Resume(position, resume.floor)
            if not self._pages_left:
                scan.unfinished = True
                return
            self._pages_left -= 1
            try:
                async with asyncio.timeout_at(self._stop_at):
                    listing = _listing(self._query)
                    batch = await self._finder.more(self._caller, listing, position, PAGE_SIZE)
            except (Fault, SourceFailure, TimeoutError):
                scan.notes.append("Some new posts could not be read. The next poll looks again.")
                return
            self._take(batch)
            position = self._onward(batch)
        scan.resume, scan.new_floor = None, max(scan.new_floor, resume.floor)

    def _take(self, batch: Batch) -> None:
        scan = self._scan
        scan.posts += [p for p in batch.posts if int(p.id) >= scan.floor]
        scan.backend = batch.backend
        scan.notes += [note for note in batch.notes if note not in scan.notes]
        self._partial |= batch.partial
        self._reach = batch.passed

    def _onward(self, batch: Batch) -> Position | None:
        return None if batch.passed and batch.passed < self._scan.floor else batch.next


def _listing(query: Query) -> Listing:
    # A stub would use up the one delivery of its post.
    return Listing(query, latest=True, broaden=False, stubs=False)
