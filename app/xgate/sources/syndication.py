"""X's embed service: one post a request, fast and without a key.

It gives only the opening of a long post, no Article body, and no counts but likes and replies.
"""

import math
from collections.abc import Mapping

from msgspec.structs import replace

from xgate.model.faults import SourceChanged, SourceUnsure
from xgate.model.post import Card, Media, Metrics, Poll, PollChoice, Post
from xgate.model.reference import created_at_of, post_url
from xgate.sources import reading as read
from xgate.sources.article import with_article
from xgate.sources.reading import Json, as_count, as_id, as_text, as_url, at
from xgate.upstream.exchange import Reply, Request

NAME = "syndication"

_DIGITS = "0123456789abcdefghijklmnopqrstuvwxyz"
# Only its wording tells what a tombstone means, and live posts get tombstones too.
_WORDINGS = {
    "was deleted": "deleted",
    "has been deleted": "deleted",
    "suspended account": "suspended",
    "account that no longer exists": "account_gone",
    "limits who can view": "protected",
    "protected account": "protected",
}
# A long post is cut at the last word or link that fits in 280 weighted characters.
_SHORTEST_CUT = 255
_FIRST_LONG_POST = 1623000000000000000  # an ID from the day before long posts began, 2023-02-08
_MAY_BE_CUT = "This text may be only the opening: the source does not mark long quoted posts."
_CARD_IMAGES = ("thumbnail_image_large", "player_image_large", "thumbnail_image")


class UnknownId(SourceUnsure):
    """HTTP 404, which an ID that never existed gets, and so does a blocked caller."""


def post_request(post_id: str) -> Request:
    return Request("/tweet-result", {"id": post_id, "lang": "en", "token": token(post_id)})


def token(post_id: str) -> str:
    """What X's embed script sends: id / 1e15 * pi in JavaScript's base 36, less point and zeros."""
    value = int(post_id) / 1e15 * math.pi
    number, fraction, tolerance = int(value), value % 1, math.ulp(value) / 2
    # The point is dropped in the end, so all the digits can gather in one integer.
    while fraction >= tolerance:
        tolerance *= 36
        digit, fraction = divmod(fraction * 36, 1)
        number = number * 36 + int(digit)
        if (fraction > 0.5 or (fraction == 0.5 and digit % 2)) and fraction + tolerance > 1:
            number += 1
            break
    digits = ""
    while number:
        number, last = divmod(number, 36)
        digits = _DIGITS[last] + digits
    return digits.replace("0", "")


def parse_post(reply: Reply, post_id: str) -> Post:
    tweet = _tweet_in(reply)
    post = post_from_legacy(tweet)
    if post.id != post_id:
        versions = _versions(tweet)
        if post_id not in versions or post.id not in versions:
            raise SourceChanged("it answered about a different post")
        post = post.noting(f"Post {post_id} was edited. This is {post.id}.")
    if isinstance(reposted := tweet.get("retweeted_status"), dict):
        # A repost's own text is "RT @name: " and a cut copy.
        original = post_from_legacy(reposted)
        return replace(
            original,
            reposted_by=post.author.username if post.author else None,
            notes=(*original.notes, read.repost_note(post_id, original.id)),
        )
    return post


def _tweet_in(reply: Reply) -> Json:
    read.refuse_if_blocked(reply)
    if reply.status == 404:
        raise UnknownId("it does not know this ID")
    body = read.json_object(reply.body)
    if reply.status != 200 or body is None:
        raise SourceChanged(f"its answer (HTTP {reply.status}) is not a post")
    if not body:
        raise SourceUnsure("it gave an empty answer")
    if body.get("__typename") == "TweetTombstone":
        raise read.gone(tombstone_reason(body)) or SourceUnsure(
            "it withholds the post without saying why"
        )
    return body


def tombstone_reason(tombstone: Json) -> str:
    wording = (as_text(at(tombstone, "tombstone", "text", "text")) or "").lower()
    return next((why for words, why in _WORDINGS.items() if words in wording), "unavailable")


