"""The official X API's posts, lists and profiles. What is missing comes as 200 with `errors`."""

import re
from collections.abc import Sequence

import msgspec
from msgspec.structs import replace

from xgate.model.faults import NotFound, SourceChanged, SourceUnsure
from xgate.model.page import Page
from xgate.model.post import Article, Author, Card, Media, Metrics, Poll, PollChoice, Post
from xgate.model.profile import Profile
from xgate.model.reference import created_at_of, post_url
from xgate.sources import reading as read
from xgate.sources.reading import Json, as_count, as_id, as_objects, as_text, as_url, at
from xgate.sources.x_api import LARGEST_PAGE, NAME, envelope
from xgate.upstream.exchange import Reply

GONE = "The post was deleted, or never existed."
NOT_PUBLIC = "The post is from a protected or suspended account."
PLAIN_ARTICLE = "The X API gives an Article as plain text, without its links and pictures."

_OWN_MEDIA = re.compile(r"https://(?:x|twitter)\.com/\w+/status/\d+/(?:photo|video)/\d")


class Found(msgspec.Struct, frozen=True, omit_defaults=True):
    """A post and the conversation that it is in, or why there is no post."""

    post: Post | None = None
    conversation_id: str | None = None
    gone: str = ""


def parse_posts(reply: Reply, ids: Sequence[str]) -> dict[str, Found]:
    """By ID. One that the reply says nothing certain about is left out."""
    body = envelope(reply)
    if "data" not in body and "errors" not in body:
        raise SourceChanged("its answer has no posts and no errors")
    included = _Included(body)
    found = {i: Found(gone=why) for i in ids if (why := included.gone.get(i))}
    for item in as_objects(body.get("data")):
        if (asked := str(item.get("id"))) in ids and (post := included.post(item)):
            if post.id != asked:
                post = post.noting(read.repost_note(asked, post.id))
            found[asked] = Found(post, as_id(item.get("conversation_id")))
    return found


def parse_list(reply: Reply) -> Page:
    body = envelope(reply)
    rows = body.get("data")
    if not isinstance(rows, list):
        if at(body, "meta", "result_count") == 0:
            rows = []
        elif any(map(_why_gone, as_objects(body.get("errors")))):
            raise NotFound("That account or post is protected, suspended or gone.")
        else:
            raise SourceChanged("its answer is not a list of posts")
    if len(rows) > LARGEST_PAGE:
        raise SourceChanged("its answer has more posts than were asked for")
    posts = tuple(filter(None, map(_Included(body).post, as_objects(rows))))
    if rows and not posts:
        raise SourceChanged("none of its posts could be read")
    cursor, lost = as_text(at(body, "meta", "next_token")), len(rows) - len(posts)
    return Page(
        posts=posts,
        cursor=cursor if cursor and len(cursor) < 1000 else None,
        partial=lost > 0,
        notes=(f"{lost} of the X API's posts could not be read.",) if lost else (),
    )


def parse_profile(reply: Reply, handle: str) -> Profile:
    body = envelope(reply)
    user = body.get("data")
    if user is None:
        errors = as_objects(body.get("errors"))
        if any("has been suspended" in str(error.get("detail")) for error in errors):
            raise NotFound("The account is suspended.")
        if any(map(_why_gone, errors)):
            raise NotFound(f"There is no account @{handle}.")
        raise SourceUnsure("it cannot show the account")
    author = _author(user)
    if author is None or author.username.lower() != handle.lower():
        raise SourceChanged("it answered about a different account")
    targets: dict[str, str] = {}
    for part in ("description", "url"):
        targets |= read.link_targets(at(user, "entities", part, "urls"), "url", "expanded_url")
    bio, website = as_text(at(user, "description")), as_url(at(user, "url"))
    counts = at(user, "public_metrics")
    return Profile(
        id=author.id,
        username=author.username,
        name=author.name,
        bio=bio and read.expand(bio, targets),
        url=f"https://x.com/{author.username}",
        avatar_url=as_url(at(user, "profile_image_url")),
        banner_url=as_url(at(user, "profile_banner_url")),
        website=website and read.expand(website, targets),
        location=as_text(at(user, "location")),
        joined_at=read.as_time(at(user, "created_at")),
        followers=as_count(at(counts, "followers_count")),
        following=as_count(at(counts, "following_count")),
        posts=as_count(_either(counts, "tweet_count", "post_count")),
        verified=author.verified,
        protected=at(user, "protected") is True,
        source=NAME,
    )


