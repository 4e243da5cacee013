"""A picture. MCP sends it as an image block; everywhere else it is JSON."""

from functools import cached_property

from xgate.model.record import Record


class Image(Record, frozen=True, kw_only=True, dict=True):
    mime_type: str
    data: str  # base64
    alt: str | None = None
    notes: tuple[str, ...] = ()

    @cached_property
    def data_bytes(self) -> bytes:
        """Kept with a cached picture, since copying it is most of the cost of sending it."""
        return self.data.encode()