def post_from_legacy(tweet: Json, quoted: bool = False) -> Post:
    post_id, raw = as_id(tweet.get("id_str")), tweet.get("text")
    if post_id is None or not isinstance(raw, str):
        raise SourceChanged("its answer lacks a post's ID or text")
    user = tweet.get("user")
    badge = at(user, "verified") is True or at(user, "is_blue_verified") is True
    author = read.author_from(user, "id_str", badge or bool(as_text(at(user, "verified_type"))))
    if author is None:
        raise SourceUnsure("it gave the post without its author")

    details = read.as_objects(tweet.get("mediaDetails"))
    media = tuple(filter(None, map(_media, details)))
    attached = read.as_objects(at(tweet, "entities", "media")) + details
    media_links = read.link_targets(attached, "url", "expanded_url")
    targets = media_links | read.link_targets(at(tweet, "entities", "urls"), "url", "expanded_url")
    raw = read.unescape(raw)
    if media:
        raw = _without_media_link(raw, [item.get("url") for item in attached])
    text = read.expand(raw, targets)

    quote = tweet.get("quoted_tweet")
    quoted_post = _quoted(quote, nested=quoted) if isinstance(quote, dict) else None
    versions = _versions(tweet)
    first, last = (versions[0], versions[-1]) if versions else (post_id, post_id)
    first = as_id(at(tweet, "edit_control", "initial_tweet_id")) or first
    original_id = first if int(first) < int(post_id) else None
    superseded_by = last if int(last) > int(post_id) else None
    post = Post(
        id=post_id,
        url=post_url(post_id, author.username),
        created_at=read.as_time(tweet.get("created_at")) or created_at_of(post_id),
        lang=as_text(tweet.get("lang")),
        text=text,
        truncated=tweet.get("note_tweet") not in (None, False) or read.may_hide_article(text),
        author=author,
        metrics=read.unless_empty(
            Metrics(
                likes=as_count(tweet.get("favorite_count")),
                replies=as_count(tweet.get("reply_count", tweet.get("conversation_count"))),
                retweets=as_count(tweet.get("retweet_count")),
            )
        ),
        media=media,
        links=read.links_in(raw, targets),
        card=_card(tweet.get("card"), targets),
        poll=_poll(at(tweet, "card", "binding_values")),
        reply_to=read.reply_to_from(
            tweet.get("in_reply_to_status_id_str") or at(tweet, "parent", "id_str"),
            tweet.get("in_reply_to_screen_name") or at(tweet, "parent", "user", "screen_name"),
        ),
        quoted_tweet=quoted_post,
        edited=tweet.get("isEdited") is True or bool(original_id or superseded_by),
        original_id=original_id,
        superseded_by=superseded_by,
        source=NAME,
        notes=(read.LOST_QUOTE,) if quote and quoted_post is None else (),
    )
    if quoted and not post.truncated and _may_be_cut(post_id, raw):
        post = replace(post, truncated=True, notes=(*post.notes, _MAY_BE_CUT))
    return with_article(post, tweet.get("article"))


def _may_be_cut(post_id: str, raw: str) -> bool:
    """Whether a quoted post is as long as a cut one. It has no `note_tweet` even when it is cut."""
    # X counts most characters beyond the alphabets twice.
    weight = len(raw) + sum(character > "\u10ff" for character in raw)
    return int(post_id) > _FIRST_LONG_POST and weight >= _SHORTEST_CUT


def _quoted(quote: Json, nested: bool) -> Post | None:
    post_id = as_id(quote.get("id_str"))
    if post_id is None:
        return None
    if nested:
        return Post(id=post_id, url=post_url(post_id, as_text(at(quote, "user", "screen_name"))))
    try:
        return post_from_legacy(quote, quoted=True)
    except (SourceChanged, SourceUnsure):
        return Post(id=post_id, unavailable=tombstone_reason(quote))


def _versions(tweet: Json) -> list[str]:
    """The IDs of every version of the post, oldest first."""
    return list(filter(None, map(as_id, read.as_list(at(tweet, "edit_control", "edit_tweet_ids")))))


def _without_media_link(text: str, links: list[object]) -> str:
    text = text.rstrip()
    for link in filter(None, map(as_url, links)):
        if text.endswith(link):
            return text.removesuffix(link).rstrip()
    return text


def _media(item: Json) -> Media | None:
    kind = read.MEDIA_TYPES.get(as_text(item.get("type")))
    if kind is None:
        return None
    image = as_url(item.get("media_url_https"))
    return Media(
        type=kind,
        url=image if kind == "photo" else read.best_mp4(at(item, "video_info", "variants")),
        alt=as_text(item.get("ext_alt_text")),
        poster_url=None if kind == "photo" else image,
        width=as_count(at(item, "original_info", "width")),
        height=as_count(at(item, "original_info", "height")),
        duration_seconds=read.as_seconds(at(item, "video_info", "duration_millis"), 1000),
    )


def _bound(values: object, key: str) -> str | None:
    return as_text(at(values, key, "string_value"))


def _card(card: object, targets: Mapping[str, str]) -> Card | None:
    values = at(card, "binding_values")
    if _bound(values, "choice1_label"):
        return None
    url = as_url(at(card, "url"))
    images = (as_url(at(values, key, "image_value", "url")) for key in _CARD_IMAGES)
    return read.unless_empty(
        Card(
            url=url and read.expand(url, targets),
            title=_bound(values, "title"),
            description=_bound(values, "description"),
            domain=_bound(values, "domain") or _bound(values, "vanity_url"),
            image_url=next(filter(None, images), None),
        )
    )


def _poll(values: object) -> Poll | None:
    choices: list[PollChoice] = []
    while label := _bound(values, f"choice{len(choices) + 1}_label"):
        votes = as_count(_bound(values, f"choice{len(choices) + 1}_count"))
        choices.append(PollChoice(label=label, votes=votes))
    if not choices:
        return None
    counts = [choice.votes for choice in choices if choice.votes is not None]
    return Poll(
        choices=tuple(choices),
        total_votes=as_count(sum(counts)) if len(counts) == len(choices) else None,
        ends_at=read.as_time(_bound(values, "end_datetime_utc")),
        final=at(values, "counts_are_final", "boolean_value") is True,
    )
