"""The SDK's server over our dispatcher, for stdio and for what the direct lane passes on."""

from collections.abc import Awaitable, Callable
from functools import cache
from itertools import count
from typing import Any

import mcp_types as types
import msgspec
from mcp.server.caching import CacheHint
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.shared.exceptions import MCPError

from xgate.config.tenants import Caller
from xgate.config.version import version
from xgate.model.faults import Fault, Unauthorized, UnknownTool
from xgate.model.image import Image
from xgate.tools.dispatcher import Answer, Dispatcher
from xgate.tools.instructions import INSTRUCTIONS
from xgate.tools.table import AnyTool
from xgate.transports.mcp_results import result_fields

Request = ServerRequestContext[Any, Any]


def mcp_server(dispatcher: Dispatcher, identify: Callable[[Request], Awaitable[Caller]]) -> Server:
    @cache
    def listed(name: str) -> types.Tool:
        return _describe(dispatcher.tools[name])

    async def caller_of(request: Request) -> Caller:
        try:
            return await identify(request)
        except Unauthorized as fault:
            raise MCPError(types.INVALID_REQUEST, f"{fault.code}: {fault.message}") from None

    async def list_tools(request: Request, _: object) -> types.ListToolsResult:
        tools = dispatcher.tools_for(await caller_of(request))
        return types.ListToolsResult(tools=[listed(tool.name) for tool in tools])

    async def call_tool(request: Request, params: types.CallToolRequestParams) -> Any:
        steps = count(1)

        async def progress(message: str) -> None:
            await request.session.report_progress(next(steps), message=message)

        hung_up = request.request.scope["state"]["hung_up"] if request.request else None
        answer: Answer | Fault
        try:
            caller = await identify(request)
            answer = await dispatcher.call(
                caller, params.name, params.arguments or {}, progress, hung_up=hung_up
            )
        except UnknownTool as fault:
            raise MCPError(types.INVALID_PARAMS, f"{fault.code}: {fault.message}") from None
        except Fault as fault:
            answer = fault
        # The SDK checks a plain dict just as well, and a model would only be dumped to one.
        return msgspec.json.decode(
            b"".join((b'{"resultType":"complete",', *result_fields(answer), b"}"))
        )

    server: Server = Server(
        "xgate",
        version=version(),
        instructions=INSTRUCTIONS,
        cache_hints={"tools/list": CacheHint(ttl_ms=60_000, scope="private")},
        # No argument is mirrored in a header. Without this, each call lists the tools to check.
        get_tool_input_schema=lambda _: None,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )
    server.middleware.clear()  # OpenTelemetry, which nothing here collects
    return server


def _describe(tool: AnyTool) -> types.Tool:
    return types.Tool(
        name=tool.name,
        title=tool.title,
        description=tool.description,
        input_schema=tool.input_schema,
        output_schema=None if tool.result is Image else _with_notice(tool.output_schema),
        annotations=types.ToolAnnotations(
            title=tool.title,
            read_only_hint=tool.read_only,
            destructive_hint=tool.destructive,
            idempotent_hint=tool.idempotent,
            open_world_hint=True,
        ),
    )


def _with_notice(schema: dict[str, Any]) -> dict[str, Any]:
    return schema | {"properties": {"notice": {"type": "string"}, **schema["properties"]}}
