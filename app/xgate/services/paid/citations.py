"""Checks what Grok cites. xAI returns only addresses, so each post is read afresh."""

import asyncio
import contextlib
import re
from collections.abc import Iterable
from itertools import islice

from xgate.config.tenants import Caller
from xgate.model.faults import BudgetExhausted, Fault, InvalidArgument, LoginRequired, NotFound
from xgate.model.grok import Answer, Check, Citation, Question, host_of
from xgate.model.post import Post
from xgate.model.reference import parse_reference
from xgate.services.posts import Posts

MOST_CITATIONS = 100
MOST_SCANNED = 2000

# Brackets end a link, but for a matched pair as in Wikipedia's. So do dashes and CJK stops.
_PLAIN = r"""[^\s<>()\[\]"`*|\\\u2014\u2018-\u201f\u3000-\u303f\uff00-\uffef]"""
_LINK = re.compile(rf"https?://(?:{_PLAIN}|\({_PLAIN}{{0,200}}\)){{1,2000}}", re.IGNORECASE)
# What may be a post's link, unless it is inside another address. It ends at the ID's last digit.
_POST_LINK = re.compile(
    r"(?<![/=@])(?:https?://|(?<![a-z0-9]))(?:[a-z0-9][a-z0-9-]{0,62}\.){1,4}[a-z]{2,20}/"
    r"(?:\#!/)?(?:i/web/|@?(?P<handle>\w{1,50})/)?(?:status|statuses|article)/[0-9]+",
    re.ASCII | re.IGNORECASE,
)


class Citations:
    def __init__(self, posts: Posts) -> None:
        self._posts = posts

    async def check(
        self, caller: Caller, question: Question, answer: Answer, until: float
    ) -> tuple[tuple[Citation, ...], list[str]]:
        """Every address that the answer cites or mentions, all read at once, and notes on them."""
        cited, written = answer.cited[:MOST_SCANNED], _links_in(answer.text)
        urls: dict[str, str] = {}  # by post ID, or by themselves
        for url in cited:
            urls.setdefault(_post_id(url) or url, url)
        vouched = len(urls)
        for url in written:
            urls.setdefault(_post_id(url) or url, url)

        listed = list(urls.values())[:MOST_CITATIONS]
        found = await asyncio.gather(*(self._one(caller, question, u, until) for u in listed))
        citations = [citation for citation, _ in found]
        refusal = next((message for _, message in found if message), "")
        misnamed = _misnamed((*cited, *written), citations)
        checks = {citation.check for citation in citations}
        unread = [_post_id(c.url) for c, refused in found if c.check == "unchecked" and not refused]
        notes = {
            f"Only the first {MOST_CITATIONS} citations are listed.": len(urls) > len(listed),
            f"The last {len(listed) - vouched} of the citations come from the answer's own text, "
            "so they may not have come from a search.": len(listed) > vouched,
            "A cited post does not exist or is not public. Do not rely on what the answer says "
            "of it.": "not_found" in checks,
            "Some citations are outside the filters that you gave.": "outside_filters" in checks,
            "A link names an account that did not write the post, so the answer may credit the "
            f"wrong one: {'; '.join(misnamed[:5])}.": bool(misnamed),
            f"Some cited posts could not be checked on the X API. {refusal}": bool(refusal),
            "Some cited posts could not be read just now. To check them, repeat this call "
            "without `fresh`; Grok is not paid again.": any(unread),
            "Citations that are not posts are never fetched, and so are unchecked.": None in unread,
        }
        return tuple(citations), [note for note, applies in notes.items() if applies]

    async def _one(
        self, caller: Caller, question: Question, url: str, until: float
    ) -> tuple[Citation, str]:
        """The citation, and why it could not be checked, if a repeat would not help."""
        outside = question.kind == "web" and not _within_domains(question, url)
        check: Check = "outside_filters" if outside else "unchecked"
        if post_id := _post_id(url):
            try:
                async with asyncio.timeout_at(until):
                    post = await self._posts.read(caller, post_id)
            except NotFound:
                check = "not_found"
            except (BudgetExhausted, LoginRequired) as refusal:
                return Citation(url=url, check=check), refusal.message
            except (Fault, TimeoutError):
                pass
            else:
                if not outside:
                    check = _check_post(question, post) if question.kind == "x" else "ok"
                return Citation(url=url, check=check, tweet=post), ""
        return Citation(url=url, check=check), ""


def _links_in(text: str) -> list[str]:
    def set_apart(link: re.Match[str]) -> str:
        url = link[0] if "://" in link[0] else f"https://{link[0]}"
        return f" {url} " if _post_id(url) else link[0]

    links = _LINK.finditer(_POST_LINK.sub(set_apart, text, MOST_SCANNED))
    return [link[0].rstrip(".,;:!?'") for link in islice(links, MOST_SCANNED)]


def _misnamed(urls: Iterable[str], citations: Iterable[Citation]) -> list[str]:
    """X opens a post whatever handle its link has, so a wrong one would go unnoticed."""
    posts = {_post_id(citation.url): citation.tweet for citation in citations}
    wrong = {}
    for url in urls:
        link, post = _POST_LINK.match(url), posts.get(_post_id(url))
        if link and link["handle"] and post and post.author:
            names = ("i", post.author.username.lower(), (post.reposted_by or "").lower())
            if link["handle"].lower() not in names:
                wrong[post.id] = f"{post.id} is by @{post.author.username}, not @{link['handle']}"
    return list(wrong.values())


def _post_id(url: str) -> str | None:
    with contextlib.suppress(InvalidArgument):
        if isinstance(reference := parse_reference(url), str):
            return reference
    return None


def _check_post(question: Question, post: Post) -> Check:
    """By the post itself: the handle in a link can be anything."""
    names = (post.author and post.author.username, post.reposted_by)
    handles = {name.lower() for name in names if name}
    day = post.created_at.date() if post.created_at else None
    first, last = question.from_date, question.to_date
    if handles and question.allowed and handles.isdisjoint(question.allowed):
        return "outside_filters"
    if not handles.isdisjoint(question.excluded):
        return "outside_filters"
    if day and not (first or day) <= day <= (last or day):
        return "outside_filters"
    unknown = ((question.allowed or question.excluded) and not handles) or (
        (first or last) and not day
    )
    return "unchecked" if unknown else "ok"


def _within_domains(question: Question, url: str) -> bool:
    host = f".{host_of(url)}"

    def among(domains: tuple[str, ...]) -> bool:
        # www.example.org also means example.org itself, but not its other subdomains.
        return any(host.endswith(f".{domain}") or f"www{host}" == domain for domain in domains)

    return among(question.allowed) if question.allowed else not among(question.excluded)
