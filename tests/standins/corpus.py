"""Made-up posts of mixed sizes. The same ID always gives the same post."""

import random

from tests.standins.x import FakePost

WORDS = ["the", "launch", "notes", "today", "it's", "&", "café", "数据", "🙂", '"quoted"', "new\n"]


def prose(chance, characters):
    return " ".join(chance.choices(WORDS, k=characters // 5 + 1)).strip() + "."


def mixed_post(post_id):
    """Mostly short, as on X: 8% are long posts, 2% Articles, and some have photos or a quote."""
    chance = random.Random(post_id)
    post = FakePost(post_id, prose(chance, chance.randint(20, 190)), likes=chance.randrange(9999))
    kind = chance.random()
    if kind < 0.02:
        post.article = {"title": prose(chance, 40), "body": prose(chance, 8000)}
    elif kind < 0.10:
        post.text = prose(chance, chance.randint(400, 3000))
    elif kind < 0.30:
        post.photos = [f"https://pbs.twimg.com/media/{post_id}-{n}.jpg" for n in range(2)]
    elif kind < 0.45:
        post.quoted = FakePost(str(int(post_id) - 10**12), prose(chance, 150), username="bob")
    return post
