"""uvicorn's HTTP connection, with one write for each reply and no timer for each request."""

import asyncio
from typing import Any, cast

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol


class Connection(HttpToolsProtocol):
    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self.transport = cast(asyncio.Transport, _JoinedWrites(transport, self.loop))
        # Each request gets this as scope["state"]. ASGI's own way to learn it costs a task.
        self.app_state = {"hung_up": transport.is_closing}
        self._watch_for_silence()

    def connection_lost(self, exc: Exception | None) -> None:
        self._watch.cancel()
        super().connection_lost(exc)

    def on_response_complete(self) -> None:
        if self.pipeline:
            super().on_response_complete()
        elif not self.transport.is_closing():
            self.flow.resume_reading()

    def _watch_for_silence(self) -> None:
        """Closes a connection that begins no request for a whole period, or never ends one."""
        latest = self.cycle

        def look() -> None:
            cycle = self.cycle
            answering = cycle and not cycle.more_body and not cycle.response_complete
            if answering or cycle is not latest:
                self._watch_for_silence()
            else:
                self.transport.close()

        self._watch = self.loop.call_later(self.timeout_keep_alive, look)


class _JoinedWrites:
    """Holds what is written until the loop's next turn, so that head and body leave together."""

    def __init__(self, transport: asyncio.Transport, loop: asyncio.AbstractEventLoop) -> None:
        self._transport = transport
        self._call_soon = loop.call_soon
        self._unsent: list[bytes] = []
        self.is_closing = transport.is_closing

    def write(self, data: bytes) -> None:
        if not self._unsent:
            self._call_soon(self._send)
        self._unsent.append(data)

    def close(self) -> None:
        self._send()
        self._transport.close()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._transport, name)

    def _send(self) -> None:
        parts, self._unsent = self._unsent, []
        if parts and not self.is_closing():
            self._transport.writelines(parts)
