"""What a watch remembers, and how a poll changes that. Nothing here does I/O."""

from collections.abc import Iterable

import msgspec
from msgspec.structs import replace

from xgate.model.post import Post
from xgate.model.reference import SNOWFLAKE_EPOCH_MS

# IDs rise with time, so a span of time is a difference of IDs.
SECOND = 1000 << 22
LOOK_BACK = 600 * SECOND
EDIT_WINDOW = 3600 * SECOND  # X allows an edit for an hour
ALWAYS_REMEMBERED = 500  # the newest IDs, however old


def id_at(seconds: float) -> int:
    """The lowest ID that a post made at this Unix time can have."""
    return max(0, int(seconds * 1000) - SNOWFLAKE_EPOCH_MS) << 22


class Memory(msgspec.Struct, frozen=True, kw_only=True):
    floor: int  # every match with a lower ID has been found, or predates the watch
    seen: dict[str, str] = {}  # the author of each post that was delivered or is pending
    pending: tuple[Post, ...] = ()  # found and not yet delivered, oldest first

    def finding(self, posts: Iterable[Post]) -> "Memory":
        """With those of `posts` that are new added to the pending ones."""
        new = {post.id: post for post in posts if post.id not in self.seen}
        pending = sorted((*self.pending, *new.values()), key=lambda post: int(post.id))
        seen = self.seen | {post.id: _author(post) for post in new.values()}
        return replace(self, seen=seen, pending=tuple(pending))

    def raised_to(self, floor: int) -> "Memory":
        """With a higher floor, and without the IDs that no poll will meet again."""
        if floor <= self.floor:
            return self
        newest = sorted(self.seen, key=int, reverse=True)
        needed = sum(int(post_id) >= floor - EDIT_WINDOW for post_id in newest)
        kept = newest[: max(needed, ALWAYS_REMEMBERED)]
        return replace(self, floor=floor, seen={post_id: self.seen[post_id] for post_id in kept})

    def may_be_edit(self, post: Post) -> bool:
        """An edit gets a new ID, within an hour of the same author's earlier version."""
        author, number = _author(post), int(post.id)
        earlier = (int(post_id) for post_id, name in self.seen.items() if name == author)
        return not post.edited and any(number - EDIT_WINDOW <= other < number for other in earlier)


def _author(post: Post) -> str:
    return post.author.username.lower() if post.author else ""
