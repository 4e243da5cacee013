"""grok_x_search and grok_web_search."""

from bisect import bisect_left
from collections.abc import Callable
from typing import Annotated

from msgspec import Meta
from msgspec.structs import replace

from xgate.model import grok
from xgate.model.clock import Clock
from xgate.model.grok import GrokResult, Question
from xgate.services.paid.grok import GrokSearch
from xgate.tools.fitting import MOST_CHARACTERS, MOST_POSTS, encode, in_detail
from xgate.tools.table import AnyTool, Arguments, Call, Tool

ROOM = MOST_CHARACTERS - 700  # the rest is for the notes that say what was cut
LEAST_ANSWER = 8000  # of a long answer, what citations may never crowd out

ABOUT = (
    "Paid, and takes up to minutes. If `state` is running, repeat the same call to collect the "
    "answer at no more cost."
)


class GrokOptions(Arguments, frozen=True, kw_only=True):
    query: Annotated[
        str, Meta(max_length=grok.LONGEST_QUERY, description="What to find out, in plain words")
    ]
    max_results: Annotated[int, Meta(ge=1, le=20, description="How many sources to ask for")] = 8
    fresh: Annotated[bool, Meta(description="Pay for a new run, even if an answer is kept")] = False
    answer_offset: Annotated[int, Meta(ge=0, description="A result's next_offset, to read on")] = 0


class GrokXSearch(GrokOptions, frozen=True, kw_only=True):
    allowed_x_handles: Annotated[tuple[str, ...], Meta(description="Only these; up to 20")] = ()
    excluded_x_handles: Annotated[
        tuple[str, ...], Meta(description="Up to 20; not with allowed_x_handles")
    ] = ()
    from_date: Annotated[str, Meta(description="First day, YYYY-MM-DD in UTC")] | None = None
    to_date: Annotated[str, Meta(description="Last day, included")] | None = None
    enable_image_understanding: bool = True
    enable_video_understanding: bool = True


class GrokWebSearch(GrokOptions, frozen=True, kw_only=True):
    allowed_domains: Annotated[tuple[str, ...], Meta(description="Only these; up to 5")] = ()
    excluded_domains: Annotated[
        tuple[str, ...], Meta(description="Up to 5; not with allowed_domains")
    ] = ()
    recency: Annotated[str, Meta(max_length=100, description="Such as: past week")] | None = None


def grok_tools(search: GrokSearch, now: Clock) -> list[AnyTool]:
    async def ask(call: Call, question: Question, options: GrokOptions) -> GrokResult:
        if options.answer_offset:
            result = await search.read_on(
                call.caller, question, options.answer_offset, call.deadline
            )
        else:
            result = await search.ask(
                call.caller, question, options.fresh, call.deadline, call.progress, call.hung_up
            )
        if (answer := result.answer) is None:
            return result
        if question.recency:
            result = _noting(result, "`recency` is a request to Grok, and could not be checked.")
        first = grok.first_offset(answer)
        offset = options.answer_offset or first
        return _within_size(replace(result, answer=answer[offset - first :]), offset)

    async def x_search(call: Call, given: GrokXSearch) -> GrokResult:
        allowed, excluded = grok.handle_filters(given.allowed_x_handles, given.excluded_x_handles)
        first, last = grok.date_range(given.from_date or "", given.to_date or "", now())
        question = Question(
            kind="x",
            query=grok.clean_query(given.query),
            allowed=allowed,
            excluded=excluded,
            from_date=first,
            to_date=last,
            images=given.enable_image_understanding,
            videos=given.enable_video_understanding,
            max_results=given.max_results,
        )
        return await ask(call, question, given)

    async def web_search(call: Call, given: GrokWebSearch) -> GrokResult:
        allowed, excluded = grok.domain_filters(given.allowed_domains, given.excluded_domains)
        question = Question(
            kind="web",
            query=grok.clean_query(given.query),
            allowed=allowed,
            excluded=excluded,
            recency=" ".join((given.recency or "").lower().split()) or None,
            max_results=given.max_results,
        )
        return await ask(call, question, given)

    return [
        Tool(
            name="grok_x_search",
            title="Ask Grok about X",
            description=(
                "Have Grok search X and answer a question. Each post it cites is checked and "
                f"attached with its real text: trust that over the answer. {ABOUT}"
            ),
            arguments=GrokXSearch,
            result=GrokResult,
            run=x_search,
            run_seconds=search.run_seconds,
            scope="grok",
            offered=lambda caller: caller.setup.grok is not None,
            slow=True,
        ),
        Tool(
            name="grok_web_search",
            title="Ask Grok about the web",
            description=f"Have Grok search the web and answer a question, with citations. {ABOUT}",
            arguments=GrokWebSearch,
            result=GrokResult,
            run=web_search,
            run_seconds=search.run_seconds,
            scope="grok",
            offered=lambda caller: caller.setup.grok is not None,
            slow=True,
        ),
    ]


def _within_size(result: GrokResult, offset: int) -> GrokResult:
    """Leaves a result that fits once its posts are brief. The dispatcher shortens those."""
    answer, citations = result.answer or "", result.citations or ()
    attached = [place for place, citation in enumerate(citations) if citation.tweet]
    if len(attached) > MOST_POSTS["full"]:
        result = in_detail(result, "brief")
        result = _noting(result, "So many posts are cited that each is brief. See get_tweets.")
        citations = result.citations or ()

    def with_posts(count: int) -> GrokResult:
        bare = set(attached[count:])
        kept = (replace(c, tweet=None) if i in bare else c for i, c in enumerate(citations))
        return replace(result, answer=answer[:ROOM], citations=tuple(kept))

    posts = _most_that_fit(min(len(attached), MOST_POSTS["brief"]), with_posts)
    result = with_posts(posts)
    rows, opening = result.citations or (), answer[:LEAST_ANSWER]
    listed = _most_that_fit(
        len(rows), lambda n: replace(result, answer=opening, citations=rows[:n])
    )
    result = replace(result, citations=rows[:listed])
    length = _most_that_fit(min(len(answer), ROOM), lambda n: replace(result, answer=answer[:n]))
    result = replace(result, answer=answer[:length])

    if posts < len(attached):
        result = _noting(result, "Some checked posts did not fit. Read them with get_tweets.")
    if listed < len(rows):
        result = _noting(result, f"Only the first {listed} citations fit.")
    if length < len(answer):
        result = replace(result, next_offset=offset + length)
        return _noting(result, "For the rest, repeat the call with answer_offset=next_offset.")
    return result


def _most_that_fit(most: int, build: Callable[[int], GrokResult]) -> int:
    def too_large(count: int) -> bool:
        return len(encode(in_detail(build(count), "brief")).decode()) > ROOM

    return max(0, bisect_left(range(most), True, key=too_large) - 1) if too_large(most) else most


def _noting(result: GrokResult, note: str) -> GrokResult:
    return replace(result, notes=(*result.notes, note))
