"""Every request to the official X API, on its tenant's token and within its caps."""

import asyncio
import contextlib
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import TypeVar

from xgate.config.tenants import Caller, digest_of
from xgate.model.faults import (
    LoginRequired,
    RateLimited,
    SourceBlocked,
    SourceResting,
    SourceSkipped,
    SourceThrottled,
    SourceUnreachable,
)
from xgate.services.paid.credentials import credential
from xgate.sources import x_api
from xgate.store.ledger import Ledger
from xgate.telemetry.context import Context
from xgate.upstream.exchange import Reply, Request
from xgate.upstream.http import REST_SECONDS, Http

T = TypeVar("T")

PAUSES = (1.1, 1.1, 2.2)  # before each new try of a request that came too soon
WRONG_TOKEN = "X did not accept this tenant's API token. Ask the gateway's operator to replace it."


class XApiMeter:
    def __init__(
        self,
        http: Http,
        ledger: Ledger,
        current_tool: Callable[[], str],
        environment: Mapping[str, str],
        context: Context,
    ) -> None:
        self._http = http
        self._ledger = ledger
        self.current_tool = current_tool
        self._environment = environment
        self._context = context

    async def ask(
        self, caller: Caller, request: Request, parse: Callable[[Reply], T], most_ticks: int
    ) -> T:
        """Raises what `Http.ask` and `Ledger.reserved` do, or LoginRequired."""
        if caller.setup.x_api is None or not self._http.is_on(x_api.NAME):
            raise skipped("turned off")
        request = replace(request, headers={"Authorization": f"Bearer {self._token(caller)}"})

        async def send() -> T:
            # Shielded, so that the real cost is still learnt when the caller leaves.
            paying = self._paid(caller, request, parse, most_ticks)
            try:
                return await asyncio.shield(self._context.background.start(paying))
            except (SourceBlocked, SourceThrottled, SourceResting) as failure:
                why = failure.why if isinstance(failure, SourceResting) else failure.kind
                if why == SourceBlocked.kind:
                    raise LoginRequired(WRONG_TOKEN) from None
                if why == SourceThrottled.kind:
                    wait = failure.retry_after or REST_SECONDS[SourceThrottled.kind]
                    raise RateLimited("The X API is limiting this tenant.", wait) from None
                raise

        for pause in PAUSES:
            with contextlib.suppress(x_api.TooSoon):
                return await send()
            await asyncio.sleep(pause)
        return await send()

    def account(self, caller: Caller) -> str:
        """Whose allowance and rests apply: the token's, so that a new one is tried at once."""
        return f"{caller.tenant}:{digest_of(self._token(caller).encode())[:12]}"

    def _token(self, caller: Caller) -> str:
        setup = caller.setup.x_api
        return credential(self._environment, setup.token_env if setup else None, "X API token")

    async def _paid(
        self, caller: Caller, request: Request, parse: Callable[[Reply], T], most_ticks: int
    ) -> T:
        tool = self.current_tool()
        async with self._ledger.reserved(caller, "x_api", tool, most_ticks) as reservation:

            def heard(reply: Reply) -> None:
                if (ticks := x_api.cost_of(reply)) is not None:
                    reservation.ticks = ticks
                x_api.refuse_limits(reply, self._context.now())

            try:
                return await self._http.ask(
                    x_api.NAME, self.account(caller), request, parse, private=True, heard=heard
                )
            except (SourceSkipped, SourceUnreachable, RateLimited):  # it was never sent
                reservation.ticks = 0
                raise


def skipped(reason: str) -> SourceSkipped:
    return SourceSkipped(reason, source=x_api.NAME)
