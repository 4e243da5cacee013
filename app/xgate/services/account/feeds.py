"""An account's feeds and notifications. Nothing read here is stored or cached, anywhere."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence

from msgspec.structs import replace

from xgate.config.tenants import Account
from xgate.model import matching
from xgate.model.account import AccountFeed, Contributor, Notification, Notifications
from xgate.model.faults import InvalidArgument, NotFound, SourceSkipped, Unavailable
from xgate.model.post import Post
from xgate.model.query import Query, Term, parse_query
from xgate.services.account.collecting import LeftOut, Rows, collect
from xgate.services.account.visits import Visits
from xgate.sources.fxtwitter_lists import translate
from xgate.sources.reading import gone
from xgate.sources.xweb.timeline import Row
from xgate.sources.xweb.views import NOTIFICATIONS, Target, view_of

# Over all the notifications of one result, so that it fits a client's limit.
MOST_POSTS, MOST_ACTORS, MOST_TEXT = 30, 60, 4500


class Feeds:
    def __init__(self, visits: Visits) -> None:
        self._visits = visits

    async def feed(
        self, tenant: str, account: Account, target: Target, limit: int, deadline: float
    ) -> AccountFeed:
        query = _query_in(target.subject) if target.feed == "search" else None
        view = view_of(target._replace(subject=_for_x(query)) if query else target)
        focal = target.subject if target.feed == "thread" else None
        picker = _PostPicker(query, gaps=focal is not None)

        def enough(found: dict[object, Post]) -> bool:
            return len(found) >= limit and (focal is None or focal in found)

        rows = Rows(picker.pick, enough)
        await collect(self._visits, tenant, account, view, rows, deadline)
        posts, notes = list(rows.found.values()), rows.all_notes() + picker.notes()
        if focal:
            _require_focal(rows.found.get(focal))
        if len(posts) > limit:  # they end with the post that was asked for
            notes.append(f"Left out: the first {len(posts) - limit} posts of the thread.")
            posts = posts[-limit:]
        return AccountFeed(
            feed=target.feed,
            count=len(posts),
            has_more=rows.has_more,
            tweets=tuple(posts),
            contributors=_contributors(posts),
            notes=tuple(notes),
        )

    async def notifications(
        self, tenant: str, account: Account, limit: int, deadline: float
    ) -> Notifications:
        def pick(row: Row) -> tuple[object, Notification] | None:
            notification = row.notification()
            return (notification, notification) if notification else None

        rows = Rows(pick, lambda found: len(found) >= limit)
        await collect(self._visits, tenant, account, NOTIFICATIONS, rows, deadline)
        found, notes = list(rows.found.values()), rows.all_notes()
        for part, total in (("actors", MOST_ACTORS), ("tweets", MOST_POSTS), ("text", MOST_TEXT)):
            sizes = [len(getattr(each, part)) for each in found]
            if sum(sizes) > total:
                most = _fair_share(sizes, total)
                found = [replace(each, **{part: getattr(each, part)[:most]}) for each in found]
                notes.append(
                    f"To fit, `{part}` of each notification was cut to a length of {most}."
                )
        return Notifications(
            count=len(found), has_more=rows.has_more, notifications=tuple(found), notes=tuple(notes)
        )


class _PostPicker:
    def __init__(self, query: Query | None, gaps: bool) -> None:
        self._query, self._gaps = query, gaps
        self._pinned: str | None = None
        self._unchecked: set[Term] = set()

    def pick(self, row: Row) -> tuple[object, Post] | None:
        post = row.post() or (row.gap() if self._gaps else None)
        if post is None:
            return None
        if self._query:
            unchecked = matching.check(self._query, post)
            if unchecked is None:
                raise LeftOut
            self._unchecked |= unchecked
        if row.pinned:
            self._pinned = post.id
        return post.id, post

    def notes(self) -> list[str]:
        notes = [f"Post {self._pinned} is pinned, so it may be old."] if self._pinned else []
        if self._unchecked:
            terms = " ".join(sorted(map(str, self._unchecked)))
            notes.append(f"Passed on to X, but not checked on every post: {terms}")
        return notes


def _query_in(target: str) -> Query:
    try:
        return parse_query(target)
    except InvalidArgument as fault:
        raise InvalidArgument(fault.message.replace("`query`", "`target`", 1)) from None


def _for_x(query: Query) -> str:
    try:
        return translate(query)
    except SourceSkipped:
        raise InvalidArgument("The query is too long for X's search. Shorten it.") from None


def _require_focal(post: Post | None) -> None:
    if post is None:
        raise Unavailable("X's reply does not hold that post. This does not show that it is gone.")
    if post.unavailable:
        raise gone(post.unavailable) or NotFound("X does not show that post to this account.")


def _contributors(posts: Sequence[Post]) -> tuple[Contributor, ...]:
    names = {post.author.username: post.author.name for post in posts if post.author}
    counts = Counter(post.author.username for post in posts if post.author)
    return tuple(
        Contributor(username=username, name=names[username], posts=count)
        for username, count in counts.most_common()
    )


def _fair_share(sizes: list[int], total: int) -> int:
    """The largest cap on each size that keeps their sum within `total`."""
    return bisect_right(range(1, total + 1), total, key=lambda cap: sum(min(s, cap) for s in sizes))
