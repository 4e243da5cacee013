"""A stand-in for the official X API, over the same posts as the keyless stand-ins."""

import html
import zlib
from datetime import UTC, datetime, timedelta

from aiohttp import web

from tests.standins.shapes import PREVIEW, URL, short
from tests.standins.x import json_reply

TOKEN_VARIABLE, TOKEN = "STANDIN_X_TOKEN", "x-CANARY-token"
PROBLEM = "https://api.twitter.com/2/problems/"


def x_api_table(monthly_usd=20, use="only"):
    return {"token_env": TOKEN_VARIABLE, "monthly_usd": monthly_usd, "use": use}


def user_id(username):
    return str(zlib.crc32(username.encode()))


def as_user(username, name=None):
    return {"id": user_id(username), "username": username, "name": name or username.title()}


def root_of(post):
    return root_of(post.reply_to) if post.reply_to else post


def as_tweet(post):
    text = URL.sub(lambda url: short(url[0]), post.text)
    urls = [{"url": short(url), "expanded_url": url} for url in URL.findall(post.text)]
    related = {"replied_to": post.reply_to, "quoted": post.quoted}
    tweet = {
        "id": post.id,
        "text": html.escape(text[:PREVIEW], quote=False),
        "entities": {"urls": urls},
        "author_id": user_id(post.username),
        "conversation_id": root_of(post).id,
        "created_at": f"{post.created_at:%Y-%m-%dT%H:%M:%S}.000Z",
        "lang": post.lang,
        "edit_history_tweet_ids": post.edit_ids or [post.id],
        "public_metrics": {
            "like_count": post.likes,
            "reply_count": post.replies,
            "retweet_count": post.retweets,
            "impression_count": post.views,
        },
        "referenced_tweets": [{"type": kind, "id": p.id} for kind, p in related.items() if p],
    }
    if len(text) > PREVIEW:
        tweet["note_tweet"] = {"text": html.escape(text, quote=False), "entities": {"urls": urls}}
    if post.reply_to:
        tweet["in_reply_to_user_id"] = user_id(post.reply_to.username)
    if post.photos:
        tweet["attachments"] = {"media_keys": post.photos}
        tweet["text"] += f" {short(post.url)}"
        urls.append({"url": short(post.url), "expanded_url": f"{post.url}/photo/1"})
    return tweet


def body_of(posts, missing=()):
    related = {p.id: p for post in posts for p in (post.reply_to, post.quoted) if p}
    live = [post for post in related.values() if post.state == "live"]
    missing = [*missing, *((p.id, p.state) for p in related.values() if p.state != "live")]
    everyone = [*posts, *live]
    includes = {
        "tweets": [as_tweet(post) for post in live],
        "users": list({p.username: as_user(p.username, p.name) for p in everyone}.values()),
        "media": [{"media_key": u, "type": "photo", "url": u} for p in everyone for u in p.photos],
    }
    errors = [
        {
            "resource_id": post_id,
            "resource_type": "tweet",
            "type": PROBLEM
            + ("resource-not-found" if state == "deleted" else "not-authorized-for-resource"),
        }
        for post_id, state in missing
    ]
    body = {"data": [as_tweet(post) for post in posts], "includes": includes} if posts else {}
    return body | ({"errors": errors} if errors else {})


class FakeXApi:
    def __init__(self, world):
        self._x = world.x
        self.archive = True  # whether the token may search further back than 7 days
        world.settings[TOKEN_VARIABLE] = TOKEN
        routes = {
            "tweets": self._lookup,
            "tweets/search/{route}": self._search,
            "tweets/{id}/quote_tweets": self._quotes,
            "users/by/username/{name}": self._user,
            "users/{id}/tweets": self._timeline,
        }
        for path, handler in routes.items():
            world.x.app.router.add_get(f"/x_api/2/{path}", self._guarded(handler))

    def _guarded(self, handler):
        async def guarded(request):
            if request.headers.get("Authorization") != f"Bearer {TOKEN}":
                return json_reply({"title": "Unauthorized", "status": 401}, 401)
            return json_reply(handler(request))

        return guarded

    def _lookup(self, request):
        posts = {post_id: self._x.find(post_id) for post_id in request.query["ids"].split(",")}
        states = {post_id: post.state if post else "deleted" for post_id, post in posts.items()}
        live = [posts[post_id] for post_id, state in states.items() if state == "live"]
        return body_of(live, [pair for pair in states.items() if pair[1] != "live"])

    def _user(self, request):
        name = request.match_info["name"].lower()
        for post in self._x.posts.values():
            if post.username.lower() == name:
                counts = {"followers_count": 12, "following_count": 0, "tweet_count": 34}
                extras = {"description": "A stand-in.", "public_metrics": counts}
                return {"data": as_user(post.username, post.name) | extras}
        return {"errors": [{"resource_type": "user", "type": PROBLEM + "resource-not-found"}]}

    def _timeline(self, request):
        return self._page(request, lambda p: user_id(p.username) == request.match_info["id"])

    def _quotes(self, request):
        return self._page(request, lambda p: p.quoted and p.quoted.id == request.match_info["id"])

    def _search(self, request):
        now, recent = datetime.now(UTC), request.match_info["route"] == "recent"
        if not recent and not self.archive:
            raise web.HTTPForbidden
        earliest = now - timedelta(days=7 if recent else 30)
        start = datetime.fromisoformat(request.query.get("start_time", earliest.isoformat()))
        end = request.query.get("end_time")
        end = datetime.fromisoformat(end) if end else None
        if (recent and start < earliest) or (end and end > now - timedelta(seconds=10)):
            raise web.HTTPBadRequest

        def matches(post):
            facts = {
                "from": post.username.lower(),
                "conversation_id": post.reply_to and root_of(post).id,
                "in_reply_to_tweet_id": post.reply_to and post.reply_to.id,
            }
            terms = [word.lower().partition(":") for word in request.query["query"].split()]
            return start <= post.created_at < (end or now + timedelta(days=1)) and all(
                facts.get(name, value) == value if colon else name.strip('"') in post.text.lower()
                for name, colon, value in terms
            )

        return self._page(request, matches)

    def _page(self, request, wanted):
        size = int(request.query["max_results"])
        if not 10 <= size <= 100:
            raise web.HTTPBadRequest
        start = int(request.query.get("next_token") or request.query.get("pagination_token") or 0)
        posts = [post for post in self._x.posts.values() if post.state == "live" and wanted(post)]
        rows = sorted(posts, key=lambda post: -int(post.id))[start : start + size]
        more = {"next_token": str(start + size)} if start + size < len(posts) else {}
        return body_of(rows) | {"meta": {"result_count": len(rows), **more}}
