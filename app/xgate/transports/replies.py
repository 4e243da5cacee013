"""JSON replies, written straight to ASGI."""

from collections.abc import Sequence

import msgspec
from starlette.types import Send

from xgate.model.faults import Fault, MethodNotAllowed, RateLimited

Header = tuple[bytes, bytes]

JSON = (b"content-type", b"application/json")


async def send_json(send: Send, status: int, body: bytes, extra: Sequence[Header] = ()) -> None:
    headers = [JSON, (b"content-length", b"%d" % len(body)), *extra]
    await send({"type": "http.response.start", "status": status, "headers": headers})
    await send({"type": "http.response.body", "body": body})


def fault_json(fault: Fault) -> bytes:
    return msgspec.json.encode({"error": {"code": fault.code, "message": fault.message}})


def fault_headers(fault: Fault) -> list[Header]:
    match fault:
        case RateLimited():
            return [(b"retry-after", b"%d" % fault.retry_after)]
        case MethodNotAllowed():
            return [(b"allow", b"POST")]
    return []
