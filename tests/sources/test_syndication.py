import pytest

from tests.sources.post_replies import ID, OTHER, from_syndication, reply
from tests.standins.shapes import FakePost, as_syndication
from xgate.model.faults import NotFound, SourceUnsure
from xgate.sources import syndication
from xgate.upstream.exchange import Reply


@pytest.mark.parametrize(
    ("post_id", "token"),
    [
        ("20", "6dq1a2xwd93"),
        ("29700859247", "4cpz7ioa439"),
        ("1628832338187636740", "3y54libozsy"),
        ("1925502601757372656", "4o157p3ochm"),
        ("2113328686342853058", "54f7ud7eib8"),
        ("2121462697787342932", "554rszrn2p"),
    ],
)
def test_the_token_is_the_one_that_javascript_computes(post_id, token):
    assert syndication.post_request(post_id).params["token"] == token


@pytest.mark.parametrize("state", ["deleted", "protected", "suspended"])
def test_a_tombstone_that_gives_its_reason_is_evidence(state):
    with pytest.raises(NotFound, match=state):
        from_syndication(FakePost(ID, state=state))


@pytest.mark.parametrize(
    "body",
    [
        {},
        {"__typename": "TweetTombstone", "tombstone": {}},
        {"__typename": "TweetTombstone", "tombstone": {"text": {"text": "Age-restricted."}}},
        {"__typename": "Tweet", "id_str": ID, "text": "No author"},
    ],
)
def test_other_refusals_settle_nothing(body):
    with pytest.raises(SourceUnsure):
        syndication.parse_post(reply(body), ID)


def test_a_404_is_told_apart():
    with pytest.raises(syndication.UnknownId):
        syndication.parse_post(Reply(404, b"<html></html>"), ID)


def test_the_opening_of_a_long_post_is_marked():
    fake = FakePost(ID, "word " * 100)
    post = from_syndication(fake)
    assert post.truncated and len(post.text) == 279 and fake.text.startswith(post.text)


@pytest.mark.parametrize(
    ("quoted", "whole"),
    [
        (FakePost(OTHER, "word " * 100), False),
        (FakePost(OTHER, "漢" * 140), False),
        (FakePost(OTHER, "word " * 40), True),
        (FakePost("1420008083779096585", "a" * 280), True),  # from before long posts
    ],
)
def test_a_quoted_post_as_long_as_a_cut_one_is_not_called_whole(quoted, whole):
    post = from_syndication(FakePost(ID, quoted=quoted))
    assert (post.truncated, post.whole) == (False, whole)


def test_an_article_gives_its_title_and_says_that_the_body_is_missing():
    post = from_syndication(FakePost(ID, article={"title": "On crabs", "body": "Text"}))
    assert (post.article.title, post.text, post.truncated) == ("On crabs", "# On crabs", True)


def test_each_version_of_an_edited_post_names_the_other():
    old = from_syndication(FakePost(OTHER, edit_ids=[OTHER, ID]), asked=OTHER)
    new = from_syndication(FakePost(ID, edit_ids=[OTHER, ID]))
    assert (old.edited, old.original_id, old.superseded_by) == (True, None, ID)
    assert (new.edited, new.original_id, new.superseded_by) == (True, OTHER, None)


def test_a_later_version_in_place_of_the_one_asked_for_says_so():
    post = from_syndication(FakePost(ID, edit_ids=[OTHER, ID]), asked=OTHER)
    assert (post.id, post.notes) == (ID, (f"Post {OTHER} was edited. This is {ID}.",))


def test_a_repost_gives_the_original_and_says_so():
    original = as_syndication(FakePost(OTHER, "Mine", username="bob"))
    post = from_syndication(FakePost(ID, "RT @bob: Mi…"), retweeted_status=original)
    assert (post.id, post.text, post.reposted_by) == (OTHER, "Mine", "alice")
    assert "is a repost" in post.notes[0]
