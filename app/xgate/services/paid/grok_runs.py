"""Grok runs: paid for once, outliving their callers, and collected on any replica."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from typing import Protocol

import msgspec

from xgate.config.tenants import Caller, Grok
from xgate.model.faults import Fault, RateLimited, Unavailable, for_caller
from xgate.model.grok import Answer, NoAnswer, Question
from xgate.model.money import dollars, to_ticks, to_usd
from xgate.store.lease_watch import LeaseWatch
from xgate.store.ledger import RENEW_EVERY, Ledger
from xgate.store.redis import Store
from xgate.store.retries import Retries
from xgate.store.runs import Claim, RunRecord
from xgate.telemetry.context import Context

LOOK_EVERY = 1  # at the stage of a run on this replica
PROGRESS_EVERY = 5

Progress = Callable[[str], Awaitable[None]]
OnStage = Callable[[str], None]


class Backend(Protocol):
    async def ask(self, tenant: str, setup: Grok, question: Question, on_stage: OnStage) -> Answer:
        """Ends within XGATE_GROK_TIMEOUT. Raises NoAnswer."""


class Failure(msgspec.Struct, frozen=True):
    """A Fault, as it travels between replicas."""

    code: str
    message: str
    retry_after: int = 0

    @classmethod
    def of(cls, fault: Fault) -> "Failure":
        if isinstance(fault, RateLimited):
            return cls(fault.code, fault.message.rpartition(" Try again")[0], fault.retry_after)
        return cls(fault.code, fault.message)

    def fault(self, ticks: int) -> Fault:
        message = self.message + (f" The run was counted as {dollars(ticks)}." if ticks else "")
        if self.code == RateLimited.code:
            return RateLimited(message, self.retry_after)
        kinds = {kind.code: kind for kind in Fault.__subclasses__()}
        return kinds.get(self.code, Unavailable)(message)


class Outcome(msgspec.Struct, frozen=True):
    at: float
    ticks: int  # what the ledger counted
    answer: Answer | None = None
    failure: Failure | None = None


@dataclass
class _Run:
    stage: str = "thinking"
    task: asyncio.Task[Outcome] = field(init=False)  # raises if the run was not admitted


class GrokRuns:
    def __init__(
        self,
        backends: Mapping[str, Backend],
        ledger: Ledger,
        store: Store,
        retries: Retries,
        context: Context,
    ) -> None:
        self._backends = backends
        self._ledger = ledger
        self._store = store
        self._retries = retries
        self._context = context
        self._runs: dict[str, _Run] = {}  # this replica's, by their lease's token
        self._elsewhere = LeaseWatch(store, context.background)
        self._gauge = context.metrics.gauge("grok_runs", "Grok runs in flight on this replica.")

    @contextlib.asynccontextmanager
    async def outcome(
        self,
        caller: Caller,
        setup: Grok,
        question: Question,
        fresh: bool,
        until: float,
        progress: Progress | None,
        hung_up: Callable[[], bool] | None,
    ) -> AsyncIterator[tuple[Outcome, bool] | None]:
        """Starts, joins or collects the question's run; None if it is not over by `until`.

        With the outcome comes whether this key was waiting for it. It stays owed to the key
        until the block ends with the caller still there, so one who is cut off can come back.
        """
        record = self._record(caller, setup, question, fresh)
        found = await self._wait(record, caller, setup, question, until, progress)
        yield found
        if found is not None and not (hung_up and hung_up()):
            await record.collected()

    async def kept(self, caller: Caller, setup: Grok, question: Question) -> Outcome | None:
        """The outcome of the question's last run, while it is kept. Starts nothing."""
        encoded = await self._record(caller, setup, question, fresh=False).kept()
        return msgspec.json.decode(encoded, type=Outcome) if encoded else None

    async def close(self) -> None:
        """Waits for this replica's runs, which have been paid for."""
        while self._runs:
            await asyncio.wait([run.task for run in self._runs.values()])

    def _record(self, caller: Caller, setup: Grok, question: Question, fresh: bool) -> RunRecord:
        name = msgspec.json.encode((setup.backend, question)).decode()
        return RunRecord(self._store, caller, name, fresh, self._context)

    async def _wait(
        self,
        record: RunRecord,
        caller: Caller,
        setup: Grok,
        question: Question,
        until: float,
        progress: Progress | None,
    ) -> tuple[Outcome, bool] | None:
        async def claim_and_start() -> tuple[Claim, _Run | None]:
            claim = await record.claim()
            if claim.run == record.lease.token:
                run = self._runs[claim.run] = _Run()
                work = self._run(run, record, caller, setup, question)
                run.task = self._context.background.start(work)
            return claim, self._runs.get(claim.run)

        clock = asyncio.get_running_loop().time
        run: _Run | None = None
        told, told_at = "", 0.0
        while True:
            if run is None:
                # Shielded, or a caller leaving just now would strand a lease with no run.
                claim, run = await asyncio.shield(self._context.background.start(claim_and_start()))
                if claim.outcome:
                    return msgspec.json.decode(claim.outcome, type=Outcome), claim.awaited
            if run is not None and run.task.done():
                if run.task.exception() is None or claim.run == record.lease.token:
                    return run.task.result(), True
                run = None  # another key was refused, which says nothing about this one
                continue
            if clock() >= until:
                return None
            stage = run.stage if run else "working"
            if progress and (stage != told or clock() > told_at + PROGRESS_EVERY):
                told, told_at = stage, clock()
                await progress(f"Grok is {stage}.")
            if run is None:
                seconds = min(PROGRESS_EVERY, until - clock())
                await self._elsewhere.wait(record.lease.name, claim.run, seconds)
            else:
                await asyncio.wait([run.task], timeout=min(LOOK_EVERY, until - clock()))

    async def _run(
        self, run: _Run, record: RunRecord, caller: Caller, setup: Grok, question: Question
    ) -> Outcome:
        # Taken again, not just renewed, so that it comes back after Redis has been away.
        renewing = self._context.background.every(RENEW_EVERY, record.lease.take)
        try:
            try:
                outcome = await self._paid(run, caller, setup, question, record.lease.token)
            finally:
                renewing.cancel()
            encoded = msgspec.json.encode(outcome)
            await self._retries.land(lambda: record.finish(encoded, outcome.failure is None))
            return outcome
        except Fault:
            await record.lease.release()
            raise
        finally:
            del self._runs[record.lease.token]

    async def _paid(
        self, run: _Run, caller: Caller, setup: Grok, question: Question, run_id: str
    ) -> Outcome:
        def on_stage(stage: str) -> None:
            run.stage = stage

        answer = failure = None
        backend, reserve = self._backends[setup.backend], to_ticks(setup.reserve_usd)
        async with self._ledger.reserved(caller, "grok", question.tool, reserve) as reservation:
            try:
                with self._gauge.track_inprogress():
                    answer = await backend.ask(caller.tenant, setup, question, on_stage)
                ticks = answer.ticks
            except NoAnswer as error:
                ticks, failure = error.ticks, Failure.of(error.fault)
            except Exception as error:
                self._context.log.error("internal_error", request_id=run_id, exc_info=error)
                ticks, failure = None, Failure.of(for_caller(error, run_id))
            if ticks is not None:
                reservation.ticks = ticks
        self._context.log.info(
            "grok_run",
            tenant=caller.tenant,
            key=caller.key,
            tool=question.tool,
            backend=setup.backend,
            outcome=failure.code if failure else "ok",
            cost_usd=to_usd(reservation.ticks),
            cost_known=ticks is not None,
        )
        return Outcome(self._context.now(), reservation.ticks, answer, failure)
