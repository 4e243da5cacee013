"""xgate account, and xgate approvals. These are the operator's: they need Redis, and no key."""

import contextlib
import enum
import sys
import textwrap
from collections.abc import AsyncIterator
from typing import TYPE_CHECKING, Annotated

import typer

from xgate.cli.running import print_table, run
from xgate.config.errors import ConfigError

if TYPE_CHECKING:
    from xgate.config.tenants import Account
    from xgate.model.account import Approval
    from xgate.wiring import Gateway

account_commands = typer.Typer(help="Look after a signed-in X account.", no_args_is_help=True)
approval_commands = typer.Typer(
    help="Decide on the writes that agents ask for.", no_args_is_help=True
)

# A line that the terminal wrapped could start with anything. These hold even wide characters.
_QUOTED_WIDTH = 36


class Format(enum.StrEnum):
    TABLE = "table"
    JSON = "json"


Named = Annotated[
    str | None, typer.Argument(metavar="[TENANT]", help="Needed if several have an account.")
]
Flagged = Annotated[str | None, typer.Option("--tenant", hidden=True)]
AsFormat = Annotated[Format, typer.Option("--format", case_sensitive=False)]
ApprovalId = Annotated[str, typer.Argument(metavar="ID", help="Or the approval's address.")]


@account_commands.command()
def login(named: Named = None, flagged: Flagged = None) -> None:
    """Show X's login page in the account's Chrome, and wait up to five minutes."""

    async def work() -> None:
        async with _opened() as gateway:
            tenant, account = _one_account(gateway, named or flagged)
            then = "then quit that Chrome" if account.profile_dir else "if it asks you to"
            typer.echo(f"Sign in to X in the account's Chrome window, {then}.", err=True)
            await gateway.accounts.login.sign_in(tenant, account)
            typer.echo(f"The account of {tenant} is signed in.")
            if (await gateway.accounts.visits.state(tenant, account).known()).stopped:
                typer.echo(f"It stays stopped until you run: xgate account resume {tenant}")

    run(work())


@account_commands.command()
def resume(named: Named = None, flagged: Flagged = None) -> None:
    """Use an account again after a lock, a challenge or an automation warning."""

    async def work() -> None:
        async with _opened() as gateway:
            tenant, account = _one_account(gateway, named or flagged)
            reason = await gateway.accounts.visits.resume(tenant, account)
            was = f"is resumed. It was stopped because {reason}" if reason else "was not stopped"
            typer.echo(f"The account of {tenant} {was}.")

    run(work())


@account_commands.command()
def audit(
    named: Annotated[str | None, typer.Argument(metavar="[TENANT]", help="Or all.")] = None,
    flagged: Flagged = None,
    last: Annotated[int, typer.Option(min=1, help="How many entries of each tenant.")] = 100,
    as_format: AsFormat = Format.TABLE,
) -> None:
    """Show who asked for, decided on and made each write, oldest first."""
    from xgate.model.account import AuditEntry, visible
    from xgate.store.account import audit_log

    async def work() -> list[AuditEntry]:
        entries: list[AuditEntry] = []
        async with _opened() as gateway:
            # A tenant's log outlives its account table, and the tenant itself.
            one = named or flagged
            for tenant in [one] if one else gateway.core.directory.tenants.by_name:
                newest: list[AuditEntry] = []
                async for entry in audit_log(gateway.core.state, tenant):
                    newest.append(entry)
                    if len(newest) == last:
                        break
                entries += reversed(newest)
            if one and not entries:
                _one_account(gateway, one)
        return entries

    entries = run(work())
    if as_format is Format.JSON:
        return _print_json(entries)
    rows = [
        (
            f"{entry.at:%Y-%m-%dT%H:%M:%SZ}",
            entry.tenant,
            entry.event,
            visible(entry.by or entry.key or "-"),
            entry.approval_id,
            entry.action,
            entry.target,
            " ".join(filter(None, (entry.url, entry.reason, _quoted(entry.text)))),
        )
        for entry in entries
    ]
    return print_table(("TIME", "TENANT", "EVENT", "WHO", "ID", "ACTION", "TARGET", "DETAIL"), rows)


