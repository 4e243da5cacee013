"""A post or a user in X's GraphQL replies.

A post's `legacy` part is nearly what the embed service sends, so it is reshaped for that parser.
"""

from msgspec.structs import replace

from xgate.model.faults import SourceChanged, SourceUnsure
from xgate.model.post import Author, Metrics, Post
from xgate.model.reference import post_url
from xgate.sources import reading as read
from xgate.sources.reading import Json, as_count, as_id, as_objects, as_text, at
from xgate.sources.syndication import post_from_legacy, tombstone_reason
from xgate.sources.xweb.graphql import NAME

_WITHHELD = ("TweetTombstone", "TweetUnavailable", "TweetPreviewDisplay")
_REASONS = {"Suspended": "suspended", "Protected": "protected"}


def parse_post(result: object) -> Post | None:
    """The post in a `tweet_results.result`, or None if X withholds it. A repost gives the original.

    Raises SourceChanged for a shape that we do not know.
    """
    tweet = _unwrapped(result)
    if tweet is None:
        return None
    repost = at(tweet, "legacy", "retweeted_status_result")
    if repost is None:
        return _post(tweet)
    # A repost's own text is "RT @name: " and a cut copy.
    original = _unwrapped(at(repost, "result"))
    if original is None:
        return None
    reposter = parse_author(at(tweet, "core", "user_results", "result"))
    return replace(_post(original), reposted_by=reposter.username if reposter else None)


def why_withheld(result: object) -> str:
    """A `Post.unavailable` reason for a result that holds no post."""
    named = _REASONS.get(as_text(at(result, "reason")) or "")
    return named or tombstone_reason(result if isinstance(result, dict) else {})


def parse_author(user: object) -> Author | None:
    """X has moved a user's fields twice, so each is sought in its new place and then its old."""
    username = as_text(at(user, "core", "screen_name") or at(user, "legacy", "screen_name"))
    if username is None:
        return None
    return Author(
        id=as_id(at(user, "rest_id")),
        username=username,
        name=as_text(at(user, "core", "name") or at(user, "legacy", "name")),
        verified=at(user, "is_blue_verified") is True
        or any(
            at(user, part, "verified") is True or as_text(at(user, part, "verified_type"))
            for part in ("verification", "legacy")
        ),
    )


def _unwrapped(result: object) -> Json | None:
    if at(result, "__typename") == "TweetWithVisibilityResults":
        result = at(result, "tweet")
    if not result or at(result, "__typename") in _WITHHELD:
        return None
    if not isinstance(result, dict):
        raise SourceChanged("a post in X's reply is not an object")
    return result


def _post(tweet: Json, quoted: bool = False) -> Post:
    legacy = tweet.get("legacy")
    author = parse_author(at(tweet, "core", "user_results", "result"))
    if not isinstance(legacy, dict) or author is None:
        raise SourceChanged("a post in X's reply lacks its text or author")
    try:
        post = post_from_legacy(_as_embedded(tweet, legacy, author))
    except SourceUnsure as unsure:
        raise SourceChanged(str(unsure)) from None
    quote = _quote(tweet, legacy, nested=quoted)
    lost_quote = quote is None and legacy.get("is_quote_status") is True
    return replace(
        post,
        author=author,
        metrics=read.unless_empty(
            Metrics(
                likes=as_count(legacy.get("favorite_count")),
                replies=as_count(legacy.get("reply_count")),
                retweets=as_count(legacy.get("retweet_count")),
                quotes=as_count(legacy.get("quote_count")),
                views=as_count(at(tweet, "views", "count")),
                bookmarks=as_count(legacy.get("bookmark_count")),
            )
        ),
        community_note=as_text(at(tweet, "birdwatch_pivot", "subtitle", "text")),
        quoted_tweet=quote,
        source=NAME,
        notes=(*post.notes, read.LOST_QUOTE) if lost_quote else post.notes,
    )


def _as_embedded(tweet: Json, legacy: Json, author: Author) -> Json:
    note = at(tweet, "note_tweet", "note_tweet_results", "result")
    long_text = as_text(at(note, "text"))
    urls = as_objects(at(legacy, "entities", "urls")) + as_objects(at(note, "entity_set", "urls"))
    media = at(legacy, "entities", "media")
    edits, card = tweet.get("edit_control"), at(tweet, "card", "legacy")
    article = at(tweet, "article", "article_results", "result")
    if isinstance(article, dict):
        article = article | {"content": article.get("content_state")}
    return {
        "id_str": tweet.get("rest_id") or legacy.get("id_str"),
        # A long text comes unescaped, and the parser unescapes once.
        "text": long_text.replace("&", "&amp;") if long_text else legacy.get("full_text"),
        "note_tweet": bool(tweet.get("note_tweet")) and long_text is None,
        "user": {"screen_name": author.username},
        "created_at": legacy.get("created_at"),
        "lang": legacy.get("lang"),
        "entities": {"urls": urls, "media": media},
        "mediaDetails": at(legacy, "extended_entities", "media") or media,
        "in_reply_to_status_id_str": legacy.get("in_reply_to_status_id_str"),
        "in_reply_to_screen_name": legacy.get("in_reply_to_screen_name"),
        "card": {
            "url": at(card, "url"),
            "binding_values": {
                as_text(pair.get("key")): pair.get("value")
                for pair in as_objects(at(card, "binding_values"))
            },
        },
        "edit_control": {
            "initial_tweet_id": at(edits, "initial_tweet_id"),
            "edit_tweet_ids": at(at(edits, "edit_control_initial") or edits, "edit_tweet_ids"),
        },
        "article": article or bool(tweet.get("article")),
    }


def _quote(tweet: Json, legacy: Json, nested: bool) -> Post | None:
    result = at(tweet, "quoted_status_result", "result")
    quoted_id = as_id(legacy.get("quoted_status_id_str"))
    if nested:
        return Post(id=quoted_id, url=post_url(quoted_id, None)) if quoted_id else None
    try:
        if inner := _unwrapped(result):
            return _post(inner, quoted=True)
    except SourceChanged:
        pass  # the quoting post is still good
    return Post(id=quoted_id, unavailable=why_withheld(result)) if quoted_id else None
