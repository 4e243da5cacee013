"""What commands share: an event loop, and printing as a table or as JSON."""

import sys
from collections.abc import Coroutine, Sequence
from typing import Any, TypeVar

import typer

T = TypeVar("T")


def run(work: Coroutine[Any, Any, T]) -> T:
    if sys.platform == "win32":
        import asyncio

        return asyncio.run(work)
    import uvloop

    return uvloop.run(work)


def print_table(heading: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    """Columns that are never wrapped or cut, so that a pipe gets every value whole."""
    lines = [["-" if cell is None else str(cell) for cell in row] for row in (heading, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    typer.echo("\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines))


def print_json(value: object) -> None:
    import json

    import msgspec

    typer.echo(json.dumps(msgspec.to_builtins(value), indent=2))  # ASCII, so a terminal is safe
