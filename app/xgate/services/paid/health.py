"""What the paid services add to `status` and to `xgate doctor`. None of it costs money."""

import asyncio
from collections.abc import Awaitable
from dataclasses import dataclass
from typing import Any

import msgspec

from xgate.config.settings import Settings
from xgate.config.tenants import Caller, Grok
from xgate.model.check import OFF, OK, Check
from xgate.model.faults import (
    BudgetExhausted,
    Fault,
    LoginRequired,
    RateLimited,
    SourceFailure,
    StoreAway,
)
from xgate.model.money import to_ticks
from xgate.services.directory import Directory
from xgate.services.paid import grok_health
from xgate.services.paid.credentials import how_to_set
from xgate.services.paid.parts import Paid
from xgate.services.probes import READY
from xgate.sources import x_api
from xgate.sources.x_api_replies import parse_posts
from xgate.store.allowances import Allowances
from xgate.store.ledger import MOST_GROK_RUNS
from xgate.upstream.http import Http

DOCTOR = "(doctor)"  # who the ledger sees; no key can have this name
NO_SPEND = "Spend is unknown, and paid calls are refused, while the store is away."


@dataclass(frozen=True)
class PaidHealth:
    paid: Paid
    http: Http
    allowances: Allowances
    directory: Directory
    settings: Settings

    async def section(self, caller: Caller, live: bool) -> dict[str, Any]:
        """For `status`. How to fix the gateway is left out, as that is the operator's business."""
        parts: dict[str, Any] = {}
        try:
            if spend := await self.paid.usage.spend(caller):
                parts["spend"] = msgspec.to_builtins(spend)
        except StoreAway:
            parts["spend"] = {"note": NO_SPEND}
        if caller.setup.grok is not None and "grok" in caller.scopes:
            parts["grok"] = self._grok_terms(caller.setup.grok)
        if caller.setup.x_api is not None:
            check = await self._check_x_api(caller, live)
            parts["x_api"] = {"use": caller.setup.x_api.use, "state": check.state}
            parts["x_api"] |= {"detail": check.detail} if check.detail else {}
        return parts

    async def checkup(self) -> list[Check]:
        """For `xgate doctor`: every tenant's keys, and the CLI's login and isolation."""
        cli, environment = self.paid.cli, self.paid.environment
        checks: list[Awaitable[Check]] = []
        terms: list[Check] = []
        for name, tenant in self.directory.tenants.by_name.items():
            terms += grok_health.check_terms(name, tenant)
            if tenant.grok and tenant.grok.backend == "cli":
                checks += [grok_health.check_login(cli), grok_health.check_isolation(cli)]
            elif tenant.grok:
                checks.append(
                    grok_health.check_api(
                        f"grok:{name}", tenant.grok, self.http, environment, self.settings
                    )
                )
            if tenant.x_api:
                checks.append(self._check_x_api(Caller(name, DOCTOR, tenant, frozenset()), True))
        return [*await asyncio.gather(*checks), *terms]

    def _grok_terms(self, setup: Grok) -> dict[str, Any]:
        model = self.settings.xai_model if setup.backend == "api" else self.settings.grok_model
        terms = {
            "backend": setup.backend,
            "model": model,
            "reserve_usd": setup.reserve_usd,
            "runs_at_once": MOST_GROK_RUNS,
            "timeout_seconds": self.settings.grok_timeout,
        }
        return {name: value for name, value in terms.items() if value is not None}

    async def _check_x_api(self, caller: Caller, live: bool) -> Check:
        assert caller.setup.x_api is not None
        name, variable = f"{x_api.NAME}:{caller.tenant}", caller.setup.x_api.token_env
        fix = f"Check {variable}, the app's access in X's console, and XGATE_X_API_URL."
        if not self.http.is_on(x_api.NAME):
            return Check(name, OFF, "XGATE_X_API_URL is off")
        try:
            account = self.paid.meter.account(caller)
        except LoginRequired:
            fix = how_to_set(variable, "token_env")
            return Check(name, "no_key", "its token is missing or malformed", fix)
        if rest := await self.allowances.resting(f"{x_api.NAME}:{account}"):
            return Check(name, rest[1], f"it rests for {rest[0]:.0f} s more", fix)

        try:
            await self._require_room_for_a_post(caller)
            if not live:
                return Check(name, READY)
            async with asyncio.timeout(min(grok_health.SECONDS, self.settings.call_deadline / 2)):
                await self._ask_for_nothing(caller)
        except TimeoutError:
            return Check(name, "unreachable", "no answer in time", fix)
        except SourceFailure as failure:
            return Check(name, failure.kind, str(failure), fix)
        except LoginRequired:
            return Check(name, "blocked", "X did not accept the token", fix)
        except RateLimited as fault:
            return Check(name, "throttled", fault.message)
        except BudgetExhausted:
            fix = "Raise monthly_usd in the tenants file, or add credit in X's console."
            return Check(name, "spent", "its spending cap or credit is used up", fix)
        except Fault as fault:
            return Check(name, "down", fault.message)
        return Check(name, OK, "X accepted the token")

    async def _require_room_for_a_post(self, caller: Caller) -> None:
        spend = await self.paid.usage.spend(caller)
        assert spend and spend.x_api and spend.x_api.monthly_usd is not None
        if to_ticks(spend.x_api.monthly_usd - spend.x_api.spent_usd) < x_api.DEAREST_POST:
            raise BudgetExhausted

    async def _ask_for_nothing(self, caller: Caller) -> None:
        """X charges for what it returns, so asking for a post that never existed is free."""
        ids = [x_api.NO_SUCH_POST]
        request = x_api.posts_request(ids)
        await self.paid.meter.ask(caller, request, lambda reply: parse_posts(reply, ids), 0)