@approval_commands.command("list")
def list_approvals(
    named: Annotated[str | None, typer.Argument(metavar="[TENANT]", help="Or all.")] = None,
    flagged: Flagged = None,
    as_format: AsFormat = Format.TABLE,
) -> None:
    """Show the writes that wait for a decision, or to be used."""

    async def work() -> "list[Approval]":
        async with _opened() as gateway:
            one = (named or flagged) and _one_account(gateway, named or flagged)[0]
            waiting = await gateway.accounts.approvals.waiting()
            return [each for each in waiting if not one or each.request.tenant == one]

    waiting = run(work())
    if as_format is Format.JSON:
        _print_json(list(map(_as_json, waiting)))
    else:
        typer.echo("\n\n".join(map(_described, waiting)) or "Nothing is waiting.")


@approval_commands.command()
def approve(
    approval_id: ApprovalId,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask on a terminal.")] = False,
) -> None:
    """Let the key that asked make this exact write, once, within 15 minutes."""
    run(_decide(approval_id, approve=True, ask=sys.stdin.isatty() and not yes))


@approval_commands.command()
def deny(approval_id: ApprovalId) -> None:
    """Refuse a write, or take back an approval that has not been used."""
    run(_decide(approval_id, approve=False, ask=False))


async def _decide(approval_id: str, approve: bool, ask: bool) -> None:
    async with _opened() as gateway:
        approvals = gateway.accounts.approvals
        approval = await approvals.find(approval_id)
        typer.echo(_described(approval))
        if ask:
            typer.confirm("Approve this?", abort=True)
        await approvals.decide(approval, approve, None)
        typer.echo("Approved. The agent can now confirm it." if approve else "Denied.")


@contextlib.asynccontextmanager
async def _opened() -> AsyncIterator["Gateway"]:
    from xgate.config.settings import load_settings
    from xgate.model.faults import Fault
    from xgate.wiring import open_gateway

    async with open_gateway(load_settings()) as gateway:
        if not gateway.core.state.durable:
            raise ConfigError(
                "accounts live in Redis. Set XGATE_REDIS_URL and XGATE_TENANTS_FILE as the "
                "gateway has them"
            )
        try:
            yield gateway
        except Fault as fault:
            raise ConfigError(fault.message) from None


def _one_account(gateway: "Gateway", name: str | None) -> "tuple[str, Account]":
    tenants = gateway.core.directory.tenants.by_name.items()
    accounts = {each: tenant.account for each, tenant in tenants if tenant.account}
    if not accounts:
        raise ConfigError("no tenant has an account. Add a [tenants.NAME.account] table")
    if name is None and len(accounts) == 1:
        (name,) = accounts
    if name not in accounts:
        raise ConfigError(f"name a tenant that has an account: {', '.join(accounts)}")
    return name, accounts[name]


def _described(approval: "Approval") -> str:
    """Each line of the agent's text stands behind a bar, so none can pass for one of ours."""
    from xgate.model.account import visible
    from xgate.services.account.approvals import DOUBT

    request, write = approval.request, approval.request.write
    minutes = f", {approval.seconds_left // 60} min left" * (approval.state != "used")
    lines = [
        f"{request.id}  {approval.state}{minutes}",
        f"  Tenant:   {request.tenant}",
        f"  Asked by: {visible(request.key)}",
        f"  Action:   {write.action} {write.target_url or ''}".rstrip(),
        *([f"  Warning:  {DOUBT}"] if approval.doubted else []),
    ]
    for line in map(visible, write.text.split("\n") if write.text else ()):
        width = 2 * _QUOTED_WIDTH if line.isascii() else _QUOTED_WIDTH
        parts = textwrap.wrap(line, width, drop_whitespace=False, break_on_hyphens=False) or [""]
        lines += [f"  | {parts[0]}", *(f"  : {part}" for part in parts[1:])]
    return "\n".join(lines)


def _as_json(approval: "Approval") -> dict[str, object]:
    request, write = approval.request, approval.request.write
    return {
        "approval_id": request.id,
        "tenant": request.tenant,
        "key": request.key,
        "state": approval.state,
        "seconds_left": approval.seconds_left,
        "action": write.action,
        "target": write.target,
        "text": write.text,
        "may_have_happened": approval.doubted,
    }


def _quoted(text: str | None) -> str | None:
    from xgate.model.account import visible

    return text and '"' + visible(text).replace('"', '\\"') + '"'


def _print_json(value: object) -> None:
    import json

    import msgspec

    typer.echo(json.dumps(msgspec.to_builtins(value), indent=2))  # ASCII, so a terminal is safe
