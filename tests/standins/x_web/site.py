"""The pages and the GraphQL service, under /x of the stand-in for the keyless sources.

So `world.x.delay["x"]` and the like apply here too, and `world.x.add` makes the posts.
"""

import asyncio
import json
from collections import defaultdict
from pathlib import Path

from aiohttp import web

from tests.standins.x import FakePost, json_reply
from tests.standins.x_web import replies

PAGE_SIZE = 20
SCRIPT = Path(__file__).with_name("page.js").read_text(encoding="utf-8")
# What each write does to the viewer's marks on a post, and X's proof of it.
MARKING = {
    "FavoriteTweet": ("favorited", True, {"favorite_tweet": "Done"}),
    "UnfavoriteTweet": ("favorited", False, {"unfavorite_tweet": "Done"}),
    "CreateBookmark": ("bookmarked", True, {"tweet_bookmark_put": "Done"}),
    "DeleteBookmark": ("bookmarked", False, {"tweet_bookmark_delete": "Done"}),
    "CreateRetweet": (
        "retweeted",
        True,
        {"create_retweet": {"retweet_results": {"result": {"rest_id": "7"}}}},
    ),
    "DeleteRetweet": (
        "retweeted",
        False,
        {"unretweet": {"source_tweet_results": {"result": {"rest_id": "7"}}}},
    ),
}


async def cut_off(request):
    """An answer that breaks off after its headers."""
    response = web.StreamResponse(headers={"Content-Length": "100"})
    await response.prepare(request)
    request.transport.close()
    return response


async def hang_up(request):
    """No answer at all. On a connection that it has used before, Chrome then tries again."""
    request.transport.close()
    return web.Response()


async def never(_):
    await asyncio.Event().wait()