class _Included:
    """What a reply's posts refer to."""

    def __init__(self, body: Json) -> None:
        def by(key: str, items: object) -> dict[str | None, Json]:
            return {name: item for item in as_objects(items) if (name := as_text(item.get(key)))}

        includes = body.get("includes")
        self._posts = by("id", body.get("data")) | by("id", _either(includes, "tweets", "posts"))
        self._users = by("id", at(includes, "users"))
        self._media = by("media_key", at(includes, "media"))
        self._polls = by("id", at(includes, "polls"))
        self._room = 4 * read.LONGEST_TEXT  # many rows can name one large post
        self.gone = {
            as_text(error.get("resource_id") or error.get("value")): _why_gone(error)
            for error in as_objects(body.get("errors"))
            if error.get("resource_type") != "user"
        }

    def post(self, item: Json) -> Post | None:
        """A repost is given as its original, since its own text is a cut copy."""
        original = _referred(item, "retweeted") or _referred(item, "reposted")
        if original is None:
            return self._post(item)
        reposter = self._handle(item.get("author_id"))
        if post := self._post(self._posts.get(original, {})):
            return replace(post, reposted_by=reposter)
        post = self._post(item)
        return post and replace(post, truncated=True)

    def _post(self, item: Json, quoted: bool = False) -> Post | None:
        post_id, note = as_id(item.get("id")), _either(item, "note_tweet", "note_post")
        raw = as_text(at(note, "text")) or item.get("text")
        if post_id is None or not isinstance(raw, str):
            return None
        author = _author(self._users.get(as_text(item.get("author_id"))))
        keys = read.as_list(at(item, "attachments", "media_keys"))[:4]
        media = tuple(filter(None, (_media(self._media.get(as_text(key))) for key in keys)))
        urls = as_objects(at(item, "entities", "urls")) + as_objects(at(note, "entities", "urls"))
        targets = read.link_targets(urls, "url", "expanded_url")
        raw = read.unescape(raw)
        if media:
            raw = _without_media_link(raw, targets)
        text = read.expand(raw, targets)
        self._room -= len(text) + len(urls) + len(as_text(at(item, "article", "plain_text")) or "")
        if self._room < 0:
            raise SourceChanged("its posts are too long to be real")

        listed = _either(item, "edit_history_tweet_ids", "edit_history_post_ids")
        versions = [version for version in read.as_list(listed) if as_id(version)]
        first, last = (versions[0], versions[-1]) if post_id in versions else (post_id, post_id)
        counts = item.get("public_metrics")
        polls = read.as_list(at(item, "attachments", "poll_ids"))
        post = Post(
            id=post_id,
            url=post_url(post_id, author.username if author else None),
            created_at=read.as_time(item.get("created_at")) or created_at_of(post_id),
            lang=as_text(item.get("lang")),
            text=text,
            truncated=bool(read.ARTICLE_LINK.fullmatch(text.strip())),
            author=author,
            metrics=read.unless_empty(
                Metrics(
                    likes=as_count(at(counts, "like_count")),
                    replies=as_count(at(counts, "reply_count")),
                    retweets=as_count(_either(counts, "retweet_count", "repost_count")),
                    quotes=as_count(at(counts, "quote_count")),
                    # It says 0 for posts from before views were counted.
                    views=as_count(at(counts, "impression_count")) or None,
                    bookmarks=as_count(at(counts, "bookmark_count")),
                )
            ),
            media=media,
            links=read.links_in(raw, targets),
            card=_card(urls),
            poll=_poll(self._polls.get(as_text(polls[0]))) if polls else None,
            reply_to=read.reply_to_from(
                _referred(item, "replied_to"), self._handle(item.get("in_reply_to_user_id"))
            ),
            quoted_tweet=self._quoted(_referred(item, "quoted"), nested=quoted),
            edited=first != last,
            original_id=as_id(first) if first != post_id else None,
            superseded_by=as_id(last) if last != post_id else None,
            source=NAME,
        )
        return _with_article(post, item.get("article"))

    def _quoted(self, post_id: str | None, nested: bool) -> Post | None:
        if post_id is None:
            return None
        if not nested and (post := self._post(self._posts.get(post_id, {}), quoted=True)):
            return post
        if why := self.gone.get(post_id):
            return Post(id=post_id, unavailable="deleted" if why == GONE else "unavailable")
        return Post(id=post_id, url=post_url(post_id, None))

    def _handle(self, user_id: object) -> str | None:
        return as_text(at(self._users.get(as_text(user_id)), "username"))


