"""Every source of the research tools on one World, and a story for the demo to serve."""

import itertools
import json

from tests.standins.fxtwitter import FakeLists
from tests.standins.web_indexes import FakeIndexes
from xgate.model.watch import id_at

MINUTE, HOUR, DAY = 60, 3600, 86400
CHART = "https://pbs.twimg.com/media/chart.png"


class Scene:
    """Make it before the world's first replica or command."""

    def __init__(self, world):
        self.x = world.x
        self.lists = FakeLists(world.x)
        self.indexes = FakeIndexes(world.x)
        self._now = world.now
        self._serial = itertools.count()

    def post(self, text="comet news", ago=0, **fields):
        """Adds a post that was made `ago` seconds before the world's now."""
        return self.x.add(text, id=id_at(self._now() - ago) + next(self._serial), **fields)

    def posts(self, count, text="comet news", ago=0, **fields):
        """Adds posts a millisecond apart, oldest first."""
        return [self.post(f"{text} {n}", ago + (count - n) / 1000, **fields) for n in range(count)]

    def thread(self, length, text="part", ago=HOUR, **fields):
        posts = self.posts(length, text, ago, **fields)
        for parent, reply in itertools.pairwise(posts):
            reply.reply_to = parent
        return posts


INCIDENT = [
    "Our report on yesterday's Examplebase outage. Writes failed for 47 minutes. A thread:",
    "At 09:12 UTC a certificate on the replication link expired. Renewal had failed silently.",
    "Failover made the outage worse: every client reconnected at once. Errors per minute:",
    "No data was lost. We now alert on renewal, and clients back off. https://example.org/report",
]
REPLIES = {
    "example_dba": "Were reads affected too? We saw stale rows until about 10:30.",
    "example_sre": "Thanks for publishing this. The reconnect storm matches our graphs.",
    "example_shop": "Our checkout was down for the whole outage. Will there be credits?",
}
CHATTER = [
    "Is Examplebase down for anyone else? Timeouts in region {n}.",
    "Examplebase outage: our queue has {n}00 jobs waiting.",
    "Back up after the Examplebase outage. It took {n} restarts.",
]


def add_story(scene):
    """A made-up company's outage, as X might tell it. Gives the company's thread."""
    lists, company = scene.lists, {"username": "examplebase", "name": "Examplebase"}
    lists.account("examplebase", description="A made-up database company.", followers=48200)
    for handle in (*REPLIES, "example_news", "alice", "bob"):
        lists.account(handle, description="A made-up account.")

    scene.post("Examplebase 4.0 is out, with faster failover.", 40 * DAY, likes=310, **company)
    for n, text in zip(range(2, 26), itertools.cycle(CHATTER), strict=False):
        handle = list(REPLIES)[n % len(REPLIES)]
        scene.post(text.format(n=n), DAY - n * MINUTE, username=handle, name=handle, likes=n)

    thread = []
    for n, text in enumerate(INCIDENT):
        parent = thread[-1] if thread else None
        ago, likes = 3 * HOUR - n * MINUTE, 900 // (n + 1)
        thread.append(scene.post(text, ago, reply_to=parent, likes=likes, **company))
    thread[2].photos = [CHART]
    for handle, text in REPLIES.items():
        scene.post(text, 2 * HOUR, username=handle, name=handle, reply_to=thread[0])
    news = "An expired certificate caused the Examplebase outage, the company says."
    scene.post(news, HOUR, username="example_news", name="Example News", quoted=thread[0])
    # What `xgate doctor` and `status` ask for.
    scene.post("No news is good news.", 2 * DAY)
    scene.x.add("A post for health checks.", id=1925502601757372656)
    scene.x.links["0MIHpvkPIQ"] = "https://example.org/"
    return thread


def add_demo(world):
    """Gives calls to try, which make up one piece of research."""
    scene = Scene(world)
    thread, last_post = add_story(scene), world.now()

    def keep_talking():
        """So that a watch has something new to deliver."""
        nonlocal last_post
        if world.now() - last_post > 20:
            last_post = world.now()
            text = f"Still reading up on the Examplebase outage ({len(world.x.posts)})."
            scene.post(text, username="example_dba", name="example_dba")

    scene.lists.before_search = keep_talking
    tries = {
        "search_tweets": {"query": "examplebase outage", "limit": 5},
        "get_thread": {"tweet": thread[0].url, "replies": 5, "quotes": 5},
        "get_media": {"tweet": thread[2].url},
        "get_user": {"username": "examplebase"},
        "get_user_tweets": {"username": "examplebase", "freshness": "week"},
        "watch_tweets": {"name": "outage", "query": "examplebase outage", "limit": 3},
        "status": {"live": True},
    }
    if not world.settings["redis_url"]:
        del tries["watch_tweets"]
    return [(tool, json.dumps(arguments)) for tool, arguments in tries.items()]
