"""The agent's side of a write: ask for approval, then spend it on one attempt."""

import asyncio
from functools import partial

from xgate.config.tenants import Account, Caller
from xgate.model.account import Approval, Request, SignedOut, Write, WriteResult
from xgate.model.faults import RateLimited
from xgate.services.account.approvals import DOUBT, audit_entry, parse_approval_id
from xgate.services.account.visits import Visits, stopped
from xgate.sources.xweb.proof import Verdict
from xgate.store.approvals import MOST_WAITING, ApprovalStore, new_id
from xgate.store.redis import Store
from xgate.telemetry.context import Context

DEADLINE_MARGIN = 0.2  # seconds kept to say `unknown`, as a timeout would invite a retry
DO_NOT_REPEAT = "It may or may not have happened. Do not repeat it: ask a person to look on X."
NO_SUCH_APPROVAL = (
    "This key has no such approval, or its 15 minutes have passed. Nothing was sent. "
    "Call without `confirm` to ask for one."
)


class _Taken(Exception):
    """The approval was used, denied or ran out while the page was being prepared."""


class Writes:
    def __init__(self, visits: Visits, store: Store, context: Context) -> None:
        self._visits, self._store, self._context = visits, store, context
        self._now = context.now
        self._attempts: set[asyncio.Task[WriteResult]] = set()
        self._site = context.settings.public_url  # where the approval page is, if anywhere

    def serve_approvals_at(self, address: str) -> None:
        """Names this replica's own address, for a gateway that has no public one."""
        self._site = self._site or address

    async def ask(self, caller: Caller, account: Account, write: Write) -> WriteResult:
        """Touches neither the browser nor X."""
        await self._visits.require_tools()
        if reason := (await self._visits.state(caller.tenant, account).known()).stopped:
            raise stopped(caller.tenant, reason)
        store = ApprovalStore(self._store, caller.tenant)
        request = Request(
            id=new_id(),
            tenant=caller.tenant,
            key=caller.key,
            credentials=caller.credentials,
            write=write,
        )
        approval_id = await store.ask(request, audit_entry(request, "requested", self._now()))
        approval = await store.get(approval_id) if approval_id else None
        if approval is None:
            raise RateLimited(f"This key has {MOST_WAITING} writes waiting for a person.", 60)
        return self._waiting(approval)

    async def confirm(
        self, caller: Caller, account: Account, write: Write, confirm: str, deadline: float
    ) -> WriteResult:
        store = ApprovalStore(self._store, caller.tenant)
        approval_id = parse_approval_id(confirm)
        approval = await store.get(approval_id) if approval_id else None
        if approval is None or approval.request.key != caller.key:
            return WriteResult(outcome="refused", notes=(NO_SUCH_APPROVAL,))
        request = approval.request
        if request.write != write:
            reason = "This approval is for another action, target or text. Nothing was sent."
            await store.misused(request, audit_entry(request, "misused", self._now()))
            return _result(request, Verdict("refused", reason))
        if approval.state != "approved":
            return self._not_usable(request, approval)

        # From the press on, the attempt must outlive its caller: closing the tab would cancel a
        # request that may be on its way, and lose X's answer.
        pressing = asyncio.Event()
        attempt = self._context.background.start(self._attempt(request, account, pressing))
        self._attempts.add(attempt)
        attempt.add_done_callback(self._attempts.discard)
        try:
            async with asyncio.timeout_at(deadline - DEADLINE_MARGIN):
                return await asyncio.shield(attempt)
        except TimeoutError:
            if not pressing.is_set():
                raise
            return _result(request, Verdict("unknown", "X has not answered yet."))
        finally:
            if not pressing.is_set():
                attempt.cancel()

    async def finish(self) -> None:
        """Waits for the writes in flight, before shutdown."""
        if self._attempts:
            await asyncio.wait(self._attempts)

    async def _attempt(
        self, request: Request, account: Account, pressing: asyncio.Event
    ) -> WriteResult:
        """A fault before the press leaves the approval good for another try."""
        tenant, visits = request.tenant, self._visits
        store = ApprovalStore(self._store, tenant)

        async def commit() -> None:
            pressing.set()
            if not await store.spend(request, audit_entry(request, "intent", self._now())):
                raise _Taken

        async with visits.alone(account):
            from xgate.sources.xweb.pressing import Writer

            approval = await store.get(request.id)  # another replica may have had its turn first
            if approval is None or approval.state != "approved":
                return self._not_usable(request, approval)
            try:
                async with visits.page(tenant, account, "write") as page:
                    verdict = await Writer(page, request.write).run(commit)
                if not pressing.is_set():
                    await commit()  # there was nothing to press, which also settles it
            except _Taken:
                return self._not_usable(request, await store.get(request.id))
            return await self._settle(store, request, account, verdict)

    async def _settle(
        self, store: ApprovalStore, request: Request, account: Account, verdict: Verdict
    ) -> WriteResult:
        outcome, tenant = verdict.outcome, request.tenant
        entry = audit_entry(request, outcome, self._now(), url=verdict.url, reason=verdict.reason)
        await self._visits.surely(partial(store.settle, request, entry))
        self._context.log.info(
            "write", tenant=tenant, key=request.key, action=request.write.action, outcome=outcome
        )
        if verdict.trouble is None:
            if outcome != "unknown":
                await self._visits.went_well(tenant, account)
            return _result(request, verdict)
        fault = await self._visits.heed(tenant, account, verdict.trouble)
        if outcome == "refused" and isinstance(verdict.trouble, SignedOut):
            raise fault
        # An unknown write must never be told to try again.
        advice = outcome == "refused" or fault.code == "login_required"
        return _result(request, verdict, *([fault.message] if advice else []))

    def _waiting(self, approval: Approval) -> WriteResult:
        approval_id = approval.request.id
        url = self._site and f"{self._site}/approvals/{approval_id}"
        repeat = "repeat this call unchanged, with `confirm` set to approval_id."
        how = f"with `xgate approvals approve {approval_id}`"
        how = f"at approval_url, or {how}" if url else how
        note = f"Nothing was sent. Ask a person to approve this {how}. Then {repeat}"
        if approval.state == "approved":
            note = f"A person has approved this. Now {repeat}"
        return WriteResult(
            outcome="needs_approval",
            approval_id=approval_id,
            approval_url=url,
            notes=(note, DOUBT) if approval.doubted else (note,),
        )

    def _not_usable(self, request: Request, approval: Approval | None) -> WriteResult:
        if approval is None:
            return _result(request, Verdict("refused", NO_SUCH_APPROVAL))
        if approval.state == "denied":
            return _result(request, Verdict("refused", "A person denied this. Do not ask again."))
        if approval.state != "used":
            return self._waiting(approval)
        used = "This approval was already used, so this call sent nothing."
        if approval.outcome in ("done", "refused"):
            earlier = f"The earlier call's outcome was `{approval.outcome}`."
            return _result(request, Verdict("refused", f"{used} {earlier}"))
        return _result(request, Verdict("unknown", f"{used} X has not confirmed the earlier one."))


def _result(request: Request, verdict: Verdict, *more: str) -> WriteResult:
    notes = (verdict.reason, DO_NOT_REPEAT if verdict.outcome == "unknown" else None, *more)
    return WriteResult(
        outcome=verdict.outcome,
        approval_id=request.id,
        url=verdict.url,
        notes=tuple(filter(None, notes)),
    )
