import pytest

from tests.sources.post_replies import ID, OTHER, from_fxtwitter, reply
from tests.standins.shapes import FakePost, as_fxtwitter
from xgate.model.faults import NotFound, SourceChanged, SourceUnsure
from xgate.model.post import ReplyTo
from xgate.sources import fxtwitter


def tombstone(reason, post_id=ID):
    return {"code": 404, "status": {"type": "tombstone", "reason": reason, "id": post_id}}


@pytest.mark.parametrize(
    ("body", "error", "words"),
    [
        (tombstone("deleted"), NotFound, "deleted"),
        (tombstone("suspended"), NotFound, "suspended"),
        (tombstone("private"), NotFound, "protected"),
        ({"code": 401, "status": None}, NotFound, "protected"),
        (tombstone("unavailable"), SourceUnsure, "cannot show"),
        (tombstone("blocked"), SourceUnsure, "cannot show"),
        (tombstone("deleted", OTHER), SourceChanged, "different post"),
        ({"code": 404, "status": None}, SourceUnsure, "cannot reach X"),
        ({"code": 400, "message": "Bad"}, SourceUnsure, "would not take"),
    ],
)
@pytest.mark.parametrize("in_http_status", [True, False])
def test_only_a_reason_is_evidence_of_absence(body, error, words, in_http_status):
    with pytest.raises(error, match=words):
        fxtwitter.parse_post(reply(body, body["code"] if in_http_status else 200), ID)


def test_a_long_post_is_whole():
    fake = FakePost(ID, "word " * 1000)
    post = from_fxtwitter(fake)
    assert (post.text, post.truncated) == (fake.text, False)


def test_the_older_shape_reads_the_same():
    tweet = as_fxtwitter(FakePost(ID)) | {"replying_to": "bob", "replying_to_status": "20"}
    tweet["retweets"] = tweet.pop("reposts")
    post = fxtwitter.parse_post(reply({"code": 200, "tweet": tweet}), ID)
    assert (post.metrics.retweets, post.reply_to) == (2, ReplyTo(id="20", username="bob"))


def test_an_empty_text_over_a_lone_link_is_marked_as_missing():
    post = from_fxtwitter(text="", raw_text={"text": "https://t.co/AbC123"})
    assert (post.text, post.truncated) == ("https://t.co/AbC123", True)


def test_a_link_that_it_dropped_is_put_back():
    post = from_fxtwitter(text="a & b", raw_text={"text": "a &amp; https://t.co/AbC123 b"})
    assert (post.text, post.truncated) == ("a & https://t.co/AbC123 b", False)


def test_a_repost_gives_the_original_and_says_so():
    post = from_fxtwitter(FakePost(OTHER, reposted_by="bob"))
    assert (post.id, post.reposted_by) == (OTHER, "bob")
    assert post.notes == (f"Post {ID} is a repost. This is the original, {OTHER}.",)
