"""A picture. MCP sends it as an image block; everywhere else it is JSON."""

from xgate.model.record import Record


class Image(Record, frozen=True, kw_only=True):
    mime_type: str
    data: str  # base64
    alt: str | None = None
    notes: tuple[str, ...] = ()
