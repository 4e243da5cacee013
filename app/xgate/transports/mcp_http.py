"""MCP over Streamable HTTP, with no sessions: any replica can answer any request."""

import contextlib
from collections.abc import AsyncIterator
from typing import cast

from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.types import Receive, Scope, Send

from xgate.config.tenants import Caller
from xgate.model.faults import Fault, Unauthorized
from xgate.model.image import Image
from xgate.store.admission import Admission
from xgate.tools.dispatcher import Dispatcher
from xgate.transports.guard import Headers, replaying
from xgate.transports.mcp_direct import DirectLane, ToolCall, tool_call_in
from xgate.transports.mcp_server import Request, mcp_server
from xgate.transports.replies import JSON, fault_headers, send_json

ACCEPT_BOTH = (b"accept", b"application/json, text/event-stream")
JSON_TYPES = frozenset(
    {b"application/json", b"application/json; charset=utf-8", b"application/json;charset=utf-8"}
)


class McpEndpoint:
    def __init__(self, dispatcher: Dispatcher, admission: Admission) -> None:
        self._dispatcher = dispatcher
        self._admission = admission
        self._direct = DirectLane(dispatcher)
        # The guard has already checked Host and Origin, so the SDK's own checks stay off.
        server = mcp_server(dispatcher, _caller_of)
        self._plain = StreamableHTTPSessionManager(server, stateless=True, json_response=True)
        self._streaming = StreamableHTTPSessionManager(server, stateless=True)

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        async with self._plain.run(), self._streaming.run():
            yield

    async def answer(
        self,
        caller: Caller,
        headers: Headers,
        body: bytes,
        scope: Scope,
        receive: Receive,
        send: Send,
    ) -> None:
        call = tool_call_in(body)
        revision = headers.get(b"mcp-protocol-version")
        method, name = headers.get(b"mcp-method", b""), headers.get(b"mcp-name", b"")
        if (
            call is None
            or len(headers) != len(scope["headers"])  # one of them came twice
            or headers.get(b"content-type", b"").lower() not in JSON_TYPES
            or not self._direct.takes(caller, call, revision, method, name)
        ):
            await self._pass_to_sdk(caller, call, headers, scope, replaying(body, receive), send)
            return

        try:
            answer = await self._dispatcher.call(
                caller, call.params.name, call.params.arguments, hung_up=scope["state"]["hung_up"]
            )
        except Unauthorized:
            raise  # the guard's to answer, with HTTP 401
        except Fault as fault:
            reply = b"".join(self._direct.reply(call, fault, revision))
            await send_json(send, 200, reply, fault_headers(fault))
            return
        pieces = self._direct.reply(call, answer, revision)
        if isinstance(answer, Image):
            await _send_unjoined(send, pieces)
        else:
            await send_json(send, 200, b"".join(pieces))

    async def _pass_to_sdk(
        self,
        caller: Caller,
        call: ToolCall | None,
        headers: Headers,
        scope: Scope,
        receive: Receive,
        send: Send,
    ) -> None:
        if caller.credentials:
            await self._admission.confirm(caller)  # inside the SDK it is too late for a 401
        tool = self._dispatcher.tools.get(call.params.name) if call else None
        streams = tool and tool.slow and b"text/event-stream" in headers.get(b"accept", b"")
        # Real clients send any Accept or none, where the SDK insists on both types.
        kept = [header for header in scope["headers"] if header[0] != b"accept"]
        scope = {**scope, "headers": [*kept, ACCEPT_BOTH], "caller": caller}
        lane = self._streaming if streams else self._plain
        await lane.handle_request(scope, receive, send)


async def _send_unjoined(send: Send, pieces: tuple[bytes, ...]) -> None:
    """For a picture, which takes longer to copy into one body than to send."""
    headers = [JSON, (b"content-length", b"%d" % sum(map(len, pieces)))]
    await send({"type": "http.response.start", "status": 200, "headers": headers})
    for piece in pieces:
        await send({"type": "http.response.body", "body": piece, "more_body": True})
    await send({"type": "http.response.body"})


async def _caller_of(request: Request) -> Caller:
    assert request.request is not None
    return cast(Caller, request.request.scope["caller"])
