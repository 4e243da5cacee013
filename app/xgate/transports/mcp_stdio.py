"""MCP for one local client, on standard input and output."""

from collections.abc import Callable

from mcp.server.stdio import stdio_server

from xgate.config.tenants import Caller
from xgate.tools.dispatcher import Dispatcher
from xgate.transports.mcp_server import Request, mcp_server


async def serve_stdio(dispatcher: Dispatcher, current_caller: Callable[[], Caller]) -> None:
    async def identify(_: Request) -> Caller:
        return current_caller()  # asked each time, since the key may expire or be revoked

    server = mcp_server(dispatcher, identify)
    async with stdio_server() as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())
