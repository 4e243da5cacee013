import pytest

from xgate.model.faults import NotFound, SourceChanged
from xgate.model.post import Card, Post
from xgate.sources import tco
from xgate.upstream.exchange import Reply

URL = "https://example.org/a?b=1&copy=2"
SHORT = "https://t.co/AbC123"
WARNING = "https://twitter.com/safety/unsafe_link_warning?unsafe_link="
PAGE = b'<META http-equiv="refresh" content="0;URL=https://example.org/a?b=1&amp;copy=2">'


def redirect(target):
    return Reply(301, b"", {"location": target})


@pytest.mark.parametrize(
    "reply",
    [
        redirect(URL),
        Reply(200, PAGE),
        redirect(WARNING + URL),
        redirect(WARNING + "https%3A%2F%2Fexample.org%2Fa%3Fb%3D1%26copy%3D2"),
    ],
)
def test_the_target_is_read_from_each_kind_of_answer(reply):
    assert tco.parse_link(reply) == URL


@pytest.mark.parametrize(
    "reply",
    [redirect("javascript:alert(1)"), redirect("/a"), redirect(URL + "\udcff"), Reply(200, b"hi")],
)
def test_only_a_web_address_is_a_target(reply):
    with pytest.raises(SourceChanged):
        tco.parse_link(reply)


def test_an_unknown_code_is_not_found():
    with pytest.raises(NotFound, match="letter case"):
        tco.parse_link(Reply(404, b""))


def test_codes_come_in_order_and_once_each():
    assert tco.short_codes(f"{SHORT}, http://t.co/z {SHORT} https://t.com/a") == ["AbC123", "z"]


def test_leftover_links_are_expanded_everywhere_and_a_longer_code_is_left_alone():
    quoted = Post(id="1", text=f"🦀 {SHORT}")
    before = Post(id="2", text=f"{SHORT} {SHORT}4", card=Card(url=SHORT), quoted_tweet=quoted)
    post = tco.with_links(before, {"AbC123": URL})
    assert (post.text, post.links) == (f"{URL} {SHORT}4", (URL, f"{SHORT}4"))
    assert (post.card.url, post.quoted_tweet.text) == (URL, f"🦀 {URL}")


@pytest.mark.parametrize(
    ("targets", "truncated"),
    [({"AbC123": URL}, False), ({"AbC123": "https://x.com/i/article/19"}, True), ({}, True)],
)
def test_a_lone_link_is_whole_once_it_is_known_not_to_be_an_article(targets, truncated):
    assert tco.with_links(Post(id="1", text=SHORT, truncated=True), targets).truncated is truncated
