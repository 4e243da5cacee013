"""FxTwitter's searches, timelines, threads and profiles."""

from datetime import datetime, time, timedelta

from xgate.model.faults import InvalidArgument, SourceChanged, SourceSkipped, SourceUnsure
from xgate.model.page import Page
from xgate.model.post import Post
from xgate.model.profile import Profile
from xgate.model.query import DATES, Query, Term, moment_of, spell
from xgate.sources import reading as read
from xgate.sources.fxtwitter import NAME, envelope, post_from
from xgate.sources.reading import as_count, as_id, as_text, as_url, at
from xgate.upstream.exchange import Reply, Request

LONGEST_QUERY = 512  # in UTF-16 units
MOST_ROWS = 200  # twice the most that can be asked for
LONGEST_CURSOR = 4096


def translate(query: Query) -> str:
    """The query for X's own search, which takes whole days and leaves out the day of `until:`."""
    text = spell(query.clauses, _say)
    extras = [_day("since", query.since, later=False)] if query.since else []
    if query.until:
        extras.append(_day("until", query.until, later=True))
        if query.until.time() != time():
            # Otherwise a busy day's later posts would all have to be paged through.
            extras.append(f"until_time:{int(query.until.timestamp())}")
    for extra in extras:
        if _fits(f"{text} {extra}"):  # dates are checked again, so they can be left out
            text += f" {extra}"
    if not _fits(text):
        raise SourceSkipped("the query is too long for it")
    return text


def search_request(text: str, latest: bool, cursor: str | None, size: int) -> Request:
    feed = "latest" if latest else "top"
    return Request("/2/search", {"q": text, "feed": feed, **_paging(cursor, size)})


def timeline_request(handle: str, cursor: str | None, size: int) -> Request:
    return Request(f"/2/profile/{handle}/statuses", _paging(cursor, size))


def quotes_request(post_id: str, cursor: str | None, size: int) -> Request:
    return Request(f"/2/status/{post_id}/quotes", _paging(cursor, size))


def thread_request(post_id: str) -> Request:
    return Request(f"/2/thread/{post_id}")


def replies_request(post_id: str) -> Request:
    return Request(f"/2/conversation/{post_id}")


def profile_request(handle: str) -> Request:
    return Request(f"/2/profile/{handle}")


def parse_search(reply: Reply) -> Page:
    if reply.status == 400 and as_count(at(read.json_object(reply.body), "code")) == 400:
        raise InvalidArgument("X's search refuses this `query`. Reword it.")
    return parse_list(reply)


def parse_list(reply: Reply) -> Page:
    body = envelope(reply)
    return _page(body.get("results"), as_text(at(body, "cursor", "bottom")))


def parse_thread(reply: Reply, post_id: str) -> Page:
    body = envelope(reply, post_id)
    asked = post_from(body.get("status"))
    if asked.id != post_id:
        raise SourceUnsure("it answered about a different post")  # as it does for a repost's ID
    if body.get("thread") is None:  # it could read only the one post
        return Page(posts=(asked,), partial=True)
    page = _page(body["thread"])
    posts = {post.id: post for post in (*page.posts, asked)}
    return Page(posts=tuple(posts.values()), partial=page.partial, notes=page.notes)


def parse_replies(reply: Reply, post_id: str) -> Page:
    """The cursor only shows that there may be more: asking for a second page gives 404."""
    body = envelope(reply, post_id)
    if body.get("replies") is None:
        raise SourceUnsure("it could not read the replies")
    return _page(body["replies"], as_text(at(body, "cursor", "bottom")))


def parse_profile(reply: Reply, handle: str) -> Profile:
    user = envelope(reply).get("user")
    username = as_text(at(user, "screen_name"))
    if username is None or username.lower() != handle.lower():
        raise SourceChanged("its answer is not about the account asked for")
    return Profile(
        id=as_id(at(user, "id")),
        username=username,
        name=read.as_profile_text(at(user, "name")),
        bio=read.as_profile_text(at(user, "description")),
        url=f"https://x.com/{username}",
        avatar_url=as_url(at(user, "avatar_url")),
        banner_url=as_url(at(user, "banner_url")),
        website=as_url(at(user, "website", "url")),
        location=read.as_profile_text(at(user, "location")),
        joined_at=read.as_time(at(user, "joined")),
        followers=as_count(at(user, "followers")),
        following=as_count(at(user, "following")),
        posts=as_count(at(user, "statuses") if at(user, "tweets") is None else at(user, "tweets")),
        verified=at(user, "verification", "verified") is True,
        protected=at(user, "protected") is True,
        source=NAME,
    )


def _page(rows: object, cursor: str | None = None) -> Page:
    if not isinstance(rows, list) or len(rows) > MOST_ROWS or len(cursor or "") > LONGEST_CURSOR:
        raise SourceChanged("its answer is not a list of posts")
    posts: list[Post] = []
    unread = 0
    for row in rows:
        grouped = at(row, "type") == "thread"
        for status in read.as_list(at(row, "statuses"))[:MOST_ROWS] if grouped else [row]:
            try:
                posts.append(post_from(status))
            except (SourceChanged, SourceUnsure):
                unread += 1
    if unread and not posts:
        raise SourceChanged("none of its rows is a post of a known shape")
    return Page(
        posts=tuple(posts),
        cursor=cursor if rows else None,  # it sets cursors even on an empty page
        partial=unread > 0,
        notes=(f"{unread} of FxTwitter's rows could not be read.",) if unread else (),
    )


def _paging(cursor: str | None, size: int) -> dict[str, str]:
    count = {"count": str(min(100, max(20, size)))}
    return count | {"cursor": cursor} if cursor else count


def _say(term: Term) -> str:
    if term.kind not in DATES:
        return str(term)
    later = (term.kind == "until") != term.negated  # rounded so as to lose no match
    return "-" * term.negated + _day(term.kind, moment_of(term), later)


def _day(operator: str, moment: datetime, later: bool) -> str:
    day = moment + timedelta(seconds=86399) if later else moment
    return f"{operator}:{day:%Y-%m-%d}"


def _fits(text: str) -> bool:
    return len(text.encode("utf-16-le")) <= 2 * LONGEST_QUERY
