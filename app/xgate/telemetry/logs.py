"""Structured logs that can never hold up a call."""

import contextlib
import logging
import threading
import traceback
from collections import deque
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import TextIO, cast

import msgspec
import structlog
from prometheus_client import Counter
from structlog.typing import EventDict, FilteringBoundLogger, Processor, WrappedLogger

Log = FilteringBoundLogger

MOST_LINES = 20_000
WRITE_EVERY = 0.05

_encode = msgspec.json.Encoder(enc_hook=str).encode


class LogBuffer:
    """Holds lines for a thread to write, because a write to an unread pipe blocks for ever."""

    def __init__(self, stream: TextIO, dropped: Counter) -> None:
        self._stream = stream
        self._dropped = dropped
        self._lines: deque[bytes] = deque()
        self._closing = threading.Event()
        self._writer = threading.Thread(target=self._keep_writing, name="logs", daemon=True)
        self._writer.start()

    def add(self, line: bytes) -> None:
        if len(self._lines) < MOST_LINES:
            self._lines.append(line)
        else:
            self._dropped.inc()

    debug = info = warning = error = critical = add

    def close(self) -> None:
        self._closing.set()
        self._writer.join(timeout=1)

    def _keep_writing(self) -> None:
        # A stream of our own: at exit, Python waits for the lock of sys.stderr.
        with open(self._stream.fileno(), "wb", buffering=0, closefd=False) as out:
            closing = False
            while not closing:
                closing = self._closing.wait(WRITE_EVERY)
                lines = [self._lines.popleft() for _ in range(len(self._lines))]
                unwritten = b"\n".join([*lines, b""])
                try:
                    while unwritten:
                        unwritten = unwritten[out.write(unwritten) or 0 :]
                except OSError:
                    self._dropped.inc(len(lines))


class _LibraryLogs(logging.Handler):
    """Sends the libraries' warnings through the buffer too."""

    def __init__(self, log: Log) -> None:
        super().__init__(logging.WARNING)
        self._log = log

    def emit(self, record: logging.LogRecord) -> None:
        # Libraries quote requests in their messages, so only the place is logged.
        self._log.warning(
            "library_warning",
            library=record.name,
            at=f"{record.funcName}:{record.lineno}",
            exc_info=record.exc_info[1] if record.exc_info else None,
        )


def _stamp(_: WrappedLogger, level: str, event: EventDict) -> EventDict:
    event["level"] = level
    event["timestamp"] = datetime.now(UTC)
    if error := event.pop("exc_info", None):
        # An exception's message may hold a query or a secret. Its type and path cannot.
        event["error"] = type(error).__name__
        steps = traceback.walk_tb(error.__traceback__)
        event["trace"] = [f"{frame.f_globals.get('__name__')}:{line}" for frame, line in steps]
    return event


def _as_json(_: WrappedLogger, __: str, event: EventDict) -> bytes:
    return _encode(event)


def _as_text() -> Processor:
    render = structlog.dev.ConsoleRenderer()
    return lambda logger, level, event: render(logger, level, event).encode(errors="replace")


@contextlib.contextmanager
def open_log(stream: TextIO, level: str, dropped: Counter) -> Iterator[Log]:
    """A logger of JSON lines, or of readable ones on a terminal."""
    buffer = LogBuffer(stream, dropped)
    render: Processor = _as_text() if stream.isatty() else _as_json
    logger = structlog.wrap_logger(
        buffer, [_stamp, render], structlog.make_filtering_bound_logger(level)
    )
    log = cast(Log, logger.bind())
    libraries = _LibraryLogs(log)
    logging.root.addHandler(libraries)
    try:
        yield log
    finally:
        logging.root.removeHandler(libraries)
        buffer.close()
