"""The yardstick: the official SDK's bare server, answering from a table, with no key, limit or log.

python -m tests.bench.peer ANSWERS.json PORT|stdio
"""

import inspect
import json
import sys
from pathlib import Path
from typing import Any


def tools_in(answers_file):
    """A function for each tool of the file, which lists [tool, arguments, result]."""
    tables = {}
    for tool, arguments, result in json.loads(Path(answers_file).read_text()):
        tables.setdefault(tool, []).append((arguments, result))
    return {tool: _lookup(rows) for tool, rows in tables.items()}


def _lookup(rows):
    kinds = {name: type(value) for arguments, _ in rows for name, value in arguments.items()}
    results = {repr([arguments.get(name) for name in kinds]): result for arguments, result in rows}

    async def tool(**arguments):
        return results[repr([arguments[name] for name in kinds])]

    tool.__annotations__ = kinds | {"return": dict[str, Any]}
    tool.__signature__ = inspect.Signature(
        [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=kind)
            for name, kind in kinds.items()
        ],
        return_annotation=dict[str, Any],
    )
    return tool


def main(answers_file, where):
    from mcp.server.mcpserver import MCPServer

    server = MCPServer("peer", log_level="ERROR")
    for name, tool in tools_in(answers_file).items():
        server.add_tool(tool, name=name)
    if where == "stdio":
        server.run("stdio")
        return
    import uvicorn

    app = server.streamable_http_app(stateless_http=True, json_response=True)
    uvicorn.run(app, port=int(where), log_level="error", access_log=False)


if __name__ == "__main__":
    main(*sys.argv[1:])
