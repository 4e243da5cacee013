"""xAI's Responses API, and middleware that speaks it.

Only a stream's final event is read for the answer. An error body can hold the paying team's ID,
so it is classified here and goes no further.
"""

import hashlib
import re
from collections.abc import Iterator
from datetime import timedelta

from xgate.model.faults import (
    BudgetExhausted,
    Fault,
    InvalidArgument,
    LoginRequired,
    RateLimited,
    Unavailable,
)
from xgate.model.grok import Answer, NoAnswer, Question
from xgate.model.money import TICKS_PER_USD
from xgate.sources.reading import (
    Json,
    as_count,
    as_list,
    as_objects,
    as_text,
    as_url,
    at,
    distinct,
    json_object,
)
from xgate.upstream.exchange import Reply, Request

FINAL_EVENTS = ("response.completed", "response.incomplete", "response.failed")
SEARCHES = ("x_keyword_search", "x_semantic_search", "x_user_search", "x_thread_fetch")
DEAREST_RUN = 1000 * TICKS_PER_USD  # a larger figure is a broken one, so the cost is unknown

_NO_CREDIT = re.compile(rb"all available credits|spending.limit|free-usage-exhausted", re.I)
_BAD_KEY = re.compile(rb"incorrect api key|invalid.api.key|bad-credentials", re.I)
_DONE = re.compile(rb"^data: ?\[DONE\]\r?$", re.MULTILINE)
_EVENT_END = re.compile(rb"\n\r?\n")
_MODEL_NAME = re.compile(r"[\w.:/-]{1,80}", re.ASCII)


def request(question: Question, model: str, max_turns: int, key: str, tenant: str) -> Request:
    return Request(
        path="/responses",
        headers={"Authorization": f"Bearer {key}", "Accept": "text/event-stream"},
        json={
            "model": model,
            "instructions": instructions(question),
            "input": question.query,
            "tools": [_x_tool(question) if question.kind == "x" else _web_tool(question)],
            "tool_choice": "required",
            "max_turns": max_turns,
            "store": False,  # or xAI keeps the question and answer for 30 days
            "stream": True,
            "safety_identifier": hashlib.sha256(f"xgate:{tenant}".encode()).hexdigest(),
        },
    )


def models_request(key: str) -> Request:
    return Request("/models", headers={"Authorization": f"Bearer {key}"})


def instructions(question: Question) -> str:
    """What xAI has no parameter for."""
    place, things = ("X", "posts") if question.kind == "x" else ("the web", "pages")
    text = (
        f"Search {place} to answer the request. Use only what the search finds, and say so if it "
        f"finds nothing. Cite at most {question.max_results} {things}, each by its address."
    )
    return f"{text} Keep to this period: {question.recency}." if question.recency else text


def _x_tool(question: Question) -> Json:
    tool: Json = {
        "type": "x_search",
        "enable_image_understanding": question.images,
        "enable_video_understanding": question.videos,
    }
    if question.from_date:
        tool["from_date"] = question.from_date.isoformat()
    if question.to_date:  # xAI's end date is exclusive
        tool["to_date"] = (question.to_date + timedelta(days=1)).isoformat()
    return tool | _filters(question, "x_handles")


def _web_tool(question: Question) -> Json:
    return {"type": "web_search"} | _filters(question, "domains")


def _filters(question: Question, name: str) -> Json:
    lists = {f"allowed_{name}": question.allowed, f"excluded_{name}": question.excluded}
    return {field: list(items) for field, items in lists.items() if items}


class Stream:
    """A reply as it arrives."""

    def __init__(self) -> None:
        self.received = bytearray()
        self._event_start = 0

    def ends_with(self, chunk: bytes) -> bool:
        """Adds `chunk`, and says whether the run's last event is now whole."""
        unseen = max(self._event_start, len(self.received) - 2)
        self.received += chunk
        for end in _EVENT_END.finditer(self.received, unseen):
            block, self._event_start = (
                bytes(self.received[self._event_start : end.end()]),
                end.end(),
            )
            if _DONE.search(block) or _event_in(block).get("type") in FINAL_EVENTS:
                return True
        return False


def stage_of(chunk: bytes) -> str | None:
    """What a piece of the stream shows Grok to be doing. For progress only, so a glance will do."""
    if b"response.output_text.delta" in chunk:
        return "writing its answer"
    if b"_search_call" in chunk or b"custom_tool_call" in chunk:
        return "searching"
    return None


