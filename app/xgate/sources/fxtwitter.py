"""FxTwitter, a third party that gives whole long posts, Article bodies and every count.

It answers a bare 404 both when there is no such thing and when it cannot reach X. It knows nothing
of edits. Both its v2 shapes and the older v1 ones are read.
"""

from typing import Literal

from xgate.model.faults import NotFound, SourceChanged, SourceUnsure
from xgate.model.post import Card, Media, Metrics, Poll, PollChoice, Post, ReplyTo
from xgate.model.reference import created_at_of, post_url
from xgate.sources import reading as read
from xgate.sources.article import with_article
from xgate.sources.reading import Json, as_count, as_id, as_objects, as_text, as_url, at
from xgate.upstream.exchange import Reply, Request

NAME = "fxtwitter"

_MEDIA_TYPES: dict[str | None, Literal["photo", "video", "gif"]] = {
    "photo": "photo",
    "video": "video",
    "gif": "gif",
}
_REASONS: dict[str | None, str] = {
    "deleted": "deleted",
    "suspended": "suspended",
    "private": "protected",
}


def post_request(post_id: str) -> Request:
    return Request(f"/2/status/{post_id}")


def parse_post(reply: Reply, post_id: str) -> Post:
    body = envelope(reply, post_id)
    post = post_from(body.get("status") or body.get("tweet"))
    if post.id == post_id:
        return post
    if post.reposted_by is None:
        raise SourceChanged("it answered about a different post")
    return post.noting(read.repost_note(post_id, post.id))


def envelope(reply: Reply, post_id: str | None = None) -> Json:
    """The body of a successful reply from any route; anything else raises what it means.

    Give `post_id` where a post was asked for, so that another post's tombstone is not believed.
    """
    body = read.json_object(reply.body)
    code = as_count(at(body, "code"))
    # A 401 in its own envelope is about the post. Any other is about us.
    if code == 401 and reply.status in (200, 401) and (protected := read.gone("protected")):
        raise protected
    read.refuse_if_blocked(reply)
    status = (code or 200) if reply.status == 200 else reply.status
    subject = at(body, "status")
    if status in (200, 404) and at(subject, "type") == "tombstone":
        if post_id and at(subject, "id") not in (None, post_id):
            raise SourceChanged("it answered about a different post")
        raise read.gone(_reason(subject)) or SourceUnsure("it cannot show the post")
    if status == 404 and at(body, "reason") == "suspended":
        raise NotFound("The account is suspended.")
    if status == 404:
        raise SourceUnsure("it found nothing, which it also says when it cannot reach X")
    if status == 400:
        raise SourceUnsure("it would not take the request")
    if status != 200 or body is None:
        raise SourceChanged(f"its answer (code {status}) is not of a known shape")
    return body


def post_from(status: object, quoted: bool = False) -> Post:
    """One status object, or a tombstone as a post with `unavailable` set.

    Raises SourceChanged if it has no ID or no text, and SourceUnsure if it has no author.
    """
    post_id = as_id(at(status, "id"))
    if post_id and at(status, "type") == "tombstone":
        return Post(id=post_id, unavailable=_reason(status))
    if post_id is None or not isinstance(status, dict) or not isinstance(status.get("text"), str):
        raise SourceChanged("its answer lacks a post's ID or text")
    user = status.get("author")
    author = read.author_from(user, "id", at(user, "verification", "verified") is True)
    if author is None:
        raise SourceUnsure("it gave the post without its author")

    media = _all_media(status.get("media"))
    quote = status.get("quote")
    quoted_post = _quoted(quote, nested=quoted)
    facets = as_objects(at(status, "raw_text", "facets"))
    link_facets = [facet for facet in facets if facet.get("type") == "url"]
    targets = read.link_targets(link_facets, "original", "replacement")
    text = status["text"].rstrip() if media else status["text"]
    if not media and not quote:
        text = _with_lost_links(text, as_text(at(status, "raw_text", "text")) or "", targets)
    links = read.distinct([*targets.values(), *read.links_in(text, targets)])
    text = read.expand(text, targets)

    poll, card = _poll(status.get("poll")), _card(status.get("card"), targets)
    post = Post(
        id=post_id,
        url=post_url(post_id, author.username),
        created_at=read.as_time(status.get("created_at")) or created_at_of(post_id),
        lang=as_text(status.get("lang")),
        text=text,
        truncated=read.may_hide_article(text) or not (text or media or quote or poll or card),
        author=author,
        metrics=read.unless_empty(
            Metrics(
                likes=as_count(status.get("likes")),
                replies=as_count(status.get("replies")),
                retweets=as_count(status.get("reposts", status.get("retweets"))),
                quotes=as_count(status.get("quotes")),
                views=as_count(status.get("views")),
                bookmarks=as_count(status.get("bookmarks")),
            )
        ),
        media=media,
        links=links,
        card=card,
        poll=poll,
        community_note=_community_note(status.get("community_note")),
        reply_to=_reply_to(status),
        quoted_tweet=quoted_post,
        reposted_by=as_text(at(status, "reposted_by", "screen_name")),
        source=NAME,
        notes=(read.LOST_QUOTE,) if quote and quoted_post is None else (),
    )
    return with_article(post, status.get("article"))


