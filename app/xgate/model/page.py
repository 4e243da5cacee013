"""What a source gives for one request for a list."""

from xgate.model.post import Post
from xgate.model.record import Record


class Page(Record, frozen=True, kw_only=True):
    posts: tuple[Post, ...] = ()  # in the source's order; an unreadable one has `unavailable` set
    cursor: str | None = None  # asks for the next page; None at the end
    effective: str = ""  # the query as the source was sent it
    partial: bool = False  # the source left out posts that belong here, and a note says why
    notes: tuple[str, ...] = ()

    # In a newest-first page, a row can be older than its place: a repost, a pinned post at the
    # top, or the start of a conversation anywhere. So neither of these trusts a single row.

    @property
    def passed(self) -> int | None:
        """An ID that the list has surely got down to: half of the page is no newer.

        Only this may end the reading, since to stop too early loses posts.
        """
        own = self._own_places()
        if len(own) < 2:
            return None
        return max(int(post.id) for post in self.posts[own[(len(own) - 1) // 2] :])

    @property
    def reach(self) -> int | None:
        """The ID that it has probably got down to, which is good enough to order posts by.

        That is its last row, short of any leap back that is longer than all the page before it.
        """
        if (reach := self.passed) is None:
            return None
        top = max(int(post.id) for post in self.posts)
        for number in sorted((int(self.posts[n].id) for n in self._own_places()), reverse=True):
            if 0 < reach - number <= top - reach:
                reach = number
        return reach

    def _own_places(self) -> list[int]:
        return [n for n, post in enumerate(self.posts) if n and post.reposted_by is None]