def _either(value: object, older: str, newer: str) -> object:
    return at(value, newer) if at(value, older) is None else at(value, older)


def _referred(item: Json, kind: str) -> str | None:
    references = as_objects(_either(item, "referenced_tweets", "referenced_posts"))
    return next((as_id(r.get("id")) for r in references if r.get("type") == kind), None)


def _why_gone(error: Json) -> str | None:
    kind = (as_text(error.get("type")) or "").rpartition("/")[2]
    return {"resource-not-found": GONE, "not-authorized-for-resource": NOT_PUBLIC}.get(kind)


def _author(user: object) -> Author | None:
    username = as_text(at(user, "username"))
    if username is None:
        return None
    badge = at(user, "verified") is True or at(user, "verified_type") not in (None, "none")
    name = as_text(at(user, "name"))
    return Author(id=as_id(at(user, "id")), username=username, name=name, verified=badge)


def _without_media_link(raw: str, targets: dict[str, str]) -> str:
    """X ends the text with a link to the post's own pictures."""
    start = max(0, raw.rfind("https://t.co/"))
    link = read.SHORT_LINK.fullmatch(raw[start:].rstrip())
    return raw[:start].rstrip() if link and _OWN_MEDIA.match(targets.get(link[1], "")) else raw


def _with_article(post: Post, article: object) -> Post:
    if not isinstance(article, dict):
        return post
    title, body = as_text(article.get("title")), as_text(article.get("plain_text"))
    own_words = None if read.may_hide_article(post.text) else post.text
    parts = [own_words, title and f"# {title}", body or as_text(article.get("preview_text"))]
    return replace(
        post,
        text="\n\n".join(filter(None, parts)) or post.text,
        truncated=body is None,
        article=Article(title=title),
        notes=(PLAIN_ARTICLE,) if body else (),
    )


def _media(item: object) -> Media | None:
    kind = read.MEDIA_TYPES.get(as_text(at(item, "type")))
    if kind is None:
        return None
    return Media(
        type=kind,
        url=read.best_mp4(at(item, "variants")) or as_url(at(item, "url")),
        alt=as_text(at(item, "alt_text")),
        poster_url=as_url(at(item, "preview_image_url")),
        width=as_count(at(item, "width")),
        height=as_count(at(item, "height")),
        duration_seconds=read.as_seconds(at(item, "duration_ms"), 1000),
    )


def _card(urls: list[Json]) -> Card | None:
    link = next((url for url in reversed(urls) if as_text(url.get("title"))), None)
    if link is None:
        return None
    return Card(
        url=as_url(link.get("unwound_url")) or as_url(link.get("expanded_url")),
        title=as_text(link.get("title")),
        description=as_text(link.get("description")),
        image_url=next((as_url(i.get("url")) for i in as_objects(link.get("images"))), None),
    )


def _poll(poll: object) -> Poll | None:
    choices = tuple(
        PollChoice(label=label, votes=as_count(option.get("votes")))
        for option in as_objects(at(poll, "options"))[:10]
        if (label := as_text(option.get("label")))
    )
    if not choices:
        return None
    votes = [choice.votes for choice in choices if choice.votes is not None]
    return Poll(
        choices=choices,
        total_votes=sum(votes) if len(votes) == len(choices) else None,
        ends_at=read.as_time(at(poll, "end_datetime")),
        final=at(poll, "voting_status") == "closed",
    )
