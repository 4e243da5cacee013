"""Writes the reference in docs/tools.md from the tool table: `uv run python -m tests.reference`."""

import asyncio
import json
import tempfile
from pathlib import Path

from tests.support.world import World

PAGE = Path(__file__).parents[1] / "docs/tools.md"
MARK = "<!-- What follows is generated: uv run python -m tests.reference -->\n"


async def page_as_it_should_be(world):
    tools = (await world.start()).gateway.dispatcher.tools.values()
    written_by_hand = PAGE.read_text(encoding="utf-8").partition(MARK)[0]
    return written_by_hand + MARK + "".join(map(_section, tools))


def _section(tool):
    lines = ["", f"### `{tool.name}`", "", tool.description, ""]
    if arguments := tool.input_schema.get("properties"):
        lines += ["| Argument | Type | Default | Meaning |", "|---|---|---|---|"]
        required = tool.input_schema.get("required", [])
        lines += [_row(name, schema, name in required) for name, schema in arguments.items()]
        lines += [""]
    fields = ", ".join(f"`{name}`" for name in tool.output_schema["properties"])
    result = "a post" if tool.result.__name__ == "Post" else fields
    return "\n".join([*lines, f"Scope: `{tool.scope}`. Result: {result}.", ""])


def _row(name, schema, required):
    kind = ", ".join(f"`{choice}`" for choice in schema.get("enum", [])) or schema["type"]
    least, most = (schema.get(f"{end}imum", schema.get(f"{end}Items")) for end in ("min", "max"))
    if most is not None:
        kind += f", {least or 0} to {most}"
    default = f"`{json.dumps(schema['default'])}`" if "default" in schema else ""
    meaning = schema.get("description", "").replace("|", "\\|")
    return f"| `{name}` | {kind} | {'required' if required else default} | {meaning} |"


async def main():
    with tempfile.TemporaryDirectory() as folder:
        async with World(Path(folder), None) as world:
            PAGE.write_text(await page_as_it_should_be(world), encoding="utf-8")


if __name__ == "__main__":
    asyncio.run(main())
