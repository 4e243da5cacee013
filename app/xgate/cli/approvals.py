"""xgate approvals. These commands are the operator's: they need Redis, and no key."""

import sys
import textwrap
from typing import TYPE_CHECKING, Annotated

import typer

from xgate.cli.account import AsFormat, Flagged, Format, NamedOrAll, one_account, opened_gateway
from xgate.cli.running import print_json, run

if TYPE_CHECKING:
    from xgate.model.account import Approval

commands = typer.Typer(help="Decide on the writes that agents ask for.", no_args_is_help=True)

# A line that the terminal wrapped could start with anything. These hold even wide characters.
_QUOTED_WIDTH = 36

ApprovalId = Annotated[str, typer.Argument(metavar="ID", help="Or the approval's address.")]


@commands.command("list")
def list_approvals(
    named: NamedOrAll = None,
    flagged: Flagged = None,
    as_format: AsFormat = Format.TABLE,
) -> None:
    """Show the writes that wait for a decision, or to be used."""

    async def work() -> "list[Approval]":
        async with opened_gateway() as gateway:
            one = (named or flagged) and one_account(gateway, named or flagged)[0]
            waiting = await gateway.accounts.approvals.waiting()
            return [each for each in waiting if not one or each.request.tenant == one]

    waiting = run(work())
    if as_format is Format.JSON:
        print_json(list(map(_as_json, waiting)))
    else:
        typer.echo("\n\n".join(map(_described, waiting)) or "Nothing is waiting.")


@commands.command()
def approve(
    approval_id: ApprovalId,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask on a terminal.")] = False,
) -> None:
    """Let the key that asked make this exact write, once, within 15 minutes."""
    run(_decide(approval_id, approve=True, ask=sys.stdin.isatty() and not yes))


@commands.command()
def deny(approval_id: ApprovalId) -> None:
    """Refuse a write, or take back an approval that has not been used."""
    run(_decide(approval_id, approve=False, ask=False))


async def _decide(approval_id: str, approve: bool, ask: bool) -> None:
    async with opened_gateway() as gateway:
        approvals = gateway.accounts.approvals
        approval = await approvals.find(approval_id)
        typer.echo(_described(approval))
        if ask:
            typer.confirm("Approve this?", abort=True)
        await approvals.decide(approval, approve, None)
        typer.echo("Approved. The agent can now confirm it." if approve else "Denied.")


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
