"""The yardstick: the official SDK's bare server, answering from a table, with no key, limit or log.

python peer.py [--fastmcp] ANSWERS.json PORT|stdio
"""

import inspect
import json
import sys
from pathlib import Path
from typing import Any


def tools_in(answers):
    """A function for each tool in `answers`, which lists [tool, arguments, result]."""
    tables = {}
    for tool, arguments, result in answers:
        tables.setdefault(tool, []).append((arguments, result))
    return {tool: _lookup(rows) for tool, rows in tables.items()}


def _lookup(rows):
    kinds = {name: type(value) for arguments, _ in rows for name, value in arguments.items()}
    results = {repr([arguments.get(name) for name in kinds]): result for arguments, result in rows}

    async def tool(**arguments):
        return results[repr([arguments[name] for name in kinds])]

    returns = dict[str, Any]
    if isinstance(rows[0][1], list):  # content blocks with no structured copy: a picture
        from mcp_types import CallToolResult

        returns = CallToolResult
        results = {name: CallToolResult(content=blocks) for name, blocks in results.items()}

    tool.__annotations__ = kinds | {"return": returns}
    tool.__signature__ = inspect.Signature(
        [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=kind)
            for name, kind in kinds.items()
        ],
        return_annotation=returns,
    )
    return tool


def serve_with_sdk(tools, listing, where):
    from mcp.server.mcpserver import MCPServer
    from mcp_types import Tool

    listed = [Tool.model_validate(tool) for tool in listing or []]

    class SameListing(MCPServer):
        async def list_tools(self):
            return listed

    server = (SameListing if listing else MCPServer)("peer", log_level="ERROR")
    for name, tool in tools.items():
        server.add_tool(tool, name=name)
    if where == "stdio":
        server.run("stdio")
    else:
        _listen(server.streamable_http_app(stateless_http=True, json_response=True), where)


def serve_with_fastmcp(tools, _, port):
    from fastmcp import FastMCP

    server = FastMCP("peer")
    for name, tool in tools.items():
        server.tool(tool, name=name)
    _listen(server.http_app(stateless_http=True, json_response=True), port)


def _listen(app, port):
    import uvicorn

    uvicorn.run(app, port=int(port), log_level="error", access_log=False)


if __name__ == "__main__":
    *flags, answers_file, where = sys.argv[1:]
    given = json.loads(Path(answers_file).read_text())
    serve = serve_with_fastmcp if "--fastmcp" in flags else serve_with_sdk
    serve(tools_in(given["answers"]), given["listing"], where)
