"""The base of everything that a caller is sent."""

from typing import ClassVar

import msgspec


class Record(msgspec.Struct, frozen=True, omit_defaults=True):
    """An immutable value whose JSON leaves out every field that is at its default.

    So give "unknown" as the default (None, "", () or False), and no default to a field that
    must always appear.
    """

    notes_when_cut: ClassVar[tuple[str, ...]] = ()  # added to the usual ones, if it must be fitted
