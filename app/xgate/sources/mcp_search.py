"""One tool call to a search provider's MCP server. Parallel and Exa need no session for it."""

from collections.abc import Mapping

from xgate.model.faults import SourceBlocked, SourceChanged, SourceDown, SourceThrottled
from xgate.sources import reading as read
from xgate.sources.reading import Json, as_objects, as_text, at
from xgate.upstream.exchange import Reply, Request


def tool_call(tool: str, arguments: Json, text: str, headers: Mapping[str, str]) -> Request:
    objective = f"Find individual posts on X (x.com/<user>/status/<id>) that match: {text}"
    params = {"name": tool, "arguments": {"objective": objective, **arguments}}
    return Request(
        headers={"Accept": "application/json, text/event-stream", **headers},
        json={"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params},
    )


def tool_result(reply: Reply) -> Json:
    """The result of a call that worked. Both providers report their limits inside HTTP 200."""
    read.refuse_if_blocked(reply)
    if reply.status == 402:
        raise SourceBlocked("its key is out of credit")
    message = read.json_object(reply.body) or _first_answer(reply.body)
    result = at(message, "result")
    if at(message, "error") or at(result, "isError"):
        words = (as_text(at(message, "error", "message")) or text_of(result)).lower()
        if "rate limit" in words:
            raise SourceThrottled("it is limiting our requests")
        if "api key" in words:
            raise SourceBlocked("it refused the key")
        if at(message, "error", "code") in (-32601, -32602):
            raise SourceChanged("it no longer takes our request")
        raise SourceDown("it reported an error")
    if reply.status != 200 or not isinstance(result, dict):
        raise SourceChanged(f"its answer (HTTP {reply.status}) is not of a known shape")
    return result


def text_of(result: object) -> str:
    texts = (as_text(block.get("text")) for block in as_objects(at(result, "content")))
    return next(filter(None, texts), "")


def _first_answer(stream: bytes) -> Json | None:
    """The first reply in a stream of server-sent events."""
    data: list[bytes] = []
    for line in [*stream.splitlines(), b""]:  # as bytes, only CR and LF end a line
        if line.startswith(b"data:"):
            data.append(line.removeprefix(b"data:"))
        elif not line and data:
            event, data = b"\n".join(data), []
            message = read.json_object(event)
            if message and ("result" in message or "error" in message):
                return message
    return None
