"""The person's side of a write: what waits for them, and their decision. No tool reaches this."""

import asyncio
import re
from datetime import UTC, datetime

from xgate.config.tenants import Caller
from xgate.model.account import OPERATOR, Approval, AuditEntry, Request
from xgate.model.faults import InvalidArgument, NotFound, Unauthorized
from xgate.services.directory import Directory
from xgate.store.admission import Admission
from xgate.store.approvals import ApprovalStore
from xgate.store.redis import Store
from xgate.telemetry.context import Context

DOUBT = "The same write was tried lately, and X's answer was lost. It may already have happened."

_ID = re.compile("[0-9a-f]{24}")


def parse_approval_id(text: str) -> str | None:
    """The ID in what was pasted, which may be the approval's whole address."""
    last = text.strip().rstrip("/").rpartition("/")[2].lower()
    return last if _ID.fullmatch(last) else None


def audit_entry(request: Request, event: str, now: float, **details: str | None) -> AuditEntry:
    return AuditEntry(
        at=datetime.fromtimestamp(int(now), UTC),
        tenant=request.tenant,
        event=event,
        key=request.key,
        approval_id=request.id,
        action=request.write.action,
        target=request.write.target,
        text=request.write.text,
        **details,
    )


class Approvals:
    def __init__(
        self, directory: Directory, admission: Admission, store: Store, context: Context
    ) -> None:
        self._directory, self._admission = directory, admission
        self._store, self._context = store, context

    async def waiting(self) -> list[Approval]:
        lists = await asyncio.gather(*(store.waiting() for store in self._stores()))
        return sorted((each for some in lists for each in some), key=lambda a: a.seconds_left)

    async def find(self, text: str) -> Approval:
        approval_id = parse_approval_id(text)
        if approval_id:
            found = await asyncio.gather(*(store.get(approval_id) for store in self._stores()))
            if approval := next(filter(None, found), None):
                return approval
        raise NotFound("There is no such approval, or its 15 minutes have passed.")

    async def approver(self, key: str, approval: Approval) -> Caller:
        """Whose `key` it is. Raises Unauthorized unless they may decide on `approval`."""
        if not key.strip():
            raise Unauthorized("Enter your key.")
        person, request = self._directory.identify(key.strip().encode()), approval.request
        await self._admission.confirm(person)  # it may have been revoked a moment ago
        same_name = (person.tenant, person.key) == (request.tenant, request.key)
        if same_name or set(person.credentials) & set(request.credentials):
            raise Unauthorized("The key that asked for a write cannot decide on it. Use another.")
        if person.tenant != request.tenant or "approve" not in person.scopes:
            raise Unauthorized("This needs a key of the same tenant that has the approve scope.")
        return person

    async def decide(self, approval: Approval, approve: bool, person: Caller | None) -> None:
        """`person` is an `approver`, or None for the operator, who has Redis itself and no key."""
        request = approval.request
        state = "approved" if approve else "denied"
        by = person.key if person else OPERATOR
        entry = audit_entry(request, state, self._context.now(), by=by)
        await ApprovalStore(self._store, request.tenant).decide(request, entry)
        decided = await self.find(request.id)
        if decided.state != state:
            raise InvalidArgument(f"It cannot be {state}: it was already {decided.state}.")

    def _stores(self) -> list[ApprovalStore]:
        tenants = self._directory.tenants.by_name.items()
        return [ApprovalStore(self._store, name) for name, tenant in tenants if tenant.account]
