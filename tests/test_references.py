from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from xgate.model.faults import InvalidArgument
from xgate.model.reference import (
    ShortLink,
    created_at_of,
    parse_handle,
    parse_reference,
    post_url,
)

ID = "2000000000000000001"
LINK = f"https://x.com/alice/status/{ID}"

HOSTS = """x.com www.x.com mobile.twitter.com m.twitter.com fxtwitter.com d.fxtwitter.com fixupx.com
twittpr.com xfixup.com vxtwitter.com fixvx.com nitter.net nitter.example.org xcancel.com
lightbrd.com x.com:443"""
PATHS = """alice/status alice/statuses i/status i/web/status status statuses alice/article
dl/alice/status dir/alice/status #!/alice/status status/status dl/status"""
TAILS = ["", "/", "/photo/1", "/video/4", "/ja", "?s=20&t=a_b", "#m", ".mp4", ".jpg", "/quotes?x=1"]


def test_every_spelling_of_a_link_gives_the_id():
    links = [
        f"{scheme}{host}/{path}/{ID}{tail}"
        for scheme in ("https://", "http://", "")
        for host in HOSTS.split()
        for path in PATHS.split()
        for tail in TAILS
    ]
    assert {parse_reference(link) for link in links} == {ID}


@pytest.mark.parametrize(
    "text",
    [
        ID,
        f"00{ID}",
        f' "{ID}"\r\n',
        f"<{LINK}>",
        f"<{LINK}|a post>",
        f"[a post]({LINK})",
        f"“{LINK}”",
        f"({LINK}).",
        f"`{LINK}`,",
        f"\ufeff\u2066{LINK}\u200b\u2069\u00a0",
        f"{ID[:5]}\u00ad{ID[5:]}",
        f"{LINK}。",
        LINK.upper(),
    ],
)
def test_a_link_reads_the_same_however_it_was_pasted(text):
    assert parse_reference(text) == ID


@pytest.mark.parametrize(
    "text",
    [
        *["", " ", "0", "-20", "2e18", "20.5", "２０", "²", "20 21", str(2**64), "9" * 9000],
        f"https://x.com.example.org/alice/status/{ID}",
        f"https://notx.com/alice/status/{ID}",
        f"https://x.com@example.org/alice/status/{ID}",
        f"https://example.org/x.com/alice/status/{ID}",
        f"ftp://x.com/alice/status/{ID}",
        f"https://x.com/i/trending/{ID}",
        f"https://x.com/i/user/{ID}",
        "https://x.com/alice",
        "https://x.com/alice/status/20000…",
        "https://x.com/alice/status/20000...",
        f"{LINK}abc",
        f"{LINK} {LINK}",
        f"{LINK}?s=20,{LINK}",
    ],
    ids=lambda text: text[:60],
)
def test_what_is_not_one_post_is_refused_with_advice(text):
    with pytest.raises(InvalidArgument, match=r"Give|Copy"):
        parse_reference(text)


def test_an_articles_own_link_asks_for_the_carrying_post():
    with pytest.raises(InvalidArgument, match="post that carries the Article"):
        parse_reference(f"https://x.com/i/article/{ID}")


def test_a_short_link_keeps_the_case_of_its_code():
    assert parse_reference("<HTTP://T.CO/AbC123?amp=1>.") == ShortLink("AbC123")


@pytest.mark.parametrize(
    "text",
    [
        *["Al_ce", " @Al_ce,", "＠Al_ce", "<https://x.com/Al_ce?s=21>", "twitter.com/@Al_ce/media"],
        "https://x.com/intent/follow?a=b&screen_name=Al_ce",
    ],
)
def test_a_handle_is_read_from_any_spelling(text):
    assert parse_handle(text) == "Al_ce"


@pytest.mark.parametrize(
    "text", ["", "@", "a b", "é", "a" * 16, "x.com/i/user/12", "x.com/search?q=a", "e.org/a", LINK]
)
def test_what_is_not_one_account_is_refused(text):
    with pytest.raises(InvalidArgument, match="Give a handle"):
        parse_handle(text)


def test_an_id_holds_its_time_unless_it_is_too_old():
    assert created_at_of("1925502601757372656") == datetime(2025, 5, 22, 10, 42, 49, tzinfo=UTC)
    assert created_at_of("20") is None


def test_a_posts_address_never_holds_a_malformed_handle():
    assert post_url(ID, "alice") == LINK
    assert post_url("20", None) == post_url("20", "../a?") == "https://x.com/i/status/20"


PIECES = st.sampled_from(["https://", "x.com/", "t.co/", "a/", "status/", "i/", ID, "<", "|", "0"])


@settings(derandomize=True, deadline=None)
@given(st.lists(PIECES | st.text(max_size=3), max_size=8).map("".join))
def test_any_text_gives_a_canonical_reference_or_advice(text):
    try:
        found = parse_reference(text)
    except InvalidArgument:
        return
    assert found.code.isalnum() if isinstance(found, ShortLink) else str(int(found)) == found
