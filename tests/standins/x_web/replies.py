"""The JSON that X's GraphQL service would give for made-up posts."""

import zlib

from tests.standins.shapes import URL, as_syndication, short


def user(username, name=None, old=False):
    """`old` gives the shape that X sent before 2025."""
    names = {"screen_name": username, "name": name or username.title()}
    user_id = str(zlib.crc32(username.lower().encode()))
    return {"__typename": "User", "rest_id": user_id, "legacy" if old else "core": names}


def tweet(post, marks=(), old=False):
    """A `tweet_results.result`. `marks` holds (state, post ID) for what the viewer has done."""
    embedded = as_syndication(post)
    if post.state != "live":
        return embedded
    legacy = {
        "id_str": post.id,
        "full_text": embedded["text"],
        "entities": embedded["entities"],
        "extended_entities": {"media": embedded.get("mediaDetails", [])},
        "created_at": f"{post.created_at:%a %b %d %H:%M:%S} +0000 {post.created_at.year}",
        "lang": post.lang,
        "favorite_count": post.likes,
        "reply_count": post.replies,
        "retweet_count": post.retweets,
        **{key: value for key, value in embedded.items() if key.startswith("in_reply_to")},
        **{state: (state, post.id) in marks for state in ("favorited", "retweeted", "bookmarked")},
    }
    result = {
        "__typename": "Tweet",
        "rest_id": post.id,
        "core": {"user_results": {"result": user(post.username, post.name, old)}},
        "views": {"count": str(post.views)},
        "legacy": legacy,
    }
    if "note_tweet" in embedded:
        urls = [{"url": short(url), "expanded_url": url} for url in URL.findall(post.text)]
        note = {"text": URL.sub(lambda url: short(url[0]), post.text), "entity_set": {"urls": urls}}
        result["note_tweet"] = {"note_tweet_results": {"result": note}}
    if post.quoted:
        legacy |= {"is_quote_status": True, "quoted_status_id_str": post.quoted.id}
        result["quoted_status_result"] = {"result": tweet(post.quoted, marks, old)}
    if post.reposted_by:
        return {
            "__typename": "Tweet",
            "rest_id": str(int(post.id) + 10**15),
            "core": {"user_results": {"result": user(post.reposted_by, old=old)}},
            "legacy": {
                "full_text": f"RT @{post.username}: {post.text[:20]}…",
                "favorite_count": 0,
                "retweeted_status_result": {"result": result},
            },
        }
    return result


def item(entry_id, content, **more):
    holder = {"entryType": "TimelineTimelineItem", "itemContent": content, **more}
    return {"entryId": entry_id, "content": holder}


def post_entry(post, marks=(), old=False, **more):
    content = {"itemType": "TimelineTweet", "tweet_results": {"result": tweet(post, marks, old)}}
    return item(f"tweet-{post.id}", content | more)


def advert(post):
    return post_entry(post, promotedMetadata={"disclosureType": "NoDisclosure"})


def module(entry_id, entries):
    items = [{"entryId": f"{entry_id}-{e['entryId']}", "item": e["content"]} for e in entries]
    return {"entryId": entry_id, "content": {"entryType": "TimelineTimelineModule", "items": items}}


def who_to_follow():
    content = {"itemType": "TimelineUser", "user_results": {"result": user("famous")}}
    return module("who-to-follow-1", [item("user-1", content)])


def cursor(kind, value):
    content = {"entryType": "TimelineTimelineCursor", "cursorType": kind, "value": str(value)}
    return {"entryId": f"cursor-{kind.lower()}-{value}", "content": content}


def notification(icon, text, actors=(), posts=(), at="2026-05-05T01:18:21.657Z"):
    content = {
        "itemType": "TimelineNotification",
        "notification_icon": icon,
        "rich_message": {"text": text},
        "timestamp_ms": at,
        "template": {
            "from_users": [{"user_results": {"result": user(name)}} for name in actors],
            "target_objects": [{"tweet_results": {"result": tweet(post)}} for post in posts],
        },
    }
    return item(f"notification-{zlib.crc32(text.encode())}", content)


def timeline(entries, *more_instructions):
    added = {"type": "TimelineAddEntries", "entries": entries}
    instructions = [{"type": "TimelineClearCache"}, *more_instructions, added]
    return {"data": {"viewer": {"timeline": {"instructions": instructions}}}}


def failure(code, kind="Permissions"):
    """X sends these with HTTP 200."""
    error = {"message": "X's own words", "code": code, "kind": kind, "extensions": {"code": code}}
    return {"errors": [error], "data": {}}
