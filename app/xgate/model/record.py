"""The base of everything that a caller is sent."""

import msgspec


class Record(msgspec.Struct, frozen=True, omit_defaults=True):
    """An immutable value whose JSON leaves out every field that is at its default.

    So give "unknown" as the default (None, "", () or False), and no default to a field that
    must always appear.
    """
