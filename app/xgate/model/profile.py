"""An account's public profile."""

from datetime import datetime

from xgate.model.record import Record


class Profile(Record, frozen=True, kw_only=True):
    """A count of None means that the source did not say."""

    id: str | None = None
    username: str
    name: str | None = None
    bio: str | None = None
    url: str
    avatar_url: str | None = None
    banner_url: str | None = None
    website: str | None = None
    location: str | None = None
    joined_at: datetime | None = None
    followers: int | None = None
    following: int | None = None
    posts: int | None = None
    verified: bool = False
    protected: bool = False
    source: str | None = None
    notes: tuple[str, ...] = ()
