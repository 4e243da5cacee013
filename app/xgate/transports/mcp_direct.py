"""The direct lane: a well-formed call to a quick tool skips the SDK, for several times the speed.

Anything else is declined and becomes the SDK's. A property test holds both lanes' replies equal.
"""

from functools import lru_cache
from typing import Any, Literal

import msgspec
from mcp.shared.inbound import InboundModernRoute, classify_inbound_request
from mcp_types import CallToolRequestParams
from mcp_types.methods import validate_client_request
from mcp_types.version import HANDSHAKE_PROTOCOL_VERSIONS, LATEST_HANDSHAKE_VERSION

from xgate.config.tenants import Caller
from xgate.config.version import version
from xgate.model.faults import Fault
from xgate.tools.dispatcher import Answer, Dispatcher
from xgate.transports.mcp_results import encode, result_fields

LEGACY = frozenset({None, *(revision.encode() for revision in HANDSHAKE_PROTOCOL_VERSIONS)})
LONGEST_META = 4096


class Params(msgspec.Struct, forbid_unknown_fields=True, gc=False):
    name: str
    arguments: dict[str, Any] = {}
    meta: msgspec.Raw = msgspec.field(default=msgspec.Raw(), name="_meta")


class ToolCall(msgspec.Struct, forbid_unknown_fields=True, gc=False):
    jsonrpc: Literal["2.0"]
    id: int | str
    method: Literal["tools/call"]
    params: Params


_decode = msgspec.json.Decoder(ToolCall).decode


def tool_call_in(body: bytes) -> ToolCall | None:
    try:
        return _decode(body)
    except (msgspec.MsgspecError, ValueError, RecursionError):
        return None


class DirectLane:
    def __init__(self, dispatcher: Dispatcher) -> None:
        self._dispatcher = dispatcher
        server_info = {
            "io.modelcontextprotocol/serverInfo": {"name": "xgate", "version": version()}
        }
        self._modern_fields = b',"resultType":"complete","_meta":' + encode(server_info)
        # A client sends the same envelope call after call, so the SDK's verdict is remembered.
        self._sdk_accepts = lru_cache(maxsize=1024)(_sdk_accepts)

    def takes(
        self, caller: Caller, call: ToolCall, revision: bytes | None, method: bytes, name: bytes
    ) -> bool:
        """The last three are what the routing headers say."""
        tool, meta = self._dispatcher.tools.get(call.params.name), call.params.meta
        return (
            tool is not None
            and not tool.slow
            and tool.allows(caller)
            and len(meta) <= LONGEST_META
            and self._sdk_accepts(tool.name, bytes(meta), revision, method[:200], name[:200])
        )

    def reply(
        self, call: ToolCall, answer: Answer | Fault, revision: bytes | None
    ) -> tuple[bytes, ...]:
        """The JSON-RPC response, in pieces."""
        era = b"" if revision in LEGACY else self._modern_fields
        opening = b'{"jsonrpc":"2.0","id":%b,"result":{' % encode(call.id)
        return opening, *result_fields(answer), era, b"}}"


def _sdk_accepts(
    name: str, meta: bytes, revision: bytes | None, method_header: bytes, name_header: bytes
) -> bool:
    """Whether the SDK would run this call, judged by the SDK's own checks."""
    try:
        params: dict[str, Any] = {"name": name}
        if meta:
            params["_meta"] = msgspec.json.decode(meta)
        spoken = revision.decode() if revision is not None else LATEST_HANDSHAKE_VERSION
        if revision not in LEGACY:
            routing = {
                "mcp-protocol-version": spoken,
                "mcp-method": method_header.decode(),
                "mcp-name": name_header.decode(),
            }
            route = classify_inbound_request(
                {"method": "tools/call", "params": params}, headers=routing
            )
            if not isinstance(route, InboundModernRoute):
                return False
        validate_client_request("tools/call", spoken, params)
        CallToolRequestParams.model_validate(params, by_name=False)
    except (ValueError, msgspec.MsgspecError, RecursionError):
        return False
    return True