def _with_lost_links(text: str, raw: str, targets: dict[str, str]) -> str:
    """FxTwitter deletes each link that it cannot expand, an Article's too. Put those back."""
    raw = read.expand(read.unescape(raw), targets)
    rest, lost = read.SHORT_LINK.subn("", raw)
    return raw if not text.strip() or (lost and rest.split() == text.split()) else text


def _reason(tombstone: object) -> str:
    return _REASONS.get(as_text(at(tombstone, "reason")), "unavailable")


def _quoted(quote: object, nested: bool) -> Post | None:
    post_id = as_id(at(quote, "id"))
    if post_id is None:
        return None
    if nested:
        return Post(id=post_id, url=post_url(post_id, as_text(at(quote, "author", "screen_name"))))
    try:
        return post_from(quote, quoted=True)
    except (SourceChanged, SourceUnsure):
        return Post(id=post_id, unavailable="unavailable")


def _reply_to(status: Json) -> ReplyTo | None:
    parent = status.get("replying_to")
    if isinstance(parent, dict):
        return read.reply_to_from(parent.get("status"), parent.get("screen_name"))
    return read.reply_to_from(status.get("replying_to_status"), parent)


def _community_note(note: object) -> str | None:
    text = as_text(at(note, "text"))
    targets = read.link_targets(at(note, "facets"), "original", "replacement")
    return text and read.expand(text, targets)


def _all_media(media: object) -> tuple[Media, ...]:
    items = as_objects(at(media, "all"))
    items = items or as_objects(at(media, "photos")) + as_objects(at(media, "videos"))
    return tuple(filter(None, map(_media, items)))


def _media(item: Json) -> Media | None:
    kind = _MEDIA_TYPES.get(as_text(item.get("type")))
    if kind is None:
        return None
    return Media(
        type=kind,
        url=read.best_mp4(item.get("formats") or item.get("variants")) or as_url(item.get("url")),
        alt=as_text(item.get("altText")),
        poster_url=as_url(item.get("thumbnail_url")),
        width=as_count(item.get("width")),
        height=as_count(item.get("height")),
        duration_seconds=read.as_seconds(item.get("duration")),
    )


def _card(card: object, targets: dict[str, str]) -> Card | None:
    url = as_url(at(card, "url"))
    return read.unless_empty(
        Card(
            url=url and read.expand(url, targets),
            title=as_text(at(card, "title")),
            description=as_text(at(card, "description")),
            domain=as_text(at(card, "domain")),
            image_url=as_url(at(card, "image", "url")),
        )
    )


def _poll(poll: object) -> Poll | None:
    choices = tuple(
        PollChoice(label=label, votes=as_count(choice.get("count")))
        for choice in as_objects(at(poll, "choices"))
        if (label := as_text(choice.get("label")))
    )
    if not choices:
        return None
    return Poll(
        choices=choices,
        total_votes=as_count(at(poll, "total_votes")),
        ends_at=read.as_time(at(poll, "ends_at")),
        final=at(poll, "time_left_en") == "Final results",
    )
