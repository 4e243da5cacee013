"""A stand-in for FxTwitter's lists and profiles, x.com's profile pages and X's image host."""

import html
import re
import struct
import zlib
from datetime import UTC, datetime

from aiohttp import web

from tests.standins.shapes import as_fxtwitter
from tests.standins.x import json_reply

PAGE = 20  # whatever `count` asks for, as on the real one
NO_LIST = {"code": 404, "results": [], "cursor": {"top": None, "bottom": None}}
OPERATOR = re.compile(r"(-?)([a-z_]+):([^\s)]+)")


def newest_first(posts):
    return sorted(posts, key=lambda post: int(post.id), reverse=True)


def root_of(post):
    while post.reply_to:
        post = post.reply_to
    return post


def with_words(posts, query):
    """The posts whose author or opening has the query's words. Like a real search, it is loose."""
    for choice in re.findall(r"-?\([^)]*\)|-?\"[^\"]*\"|\S+", query):
        if not choice.startswith("-"):
            options = "|".join(re.escape(word.strip('()" ')) for word in choice.split(" OR "))
            holds = re.compile(options.lower()).search
            posts = [post for post in posts if holds(f"{post.username} {post.text[:120]}".lower())]
    return list(posts)


def png(width, height):
    """A real picture: a bar chart."""

    def chunk(kind, data):
        body = kind + data
        return struct.pack(">I", len(data)) + body + struct.pack(">I", zlib.crc32(body))

    def row(y):
        bars = (b"\x1d\x6f\xb8" if y > height * (5 - n) // 6 else b"\xff" * 3 for n in range(5))
        return b"\0" + b"".join(bar * (width // 5) for bar in bars) + b"\xff" * 3 * (width % 5)

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0))
    pixels = chunk(b"IDAT", zlib.compress(b"".join(map(row, range(height)))))
    return b"\x89PNG\r\n\x1a\n" + header + pixels + chunk(b"IEND", b"")


class FakeLists:
    """Adds its routes to a FakeX, and serves that one's posts."""

    def __init__(self, x):
        self.x = x
        self.accounts = {}  # by lower-case handle
        self.pinned = None  # a post that opens every first page of a search or timeline
        self.trailing = []  # posts that end every first page, out of order
        self.empty = set()  # routes that answer 200 with no rows: timeline, replies, quotes
        self.quote_count = 0  # that the post asked for in a thread claims
        self.dark = set()  # routes that give the bare 404: search, later_pages, timeline, thread
        self.longest_thread = 10_000  # follow-ups in one answer
        self.pictures = {}  # bytes, by path or by the name of a size
        self.asked = []  # each search's text
        self.before_search = lambda: None
        self.account("X")
        routes = {
            "/fxtwitter/2/search": self._search,
            "/fxtwitter/2/profile/{handle}": self._profile,
            "/fxtwitter/2/profile/{handle}/statuses": self._timeline,
            "/fxtwitter/2/thread/{id}": self._thread,
            "/fxtwitter/2/conversation/{id}": self._conversation,
            "/fxtwitter/2/status/{id}/quotes": self._quotes,
            "/x/{handle}": self._profile_page,
            "/media/{path:.+}": self._picture,
        }
        x.app.add_routes(web.get(path, handler) for path, handler in routes.items())

    def account(self, handle, **fields):
        """Adds an account. `fields` are those of FxTwitter's user object."""
        self.accounts[handle.lower()] = {
            "id": str(zlib.crc32(handle.encode())),
            "screen_name": handle,
            "name": handle.title(),
            "description": "",
            "followers": 1200,
            "following": 0,
            "statuses": 345,
            "joined": "Thu Apr 23 21:53:30 +0000 2015",
            "avatar_url": f"https://pbs.twimg.com/profile_images/1/{handle}.jpg",
            "banner_url": "",
            "protected": False,
        } | fields

    def _visible(self):
        return [post for post in self.x.posts.values() if post.state == "live"]

    def _list(self, request, posts, pinned=None):
        """A cursor names the last row given, so new posts do not shift the pages."""
        ids, cursor = [post.id for post in posts], request.query.get("cursor")
        if cursor and "later_pages" in self.dark:
            return json_reply(NO_LIST, 404)
        start = 0 if not cursor else ids.index(cursor) + 1 if cursor in ids else len(ids)
        page = posts[start : start + PAGE]
        rows = [pinned, *page] if pinned and not cursor else page
        rows = rows if cursor else rows + self.trailing
        bottom = page[-1].id if page else "end"  # set even on an empty page
        results = [as_fxtwitter(post) for post in rows]
        return json_reply({"code": 200, "results": results, "cursor": {"bottom": bottom}})

    async def _search(self, request):
        """It applies authors, days and conversations, and ignores every other operator."""
        query = request.query["q"]
        self.asked.append(query)
        self.before_search()
        if "refused" in query:
            return json_reply({"code": 400, "message": "This query is not allowed."}, 400)
        if "search" in self.dark:
            return json_reply(NO_LIST, 404)
        words = OPERATOR.sub("", query)
        posts = with_words(self._visible(), words)
        for negated, name, value in OPERATOR.findall(re.sub(r"\([^)]*\)", "", query)):
            posts = [post for post in posts if negated or _meets(post, name, value)]
        posts = newest_first(posts)
        if request.query["feed"] == "top":
            posts.sort(key=lambda post: -post.likes)
        return self._list(request, posts, self.pinned)

    async def _timeline(self, request):
        handle = request.match_info["handle"].lower()
        posts = [p for p in self._visible() if (p.reposted_by or p.username).lower() == handle]
        if "timeline" in self.dark or not (posts or handle in self.accounts):
            return json_reply(NO_LIST, 404)
        # In the order added, since a repost keeps the ID of the original.
        return self._list(request, [] if "timeline" in self.empty else posts[::-1], self.pinned)

    async def _quotes(self, request):
        post_id = request.match_info["id"]
        quotes = (post for post in self._visible() if post.quoted and post.quoted.id == post_id)
        return self._list(request, [] if "quotes" in self.empty else newest_first(quotes))

    async def _thread(self, request):
        def with_follow_ups(post, chain):
            own = (p for p in self._visible() if p.reply_to and p.username == post.username)
            following = {reply.reply_to.id: reply for reply in newest_first(own)}
            for _ in range(self.longest_thread):
                if (post := following.get(post.id)) is None:
                    break
                chain.append(post)
            return {"thread": [as_fxtwitter(post) for post in chain]}

        return self._around(request, with_follow_ups)

    async def _conversation(self, request):
        def with_replies(post, chain):
            replies = [reply for reply in self._visible() if reply.reply_to is post]
            replies = [] if "replies" in self.empty else replies
            replies.sort(key=lambda reply: -reply.likes)
            return {
                "thread": [as_fxtwitter(post) for post in chain],
                "replies": [as_fxtwitter(reply) for reply in replies[:PAGE]],
                "cursor": {"bottom": "never-works"} if len(replies) > PAGE else None,
            }

        return self._around(request, with_replies)

    def _around(self, request, more):
        post = self.x.find(request.match_info["id"])
        if post is None or "thread" in self.dark:
            return json_reply({"code": 404, "status": None, "thread": None}, 404)
        if post.state != "live":
            return json_reply({"code": 404, "status": as_fxtwitter(post)}, 404)
        chain = [post]
        while chain[-1].reply_to:
            chain.append(chain[-1].reply_to)
        status = as_fxtwitter(post) | {"quotes": self.quote_count}
        return json_reply({"code": 200, "status": status, **more(post, chain[::-1])})

    async def _profile(self, request):
        user = self.accounts.get(request.match_info["handle"].lower())
        if user is None:
            return json_reply({"code": 404, "message": "User not found"}, 404)
        if user.get("suspended"):
            return json_reply({"code": 404, "reason": "suspended"}, 404)
        return json_reply({"code": 200, "message": "OK", "user": user})

    async def _profile_page(self, request):
        user = self.accounts.get(request.match_info["handle"].lower())
        return web.Response(text=profile_page(user), content_type="text/html")

    async def _picture(self, request):
        path, size = f"/{request.match_info['path']}", request.query["name"]
        picture = self.pictures.get(path) or self.pictures.get(size) or png(300, 180)
        return web.Response(body=picture, content_type="image/png")


def profile_page(user):
    """For an unknown account it is the app's empty shell, which settles nothing."""
    tags = user and {
        "og:title": f"{user['name']} (@{user['screen_name']}) on X",
        "og:description": user["description"] or "The latest posts from this account",
        "og:image": user["avatar_url"],
    }
    head = (f'<meta content="{html.escape(v)}" property="{k}"/>' for k, v in (tags or {}).items())
    return f"<!doctype html><html><head>{''.join(head)}</head><body></body></html>"


def _meets(post, operator, value):
    match operator:
        case "from":
            return post.username.lower() == value.lower()
        case "conversation_id":
            return root_of(post).id == value
        case "since" | "until":  # as on X, `until` leaves its own day out
            midnight = datetime.fromisoformat(value).replace(tzinfo=UTC)
            return (post.created_at >= midnight) == (operator == "since")
    return True
