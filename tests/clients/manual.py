"""Writes each client's set-up into docs/clients.md: `uv run python -m tests.clients.manual`."""

import re
from pathlib import Path

from xgate.transports.client_setup import setups, stdio_setups

PAGE = Path(__file__).parents[2] / "docs/clients.md"
GENERATED = re.compile(r"(<!-- Generated: .*?-->\n).*?(<!-- End)", re.DOTALL)


def page_as_it_should_be():
    parts = iter([setups("https://xgate.example.org/mcp", "sign_in"), stdio_setups()])
    return GENERATED.sub(
        lambda found: f"{found[1]}{''.join(map(_section, next(parts)))}\n{found[2]}",
        PAGE.read_text(encoding="utf-8"),
    )


def _section(setup):
    text = f"\n### {setup.client}\n"
    for step in setup.steps:
        text += f"\n{step.text}\n"
        if step.code:
            text += f"\n```{step.language}\n{step.code}\n```\n"
    return text


if __name__ == "__main__":
    PAGE.write_text(page_as_it_should_be(), encoding="utf-8")
