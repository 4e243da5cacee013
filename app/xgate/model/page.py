"""What a source gives for one request for a list."""

from xgate.model.post import Post
from xgate.model.record import Record


class Page(Record, frozen=True, kw_only=True):
    posts: tuple[Post, ...] = ()  # in the source's order; an unreadable one has `unavailable` set
    cursor: str | None = None  # asks for the next page; None at the end
    effective: str = ""  # the query as the source was sent it
    partial: bool = False  # the source left out posts that belong here, and a note says why
    notes: tuple[str, ...] = ()

    @property
    def reach(self) -> int | None:
        """The ID down to which a newest-first page has got.

        That is its last row, not its oldest: a pinned post or a repost is older than its place.
        The first row may be the pinned one, so it counts only if it is alone.
        """
        rows = self.posts[1:] or self.posts
        own = (post for post in reversed(rows) if post.reposted_by is None)
        return next((int(post.id) for post in own), None)
