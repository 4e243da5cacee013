"""Reads arguments as clients and people really send them."""

import re
from typing import Any

import msgspec

from xgate.model.faults import InvalidArgument, shown
from xgate.tools.schemas import Schema
from xgate.tools.table import A, Tool

ADDED_BY_CLIENTS = frozenset({"toolCallId", "wait_for_previous"})
LARGEST_EXACT = 2**53 - 1
YES_OR_NO = {"yes": True, "on": True, "no": False, "off": False}


def read_arguments(tool: Tool[A], given: dict[str, Any]) -> A:
    try:
        return msgspec.convert(given, tool.arguments)
    except msgspec.ValidationError:
        pass  # most calls are clean, so tidying waits until it is needed

    schemas: dict[str, Schema] = tool.input_schema["properties"]
    tidied = {}
    for name, value in given.items():
        if name in schemas:
            if value is not None:
                tidied[name] = _tidy(name, value, schemas[name])
        elif name not in ADDED_BY_CLIENTS:
            known = ", ".join(schemas) or "none"
            raise InvalidArgument(f"{tool.name} has no argument {shown(name)}. It takes: {known}.")
    try:
        return msgspec.convert(tidied, tool.arguments, strict=False)
    except msgspec.ValidationError as error:
        raise InvalidArgument(_explain(str(error), schemas)) from None


def as_text(name: str, value: object) -> str:
    """A value that should be a string. A whole number will do, unless it may have been rounded."""
    if isinstance(value, str):
        return value
    if isinstance(value, int | float) and not isinstance(value, bool):
        if abs(value) > LARGEST_EXACT:
            raise InvalidArgument(
                f"`{name}` came as a number so large that it may have been rounded on the way. "
                "Send it as a string, in quotes."
            )
        if isinstance(value, int):
            return str(value)
    raise InvalidArgument(f"`{name}` must be a string.")


def _tidy(name: str, value: Any, schema: Schema) -> Any:
    if schema["type"] == "string":
        text = as_text(name, value)
        return text.strip().lower() if "enum" in schema else text
    if not isinstance(value, str):
        return value
    if schema["type"] != "array":
        word = value.strip().lower()
        return YES_OR_NO.get(word, word) if schema["type"] == "boolean" else word
    try:
        items = msgspec.json.decode(value, type=list[Any])  # some clients send JSON as text
    except (msgspec.MsgspecError, RecursionError):
        return [item for item in re.split(r"[\s,]+", value) if item]
    return [str(item) if type(item) is int else item for item in items]  # text rounds no ID


def _explain(error: str, schemas: dict[str, Schema]) -> str:
    if missing := re.search(r"missing required field `(\w+)`", error):
        return f"`{missing[1]}` is required. {schemas[missing[1]].get('description', '')}".strip()
    reason, _, at = error.rpartition(" - at `$.")
    if not reason:
        return error
    name = at.rstrip("`")
    schema = schemas.get(name, {})
    if choices := schema.get("enum"):
        return f"`{name}` must be one of: {', '.join(choices)}."
    if schema.get("type") == "boolean":
        return f"`{name}` must be true or false."
    if most := re.search(r"`array` of length <= (\d+)", reason):
        return f"`{name}` takes at most {most[1]} items. Split them over several calls."
    return f"`{name}` is invalid. {reason.replace(' | null', '')}."
