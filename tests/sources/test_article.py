import pytest

from tests.sources.post_replies import ID, from_fxtwitter
from tests.standins.shapes import FakePost
from xgate.model.faults import SourceChanged

URL = "https://example.org/a"
LINK = ("LINK", {"url": URL})


def block(text, kind="unstyled", entity=None, at=(0, 1), **more):
    ranges = [] if entity is None else [{"key": entity, "offset": at[0], "length": at[1]}]
    return {"type": kind, "text": text, "entityRanges": ranges, **more}


def article(blocks, *entities, **more):
    pairs = [{"key": str(n), "value": {"type": t, "data": d}} for n, (t, d) in enumerate(entities)]
    content = {"blocks": blocks, "entityMap": pairs[::-1]}
    return from_fxtwitter(FakePost(ID, article={"content": content, **more}))


def test_every_kind_of_block_is_kept():
    blocks = [
        block("Part", "header-two"),
        block("see the advisory", entity=0, at=(8, 8)),
        block("one", "ordered-list-item"),
        block("inner", "unordered-list-item", depth=1),
        block("two", "ordered-list-item"),
        block("a\nb", "blockquote"),
        block("x = '```'", "code-block"),
        *(block(" ", "atomic", entity) for entity in range(1, 5)),
        block("a < b &amp; c", "a-new-kind"),
    ]
    post = article(
        blocks,
        LINK,
        ("MEDIA", {"mediaItems": [{"mediaId": "7"}], "caption": "A crab"}),
        ("TWEET", {"tweetId": "20"}),
        ("MARKDOWN", {"markdown": "```sh\nls\n```\n"}),
        ("DIVIDER", {}),
        title="On crabs",
        media_entities=[{"media_id": "7", "media_info": {"original_img_url": f"{URL}.jpg"}}],
    )
    assert post.text.split("\n\n") == [
        "# On crabs",
        "## Part",
        f"see the [advisory]({URL})",
        "1. one\n    - inner\n2. two",
        "> a\n> b",
        "````\nx = '```'\n````",
        f"![Image]({URL}.jpg)",
        "A crab",
        "[Embedded post](https://x.com/i/status/20)",
        "```sh\nls\n```",
        "---",
        "a < b &amp; c",
    ]
    assert (post.article.title, post.truncated) == ("On crabs", False)
    assert post.links == (URL, "https://x.com/i/status/20")


@pytest.mark.parametrize("offset", [7, 9], ids=["code points", "UTF-16"])
@pytest.mark.parametrize("rest", ["", " for more"])
def test_a_link_after_emoji_keeps_its_label(offset, rest):
    post = article([block(f"🦀🦀 the advisory{rest}", entity=0, at=(offset, 8))], LINK)
    assert post.text == f"🦀🦀 the [advisory]({URL}){rest}"


def test_emphasis_hugs_its_words_and_nests_around_a_link():
    bold = [{"style": "Bold", "offset": 0, "length": 9}]
    post = article([block("see this now", entity=0, at=(4, 4), inlineStyleRanges=bold)], LINK)
    assert post.text == f"**see [this]({URL})** now"


def test_a_link_with_a_broken_range_keeps_its_target():
    assert article([block("see", entity=0, at=(50, 2))], LINK).text == f"see\n\n{URL}"


@pytest.mark.parametrize("entity", [("MEDIA", {"mediaItems": [{"mediaId": "7"}]}), ("NEW", {})])
def test_what_cannot_be_shown_is_marked_in_its_place(entity):
    post = article([block("a"), block(" ", "atomic", 0), block("b")], entity)
    assert post.truncated and post.text.endswith(" not available]\n\nb")


def test_an_article_without_its_body_gives_the_preview_as_cut_text():
    post = article([], title="On crabs", preview_text="They walk")
    assert (post.text, post.truncated) == ("# On crabs\n\nThey walk", True)


def test_one_entity_named_many_times_cannot_expand_without_end():
    with pytest.raises(SourceChanged, match="too long"):
        article([block(" ", "atomic", 0)] * 100, ("MARKDOWN", {"markdown": "a" * 100_000}))
