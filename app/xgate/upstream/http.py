"""The HTTP runner: every request to a source, on its allowance, deadline and cooldown."""

import contextlib
import time
from collections import Counter
from collections.abc import AsyncIterator, Callable
from typing import TYPE_CHECKING, TypeVar

import msgspec

from xgate.config.errors import ConfigError
from xgate.config.settings import SOURCES
from xgate.model.faults import (
    Fault,
    RateLimited,
    SourceBlocked,
    SourceChanged,
    SourceDown,
    SourceFailure,
    SourceSkipped,
    SourceThrottled,
    SourceUnsure,
)
from xgate.store.allowances import Allowances
from xgate.telemetry.context import Context
from xgate.upstream.exchange import Reply, Request

if TYPE_CHECKING:
    from xgate.upstream.client import Client

T = TypeVar("T")

FAILURES_BEFORE_REST = 5
REST_SECONDS = {"down": 15, "changed": 15, "throttled": 60, "blocked": 300}
LONGEST_REST = 24 * 3600
OUTCOMES = ("ok", "unsure", "skipped", *REST_SECONDS)

# What reading a reply of the wrong shape raises.
MISREAD = (
    msgspec.MsgspecError,
    ValueError,
    TypeError,
    LookupError,
    AttributeError,
    ArithmeticError,
    RecursionError,
)


class Http:
    def __init__(self, allowances: Allowances, context: Context) -> None:
        self._allowances = allowances
        self._context = context
        self._sources = {name: context.settings.source(name) for name in SOURCES}
        self._client: Client | None = None
        self._failures: Counter[str] = Counter()  # in a row
        for source in filter(self.is_on, SOURCES):
            for outcome in OUTCOMES:  # so that an alert sees the first failure as an increase
                context.metrics.source_requests.labels(source, outcome)

    def is_on(self, source: str) -> bool:
        return self._sources[source].url is not None

    def open(self) -> "Client":
        """The client, made on first use since the HTTP libraries are slow to import."""
        if self._client is None:
            from xgate.upstream.client import Client

            try:
                self._client = Client(self._context.settings.user_agent)
            except OSError:
                raise ConfigError("SSL_CERT_FILE does not name a file of certificates") from None
        return self._client

    async def ask(
        self,
        source: str,
        tenant: str,
        request: Request,
        parse: Callable[[Reply], T],
        *,
        leave: float = 0,
        private: bool = False,
        heard: Callable[[Reply], None] | None = None,
    ) -> T:
        """What `parse` makes of the source's reply. HTTP 429 and 5xx never reach `parse`.

        `leave` is the part of the allowance that this request must leave for other jobs.
        `private` is for a tenant's own credentials: it gets an allowance and rests of its own.
        `heard` sees every reply first, whatever its status, and may raise as `parse` does.
        Raises SourceFailure, RateLimited, or the Fault that `parse` raised.
        """
        _, url, rate = self._sources[source]
        account = f"{source}:{tenant}" if private else source
        async with self._watching(source, account):
            if url is None:
                raise SourceSkipped("turned off")
            await self._allowances.draw(account, rate.as_ceiling(), tenant, leave, private)
            client, started = self.open(), time.perf_counter()
            try:
                reply = await client.send(url, request, self._context.settings.timeout)
            finally:
                took = time.perf_counter() - started
                self._context.metrics.source_seconds.labels(source).observe(took)
            if heard is not None:
                heard(reply)
            if reply.status == 429:
                raise SourceThrottled("it is limiting our requests", retry_after(reply))
            if reply.status >= 500:
                raise SourceDown(f"it answered HTTP {reply.status}")
            try:
                return parse(reply)
            except MISREAD:
                raise SourceChanged("its reply was not in a known shape") from None

    @contextlib.asynccontextmanager
    async def _watching(self, source: str, account: str) -> AsyncIterator[None]:
        """Counts the block's outcome for `source`, and rests `account` when that is called for."""
        outcome: str | None = "ok"  # a Fault, such as NotFound, is a good answer too
        try:
            yield
        except SourceFailure as failure:
            failure.source, outcome = source, failure.kind
            await self._failed(source, account, failure)
            raise
        except BaseException as error:  # not asked, given up on, or a mistake of our own
            if isinstance(error, RateLimited) or not isinstance(error, Fault):
                outcome = None
            raise
        finally:
            if outcome is not None:
                self._context.metrics.source_requests.labels(source, outcome).inc()
            if outcome == "ok":
                self._failures.pop(account, None)

    async def close(self) -> None:
        if self._client is not None:
            await self._client.close()

    async def _failed(self, source: str, account: str, failure: SourceFailure) -> None:
        if isinstance(failure, SourceSkipped | SourceUnsure):
            return
        self._failures[account] += 1
        at_once = isinstance(failure, SourceThrottled | SourceBlocked)
        if not at_once and self._failures[account] < FAILURES_BEFORE_REST:
            return
        seconds = min(max(1, failure.retry_after or REST_SECONDS[failure.kind]), LONGEST_REST)
        if await self._allowances.rest(account, seconds, failure.kind):
            self._context.metrics.source_rests.labels(source).inc()
            self._context.log.warning(
                "source_resting", source=source, why=failure.kind, seconds=seconds
            )


def retry_after(reply: Reply) -> float | None:
    """The seconds that the reply asks us to wait."""
    seconds = reply.headers.get("retry-after", "").strip()
    return float(seconds) if seconds.isdecimal() else None