def parse(reply: Reply, retry_after: float | None = None) -> Answer:
    """Raises NoAnswer."""
    if reply.status != 200:
        # A server error, or middleware's 408, may come after searches that were billed.
        refused = 300 <= reply.status < 500 and reply.status != 408
        raise NoAnswer(fault_of(reply.status, reply.body, retry_after), 0 if refused else None)
    # Middleware may ignore `stream` and send the response whole.
    response = mended_json(reply.body) or _final_response(reply.body)
    usage = response.get("usage")
    worked = response.get("output") or response.get("output_text") or at(usage, "input_tokens")
    ticks = cost_of(at(usage, "cost_in_usd_ticks"), bool(worked) or _counts_a_search(usage))
    if response.get("status") == "failed" or response.get("error"):
        raise NoAnswer(fault_of(200, repr(response.get("error")).encode()), ticks)

    items = as_objects(response.get("output"))
    parts = [
        part
        for item in items
        if item.get("type") == "message"
        for part in as_objects(item.get("content"))
    ]
    texts = [text for part in parts if (text := as_text(part.get("text", part.get("refusal"))))]
    text = "\n".join(texts) or as_text(response.get("output_text"))
    if text is None:
        raise NoAnswer(no_text(), ticks)
    listed = [note for part in parts for note in as_list(part.get("annotations"))]
    listed += as_list(response.get("citations"))
    return Answer(
        text=text,
        cited=distinct(url for entry in listed if (url := as_url(at(entry, "url") or entry))),
        searched=any(map(_is_search, items)) or _counts_a_search(usage),
        cut_short=response.get("status") in ("incomplete", "in_progress"),
        model=model_name(response.get("model")),
        ticks=ticks,
    )


def salvage(stream: bytes) -> Answer | None:
    """The answer in a stream that broke off just as its final event had come."""
    try:
        return parse(Reply(200, stream))
    except NoAnswer:
        return None


def mended_json(data: bytes) -> Json:
    """A JSON object, or an empty one. Half a character must not lose a paid answer."""
    return json_object(data.decode(errors="replace").encode()) or {}


def cost_of(value: object, worked: bool) -> int | None:
    """Work is never free, so there a zero only means that the cost was not filled in."""
    ticks = as_count(value)
    return None if ticks is None or ticks > DEAREST_RUN or (worked and not ticks) else ticks


def model_name(value: object) -> str | None:
    return value if isinstance(value, str) and _MODEL_NAME.fullmatch(value) else None


def no_text() -> Fault:
    return Unavailable(
        "Grok ended without an answer, perhaps because it ran out of turns. Ask a narrower "
        "question, or ask the operator to raise XGATE_GROK_MAX_TURNS."
    )


def _final_response(stream: bytes) -> Json:
    for event in _events_from_last(stream):
        kind, response = event.get("type"), event.get("response")
        if kind in FINAL_EVENTS and isinstance(response, dict):
            return response | {"status": kind.removeprefix("response.")}
        if kind == "error" or event.get("error"):
            return {"error": event}
    fault = Unavailable("xAI's reply ended before Grok had finished. Try again shortly.")
    raise NoAnswer(fault, None)


def _events_from_last(stream: bytes) -> Iterator[Json]:
    blocks = stream.replace(b"\r\n", b"\n").rsplit(b"\n\n", 50)  # pings may follow the end
    return map(_event_in, reversed(blocks))


def _event_in(block: bytes) -> Json:
    lines = (line[5:] for line in block.split(b"\n") if line.startswith(b"data:"))
    return mended_json(b"\n".join(lines))


def _is_search(item: Json) -> bool:
    kind = item.get("type")
    named = kind == "custom_tool_call" and item.get("name") in SEARCHES
    failed = item.get("status") == "failed"
    return (named or kind in ("x_search_call", "web_search_call")) and not failed


def _counts_a_search(usage: object) -> bool:
    """Middleware can remove the search items, but it leaves the counts."""
    details = at(usage, "server_side_tool_usage_details")
    if isinstance(details, dict):
        return any(as_count(details.get(name)) for name in ("x_search_calls", "web_search_calls"))
    return bool(as_count(at(usage, "num_server_side_tools_used")))


def fault_of(status: int, body: bytes, retry_after: float | None = None) -> Fault:
    """xAI sends a wrong key as 400 and spent credit as 429, so the text counts too."""
    if status == 402 or _NO_CREDIT.search(body):
        return BudgetExhausted(
            "This tenant's xAI account is out of credit or at its own spending limit. "
            "Trying again will not help; tell the gateway's operator."
        )
    if status == 401 or _BAD_KEY.search(body):
        return LoginRequired(
            "xAI did not accept this tenant's API key. Ask the gateway's operator to replace it."
        )
    if status == 403:
        return LoginRequired(
            "xAI has blocked this tenant's API key or team, or does not allow it this model. "
            "Ask the gateway's operator to check the xAI console."
        )
    if status == 429:
        return RateLimited("xAI is limiting this tenant's requests.", retry_after or 10)
    if status in (400, 413, 422):
        return InvalidArgument(
            f"xAI refused the request (HTTP {status}). Try a simpler query or fewer filters; if "
            "every request is refused, the operator should check XAI_MODEL."
        )
    if status == 200:
        return Unavailable("xAI reported that the run failed. Try again shortly.")
    if status >= 500 or status == 408:
        return Unavailable(f"xAI failed (HTTP {status}). Try again shortly.")
    return Unavailable(
        f"xAI answered HTTP {status}. The operator should check XAI_BASE_URL and XAI_MODEL."
    )
