"""Keeps the comments above a TOML table with that table, through an edit.

tomlkit counts them as the end of the table before, so it would move or delete them with that one.
"""

import re
from collections.abc import Mapping

# A header, and the comment or blank lines above it. Comments that touch the values above and are
# followed by a blank line are those values' own, so the search starts at a blank line if it can.
_TABLE = re.compile(
    r"^(?P<above>(?:[ \t]*\n(?:[ \t]*(?:#.*)?\n)*|(?:[ \t]*#.*\n)*))(?P<header>[ \t]*\[.*)",
    re.MULTILINE,
)


def lift_comments(text: str) -> tuple[str, dict[str, str]]:
    """The text with only a blank line above each header, and what stood there, by header."""
    above = {table["header"]: table["above"] for table in _TABLE.finditer(text)}
    return _TABLE.sub(r"\n\g<header>", text), above


def restore_comments(text: str, above: Mapping[str, str]) -> str:
    """A removed table takes the comment that touched it. One set apart passes to the next."""
    kept = {table["header"] for table in _TABLE.finditer(text)}
    restored, orphans = {}, ""
    for place, (header, lines) in enumerate(above.items()):
        if header in kept:
            restored[header], orphans = orphans + lines, ""
        else:
            # The first may well be about the whole file.
            apart = lines if place == 0 else re.sub(r"(?m)(^[ \t]*#.*\n)+\Z", "", lines)
            orphans += f"{apart.rstrip()}\n" if apart.strip() else ""

    def restore(table: re.Match[str]) -> str:
        stray = f"{table['above'].rstrip()}\n" if table["above"].strip() else ""
        return stray + restored.get(table["header"], "\n") + table["header"]

    return (_TABLE.sub(restore, text) + orphans).lstrip("\n")
