"""The ASGI application. Tool calls are routed here, ahead of Starlette, which serves the rest."""

from collections.abc import Sequence

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import BaseRoute, Route
from starlette.types import Receive, Scope, Send

from xgate.model.faults import Fault, MethodNotAllowed, NotFound, Unauthorized
from xgate.telemetry.context import Context
from xgate.tools.dispatcher import Dispatcher
from xgate.transports import rest
from xgate.transports.guard import ClientGone, Guard, Headers, read_body, replaying
from xgate.transports.home import mcp_url
from xgate.transports.mcp_http import McpEndpoint
from xgate.transports.openapi import openapi
from xgate.transports.replies import fault_headers, fault_json, send_json

# Both spellings are served, since a redirect makes some clients drop their key.
MCP_PATHS = frozenset({"/mcp", "/mcp/"})
# Ready even while Redis is away: reads go on, and every replica would drop out together.
PROBE_PATHS = frozenset({"/healthz", "/readyz"})


class HttpApp:
    def __init__(
        self,
        guard: Guard,
        dispatcher: Dispatcher,
        mcp: McpEndpoint,
        routes: Sequence[BaseRoute],
        context: Context,
    ) -> None:
        self._guard = guard
        self._dispatcher = dispatcher
        self._mcp = mcp
        self._context = context
        self._pages = Starlette(
            routes=[Route("/openapi.json", self._openapi), *routes],
            exception_handlers={404: self._astray, 405: self._astray},
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        path: str = scope["path"]
        if path in PROBE_PATHS:
            await send_json(send, 200, b'{"status":"ok"}')
            return
        headers: Headers = dict(scope["headers"])
        try:
            self._guard.check_address(path, headers)
            is_mcp = path in MCP_PATHS
            if not is_mcp and not path.startswith(rest.PREFIX):
                body = await read_body(headers, receive)
                await self._pages(scope, replaying(body, receive), send)
                return
            caller = await self._guard.identify(headers)
            if scope["method"] != "POST":
                raise MethodNotAllowed("Send a POST. For client set-up, open / in a browser.")
            body = await read_body(headers, receive)
            if is_mcp:
                await self._mcp.answer(caller, headers, body, scope, receive, send)
                return
            arguments = rest.arguments_in(body)
        except ClientGone:
            return
        except Fault as fault:
            self._context.metrics.refused.labels(fault.code).inc()
            await self._send_fault(send, fault, headers)
            return

        tool = path.removeprefix(rest.PREFIX).removesuffix("/")
        try:
            answer = await rest.call_as_json(
                self._dispatcher, caller, tool, arguments, hung_up=scope["state"]["hung_up"]
            )
        except Fault as fault:
            await self._send_fault(send, fault, headers)
        else:
            await send_json(send, 200, answer)

    async def _send_fault(self, send: Send, fault: Fault, headers: Headers) -> None:
        extra = fault_headers(fault)
        if isinstance(fault, Unauthorized):
            fault = self._guard.explained(fault, headers)
            extra.append((b"www-authenticate", self._guard.challenge(headers)))
        await send_json(send, fault.status, fault_json(fault), extra)

    async def _astray(self, request: Request, error: Exception) -> Response:
        """Most often this is a client that was given the address without /mcp, or with /sse."""
        assert isinstance(error, HTTPException)
        kind = NotFound if error.status_code == 404 else MethodNotAllowed
        url = mcp_url(self._context.settings, request) or "/mcp"
        fault = kind(f"This path takes no {request.method}. The MCP URL is {url}")
        return Response(fault_json(fault), fault.status, error.headers, "application/json")

    async def _openapi(self, request: Request) -> Response:
        """The caller's own tools or, without a key, all that xgate has."""
        try:
            caller = await self._guard.identify(dict(request.scope["headers"]))
        except Unauthorized:
            return JSONResponse(openapi(self._dispatcher.tools.values(), needs_key=True))
        except Fault as fault:  # left to rise, Starlette would answer 500 first
            return Response(fault_json(fault), fault.status, media_type="application/json")
        tools = self._dispatcher.tools_for(caller)
        return JSONResponse(openapi(tools, needs_key=bool(caller.credentials)))
