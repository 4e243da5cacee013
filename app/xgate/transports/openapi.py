"""The OpenAPI description of REST, made from the tool table."""

from collections.abc import Iterable
from typing import Any

from xgate.config.version import version
from xgate.tools.schemas import Schema
from xgate.tools.table import AnyTool
from xgate.transports.rest import PREFIX

TEXT = {"type": "string"}
ERROR = {
    "type": "object",
    "required": ["error"],
    "properties": {
        "error": {
            "type": "object",
            "required": ["code", "message"],
            "properties": {"code": TEXT, "message": TEXT},
        }
    },
}


def openapi(tools: Iterable[AnyTool], needs_key: bool) -> dict[str, Any]:
    return {
        "openapi": "3.1.0",
        "info": {"title": "xgate", "version": version()},
        "paths": {PREFIX + tool.name: {"post": _operation(tool)} for tool in tools},
        "components": {
            "schemas": {"Error": ERROR},
            "securitySchemes": {"key": {"type": "http", "scheme": "bearer"}},
        },
        "security": [{"key": []}] if needs_key else [],
    }


def _operation(tool: AnyTool) -> dict[str, Any]:
    error = {"$ref": "#/components/schemas/Error"}
    return {
        "operationId": tool.name,
        "summary": tool.title,
        "description": tool.description,
        "requestBody": {"required": True, **_json(tool.input_schema)},
        "responses": {
            "200": {"description": "The result.", **_json(tool.output_schema)},
            "default": {"description": "What went wrong, and what to do.", **_json(error)},
        },
    }


def _json(schema: Schema) -> dict[str, Any]:
    return {"content": {"application/json": {"schema": schema}}}
