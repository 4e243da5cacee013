"""Gathers the rows of one timeline, scrolling for more until there are enough."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Generic, TypeVar

from xgate.config.tenants import Account
from xgate.model.faults import Fault, SourceChanged, SourceFailure
from xgate.services.account.visits import Visits
from xgate.sources.xweb.timeline import Row, Timeline
from xgate.sources.xweb.views import View

if TYPE_CHECKING:
    from xgate.sources.xweb.scrolling import Scroller

T = TypeVar("T")

MOST_SCROLLS = 12
MOST_IDLE_SCROLLS = 3  # in a row that bring nothing new
DEADLINE_MARGIN = 1  # seconds kept to answer with what has been gathered


class LeftOut(Exception):
    """Raised by a picker for a row that is not wanted, and needs no mention."""


@dataclass
class Rows(Generic[T]):
    """`pick` gives a row's identity and value, or None if X withholds it."""

    pick: Callable[[Row], tuple[object, T] | None]
    enough: Callable[[dict[object, T]], bool]
    found: dict[object, T] = field(default_factory=dict)
    has_more: bool = False
    notes: list[str] = field(default_factory=list)
    _withheld: int = 0
    _unreadable: int = 0
    _understood: bool = False
    _folded: bool = False

    async def add(self, timeline: Timeline) -> None:
        self.has_more = timeline.has_more
        self._folded |= timeline.folded
        for row in timeline.rows:
            if self.enough(self.found):
                self.has_more = True
                return
            await asyncio.sleep(0)  # a page can hold a hundred posts, and other calls are waiting
            try:
                picked = self.pick(row)
            except SourceChanged:
                self._unreadable += 1
                continue
            except LeftOut:
                pass
            else:
                if picked is None:
                    self._withheld += 1
                else:
                    self.found.setdefault(*picked)
            self._understood = True
        if self._unreadable and not self._understood:
            raise SourceChanged("the rows of X's reply have a shape that xgate does not know")

    def all_notes(self) -> list[str]:
        notes = list(self.notes)
        if self._withheld:
            notes.append(f"Left out: {self._withheld} that X withholds from this account.")
        if self._unreadable:
            notes.append(f"Left out: {self._unreadable} in a shape that xgate does not know.")
        if self._folded:
            notes.append('X keeps further posts behind a "show more" button, which is not pressed.')
        return notes


async def collect(
    visits: Visits, tenant: str, account: Account, view: View, rows: Rows[T], deadline: float
) -> None:
    """Fills `rows`. Once the first page is in, a failure only cuts the list short, with a note."""
    async with visits.alone(account), visits.page(tenant, account, "read") as page:
        from xgate.sources.xweb.scrolling import Scroller

        async with page.opened(view.path):
            scroller = Scroller(page, view)
            await rows.add(await scroller.first())
            await visits.went_well(tenant, account)
            try:
                async with asyncio.timeout_at(deadline - DEADLINE_MARGIN):
                    why = await _scroll(visits, tenant, account, scroller, rows)
            except SourceFailure as failure:
                why = (await visits.heed(tenant, account, failure)).message
            except Fault as fault:
                why = fault.message
            except TimeoutError:
                why = "The call's time ran out."
            if why:
                rows.notes.append(f"The list was cut short. {why}")


async def _scroll(
    visits: Visits, tenant: str, account: Account, scroller: "Scroller", rows: Rows[T]
) -> str | None:
    """Why it stopped early, if it did."""
    scrolls = idle = 0
    while rows.has_more and not rows.enough(rows.found):
        if scrolls == MOST_SCROLLS or idle == MOST_IDLE_SCROLLS:
            return "Further pages brought too little."
        await visits.pace(tenant, account, "read", new_page=False)
        timeline = await scroller.more()
        if timeline is None:
            return "X's page loaded no more when it was scrolled."
        before = len(rows.found)
        await rows.add(timeline)
        scrolls, idle = scrolls + 1, 0 if len(rows.found) > before else idle + 1
    return None
