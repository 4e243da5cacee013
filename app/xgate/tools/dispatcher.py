"""The one path of every call: authorise, validate, admit, run, fit to size, record."""

import asyncio
import secrets
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import lru_cache
from itertools import count
from time import perf_counter
from typing import Any

import prometheus_client

from xgate.config.tenants import Caller
from xgate.model.faults import Internal, RateLimited, UnknownTool, for_caller, shown
from xgate.model.image import Image
from xgate.store.admission import Admission
from xgate.telemetry.context import Context
from xgate.tools.arguments import read_arguments
from xgate.tools.fitting import Fitter
from xgate.tools.table import AnyTool, Call, HungUp, Progress

TENANT_IN_FLIGHT = 128
REPLICA_IN_FLIGHT = 1024
GRACE = 1.5  # seconds in which a tool that watches its own deadline may say that it has come

Answer = bytes | Image  # a result's JSON, or a picture


class Dispatcher:
    def __init__(
        self,
        tools: Iterable[AnyTool],
        admission: Admission,
        context: Context,
        on_admitted: Callable[[Caller, str], None] | None = None,
    ) -> None:
        self.tools = {tool.name: tool for tool in tools}
        self._admission = admission
        self._context = context
        self._on_admitted = on_admitted
        self._fit = Fitter().fit
        self._loop = asyncio.get_running_loop()
        self._request_ids = map(f"{secrets.token_hex(6)}-{{:x}}".format, count(1))
        self._in_flight: defaultdict[str, int] = defaultdict(int)
        self._all_in_flight = 0
        context.metrics.in_flight.set_function(lambda: self._all_in_flight)
        # Looking labels up costs more than counting, so each set is bound once.
        self._series = lru_cache(maxsize=None)(self._bind_series)

    def tools_for(self, caller: Caller) -> list[AnyTool]:
        return [tool for tool in self.tools.values() if tool.allows(caller)]

    async def call(
        self,
        caller: Caller,
        name: str,
        given: dict[str, Any],
        progress: Progress | None = None,
        patient: bool = False,
        hung_up: HungUp | None = None,
    ) -> Answer:
        """Raises only a Fault, whose message is safe to pass on.

        A `patient` caller waits for work that outlasts the usual deadline.
        """
        started = perf_counter()
        request_id = next(self._request_ids)
        tool = self.tools.get(name)
        outcome = "cancelled"
        try:
            if tool is None or not tool.allows(caller):
                known = ", ".join(tool.name for tool in self.tools_for(caller)) or "none"
                raise UnknownTool(f"There is no tool {shown(name)}. Yours are: {known}.")
            arguments = read_arguments(tool, given)
            self._enter(caller.tenant)
            try:
                if caller.tenant_bucket is not None:
                    await self._admission.admit(caller)
                if self._on_admitted is not None:
                    self._on_admitted(caller, name)
                result = tool.at_hand(caller, arguments) if tool.at_hand else None
                if result is None:
                    deadline = self._loop.time() + self._context.settings.call_deadline
                    deadline += tool.run_seconds if patient else 0
                    call = Call(caller, request_id, deadline, progress, hung_up)
                    async with asyncio.timeout_at(deadline + (GRACE if tool.run_seconds else 0)):
                        result = await tool.run(call, arguments)
            finally:
                self._in_flight[caller.tenant] -= 1
                self._all_in_flight -= 1
            answer = result if isinstance(result, (bytes, Image)) else self._fit(result)
            outcome = "undelivered" if hung_up is not None and hung_up() else "ok"
            return answer
        except Exception as error:
            fault = for_caller(error, request_id)
            outcome = fault.code
            if isinstance(fault, Internal):
                self._context.log.error("internal_error", request_id=request_id, exc_info=error)
            raise fault from None
        finally:
            # The name of a tool that does not exist is the caller's text, so it is not recorded.
            label = "unknown" if tool is None else name
            self._record(caller, label, outcome, request_id, perf_counter() - started)

    def _enter(self, tenant: str) -> None:
        if self._in_flight[tenant] >= TENANT_IN_FLIGHT:
            self._context.metrics.limited.labels("tenant_in_flight").inc()
            raise RateLimited(f"This tenant has {TENANT_IN_FLIGHT} calls in flight already.", 1)
        if self._all_in_flight >= REPLICA_IN_FLIGHT:
            self._context.metrics.limited.labels("replica_in_flight").inc()
            raise RateLimited("The gateway is answering as many calls as it can.", 1)
        self._in_flight[tenant] += 1
        self._all_in_flight += 1

    def _record(
        self, caller: Caller, tool: str, outcome: str, request_id: str, seconds: float
    ) -> None:
        calls, durations = self._series(caller.tenant, tool, outcome)
        calls.inc()
        durations.observe(seconds)
        self._context.log.info(
            "call",
            request_id=request_id,
            tenant=caller.tenant,
            key=caller.key,
            tool=tool,
            outcome=outcome,
            duration_ms=int(seconds * 1e5) / 100,
        )

    def _bind_series(
        self, tenant: str, tool: str, outcome: str
    ) -> tuple[prometheus_client.Counter, prometheus_client.Histogram]:
        metrics = self._context.metrics
        return metrics.calls.labels(tenant, tool, outcome), metrics.call_seconds.labels(tool)