class FakeSite:
    def __init__(self, x):
        self._x = x
        # Posts or ready entries, by: home, following, mentions, notifications, bookmarks,
        # "list ID", "search Latest QUERY", "search Top QUERY" and "user HANDLE".
        self.feeds = defaultdict(list)
        self.marks = set()  # (favorited, retweeted or bookmarked; post ID)
        self.session = "signed_in"  # or signed_out, guest, locked, challenged or needs_cookie
        self.quirks = set()  # see page.js
        self.answers = {}  # by operation: JSON or a handler, in place of the usual answer
        self.pages = []  # the paths that were loaded
        self.calls = []  # (operation, variables) of every GraphQL request that arrived
        x.app.router.add_route("*", "/x/i/api/graphql/{id}/{operation}", self._graphql)
        x.app.router.add_get("/x/{path:.*}", self._page)

    @property
    def writes(self):
        return [call for call in self.calls if call[0] in (*MARKING, "CreateTweet")]

    def fill(self, feed, count, **fields):
        """Adds that many posts to a feed, and returns their IDs."""
        posts = [self._x.add(f"Post {number} of {feed}", **fields) for number in range(count)]
        self.feeds[feed] += posts
        return [post.id for post in posts]

    async def _page(self, request):
        path = request.path.removeprefix("/x")
        self.pages.append(request.path_qs.removeprefix("/x"))
        if path == "/i/flow/login":
            response = _html("<h1>Sign in to X</h1>")
            response.set_cookie("auth_token", "secret", max_age=3600)  # the owner is quick
            return response
        if path in ("/i/jf/onboarding/web", "/account/access"):
            return _html("<h1>Prove who you are</h1>")
        no_cookie = self.session == "needs_cookie" and "auth_token" not in request.cookies
        if self.session == "signed_out" or no_cookie:
            raise web.HTTPFound("/x/i/jf/onboarding/web?mode=login")
        if self.session == "locked":
            raise web.HTTPFound("/x/account/access")
        if self.session == "guest":
            return _html('<a data-testid="loginButton">Log in</a>')
        if self.session == "challenged":
            return _html('<title>Just a moment...</title><form id="challenge-form"></form>')
        if path == "/i/bookmarks":
            raise web.HTTPFound("/x/i/history")
        quirks = json.dumps(sorted(self.quirks))
        return _html(f"<body><script>const quirks = new Set({quirks});\n{SCRIPT}</script>")

    async def _graphql(self, request):
        operation = request.match_info["operation"]
        if request.method == "POST":
            variables = (await request.json())["variables"]
        else:
            variables = json.loads(request.query["variables"])
        self.calls.append((operation, variables))
        answer = self.answers.get(operation)
        if callable(answer):
            return await answer(request)
        return json_reply(self.usual_answer(operation, variables) if answer is None else answer)

    def usual_answer(self, operation, variables):
        if operation in MARKING:
            state, wanted, proof = MARKING[operation]
            mark = state, variables.get("tweet_id") or variables["source_tweet_id"]
            (self.marks.add if wanted else self.marks.discard)(mark)
            return {"data": proof}
        if operation == "CreateTweet":
            parent = self._x.posts.get(variables.get("reply", {}).get("in_reply_to_tweet_id"))
            made = self._x.add(variables["tweet_text"], username="owner", reply_to=parent)
            return {"data": {"create_tweet": {"tweet_results": {"result": replies.tweet(made)}}}}
        if operation == "UserByScreenName":
            handle = variables["screen_name"].lower()
            known = f"user {handle}" in self.feeds
            return {"data": {"user": {"result": replies.user(handle)}} if known else {}}
        if operation == "TweetDetail":
            return self._conversation(variables["focalTweetId"])
        return self._feed_page(self._feed_of(operation, variables), int(variables.get("cursor", 0)))

    def _feed_of(self, operation, variables):
        match operation:
            case "NotificationsTimeline":
                return "notifications" if variables["timeline_type"] == "All" else "mentions"
            case "ListLatestTweetsTimeline":
                return f"list {variables['listId']}"
            case "SearchTimeline":
                return f"search {variables['product']} {variables['rawQuery']}"
            case "UserOriginalsTimeline" | "UserTweets":
                users = (name for name in self.feeds if name.startswith("user "))
                return next(
                    n for n in users if replies.user(n[5:])["rest_id"] == variables["userId"]
                )
        return {"HomeTimeline": "home", "HomeLatestTimeline": "following"}.get(
            operation, "bookmarks"
        )

    def _feed_page(self, feed, start):
        """Each page repeats a row of the one before, and the last holds cursors only."""
        rows = self.feeds[feed][start : start + PAGE_SIZE]
        if rows:
            rows = self.feeds[feed][max(0, start - 1) : start] + rows
        entries = [self._entry(row) if isinstance(row, FakePost) else row for row in rows]
        if entries:
            entries[1:1] = [replies.advert(FakePost("666", "Buy this")), replies.who_to_follow()]
        cursors = [replies.cursor("Top", 0), replies.cursor("Bottom", start + PAGE_SIZE)]
        return replies.timeline(entries + cursors)

    def _conversation(self, post_id):
        focal = self._x.posts.get(post_id)
        if focal is None:
            return replies.failure(144)
        chain = [focal]
        while chain[0].reply_to:
            chain.insert(0, chain[0].reply_to)
        answers = [post for post in self._x.posts.values() if post.reply_to is focal]
        related = [self._entry(FakePost("777", "You might like this"))]
        return replies.timeline(
            [
                *map(self._entry, chain),
                *(replies.module(f"conversationthread-{p.id}", [self._entry(p)]) for p in answers),
                replies.module("tweetdetailrelatedtweets-1", related),
            ],
            {"type": "TimelineTerminateTimeline", "direction": "Top"},
        )

    def _entry(self, post):
        return replies.post_entry(post, self.marks)


def _html(text):
    head = '<!doctype html><meta charset="utf-8"><link rel="icon" href="data:,">'
    return web.Response(text=head + text, content_type="text/html")
