"""MCP over Streamable HTTP, with no sessions: any replica can answer any request."""

import contextlib
from collections.abc import AsyncIterator
from typing import cast

from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.types import Receive, Scope, Send

from xgate.config.tenants import Caller
from xgate.store.admission import Admission
from xgate.tools.dispatcher import Dispatcher
from xgate.transports.guard import Headers, replaying
from xgate.transports.mcp_direct import DirectLane, tool_call_in
from xgate.transports.mcp_server import Request, mcp_server

ACCEPT_BOTH = (b"accept", b"application/json, text/event-stream")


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
        no_header_twice = len(headers) == len(scope["headers"])
        if call is not None and no_header_twice and self._direct.takes(caller, headers, call):
            await self._direct.answer(caller, headers, call, send)
            return

        if caller.credentials:
            await self._admission.confirm(caller)  # inside the SDK it is too late for a 401
        tool = self._dispatcher.tools.get(call.params.name) if call else None
        streams = tool and tool.slow and b"text/event-stream" in headers.get(b"accept", b"")
        # Real clients send any Accept or none, where the SDK insists on both types.
        kept = [header for header in scope["headers"] if header[0] != b"accept"]
        scope = {**scope, "headers": [*kept, ACCEPT_BOTH], "caller": caller}
        lane = self._streaming if streams else self._plain
        await lane.handle_request(scope, replaying(body, receive), send)


async def _caller_of(request: Request) -> Caller:
    assert request.request is not None
    return cast(Caller, request.request.scope["caller"])
