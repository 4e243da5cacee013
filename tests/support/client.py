"""A caller of a running gateway, through its front doors."""

import contextlib
import json
from dataclasses import dataclass

LEGACY, MODERN = "2025-11-25", "2026-07-28"
MODERN_META = {
    "io.modelcontextprotocol/protocolVersion": MODERN,
    "io.modelcontextprotocol/clientCapabilities": {},
}


class ToolError(Exception):
    """A tool error, a refusal by the guard, or an unknown tool. Its text is `code: message`."""

    def __init__(self, text):
        super().__init__(text)
        self.code, _, self.message = text.partition(": ")


@dataclass
class Response:
    status: int
    headers: dict
    body: bytes

    def json(self):
        return json.loads(self.body)


def mcp_request(method, params=None, revision=LEGACY):
    """The body and headers of a well-formed request in either era."""
    params = dict(params or {})
    headers = {
        "Content-Type": "application/json",
        "Accept": "application/json",
        "MCP-Protocol-Version": revision,
    }
    if revision == MODERN:
        params["_meta"] = MODERN_META | params.get("_meta", {})
        headers["Mcp-Method"] = method
        if "name" in params:
            headers["Mcp-Name"] = params["name"]
    return {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}, headers


class Client:
    def __init__(self, session, url, key=None):
        self._session = session
        self.url = url
        self.headers = {"Authorization": f"Bearer {key}"} if key else {}

    async def send(self, method, path, headers=None, **options):
        headers = self.headers | (headers or {})
        async with self._session.request(
            method, self.url + path, headers=headers, allow_redirects=False, **options
        ) as response:
            return Response(response.status, response.headers, await response.read())

    async def rest(self, tool, /, **arguments):
        return await self.send("POST", f"/api/v1/{tool}", json=arguments)

    async def rpc(self, method, params=None, revision=LEGACY):
        body, headers = mcp_request(method, params, revision)
        return await self.send("POST", "/mcp", headers, json=body)

    async def tools(self):
        listed = (await self.rpc("tools/list")).json()["result"]["tools"]
        return {tool["name"]: tool for tool in listed}

    async def call(self, tool, /, **arguments):
        """The result over MCP, without its notice. Raises ToolError."""
        reply = (await self.rpc("tools/call", {"name": tool, "arguments": arguments})).json()
        if error := reply.get("error"):
            named = isinstance(error["code"], str)
            raise ToolError(f"{error['code']}: {error['message']}" if named else error["message"])
        result = reply["result"]
        if result["isError"]:
            raise ToolError(result["content"][0]["text"])
        structured = result["structuredContent"]
        assert json.loads(result["content"][0]["text"]) == structured
        assert structured.pop("notice")
        return structured

    async def outcome(self, tool, /, **arguments):
        """The error's code, or `ok`."""
        try:
            await self.call(tool, **arguments)
        except ToolError as error:
            return error.code
        return "ok"

    async def error(self, tool, /, **arguments):
        """The ToolError of a call that must fail."""
        try:
            result = await self.call(tool, **arguments)
        except ToolError as error:
            return error
        raise AssertionError(f"expected a failure, got {result}")

    @contextlib.asynccontextmanager
    async def official(self, **options):
        """The official SDK's client, connected over HTTP."""
        import httpx2
        import mcp
        from mcp.client.streamable_http import streamable_http_client

        async with httpx2.AsyncClient(headers=self.headers, timeout=60) as http:
            transport = streamable_http_client(f"{self.url}/mcp", http_client=http)
            async with mcp.Client(transport, **options) as client:
                yield client
