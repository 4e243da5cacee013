"""xgate account. These commands are the operator's: they need Redis, and no key."""

import contextlib
import enum
from collections.abc import AsyncIterator
from typing import TYPE_CHECKING, Annotated

import typer

from xgate.cli.running import print_json, print_table, run
from xgate.config.errors import ConfigError

if TYPE_CHECKING:
    from xgate.config.tenants import Account
    from xgate.wiring import Gateway

commands = typer.Typer(help="Look after a signed-in X account.", no_args_is_help=True)


class Format(enum.StrEnum):
    TABLE = "table"
    JSON = "json"


Named = Annotated[
    str | None, typer.Argument(metavar="[TENANT]", help="Needed if several have an account.")
]
NamedOrAll = Annotated[str | None, typer.Argument(metavar="[TENANT]", help="Or all.")]
Flagged = Annotated[str | None, typer.Option("--tenant", hidden=True)]
AsFormat = Annotated[Format, typer.Option("--format", case_sensitive=False)]


@commands.command()
def login(named: Named = None, flagged: Flagged = None) -> None:
    """Show X's login page in the account's Chrome, and wait up to five minutes."""

    async def work() -> None:
        async with opened_gateway() as gateway:
            tenant, account = one_account(gateway, named or flagged)
            then = "then quit that Chrome" if account.profile_dir else "if it asks you to"
            typer.echo(f"Sign in to X in the account's Chrome window, {then}.", err=True)
            await gateway.accounts.login.sign_in(tenant, account)
            typer.echo(f"The account of {tenant} is signed in.")
            if (await gateway.accounts.visits.state(tenant, account).known()).stopped:
                typer.echo(f"It stays stopped until you run: xgate account resume {tenant}")

    run(work())


@commands.command()
def resume(named: Named = None, flagged: Flagged = None) -> None:
    """Use an account again after a lock, a challenge or an automation warning."""

    async def work() -> None:
        async with opened_gateway() as gateway:
            tenant, account = one_account(gateway, named or flagged)
            reason = await gateway.accounts.visits.resume(tenant, account)
            was = f"is resumed. It was stopped because {reason}" if reason else "was not stopped"
            typer.echo(f"The account of {tenant} {was}.")

    run(work())


@commands.command()
def audit(
    named: NamedOrAll = None,
    flagged: Flagged = None,
    last: Annotated[int, typer.Option(min=1, help="How many entries of each tenant.")] = 100,
    as_format: AsFormat = Format.TABLE,
) -> None:
    """Show who asked for, decided on and made each write, oldest first."""
    from xgate.model.account import AuditEntry, visible
    from xgate.store.account import audit_log

    async def work() -> list[AuditEntry]:
        entries: list[AuditEntry] = []
        async with opened_gateway() as gateway:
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
                one_account(gateway, one)
        return entries

    entries = run(work())
    if as_format is Format.JSON:
        return print_json(entries)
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


@contextlib.asynccontextmanager
async def opened_gateway() -> AsyncIterator["Gateway"]:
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


def one_account(gateway: "Gateway", name: str | None) -> "tuple[str, Account]":
    tenants = gateway.core.directory.tenants.by_name.items()
    accounts = {each: tenant.account for each, tenant in tenants if tenant.account}
    if not accounts:
        raise ConfigError("no tenant has an account. Add a [tenants.NAME.account] table")
    if name is None and len(accounts) == 1:
        (name,) = accounts
    if name not in accounts:
        raise ConfigError(f"name a tenant that has an account: {', '.join(accounts)}")
    return name, accounts[name]


def _quoted(text: str | None) -> str | None:
    from xgate.model.account import visible

    return text and '"' + visible(text).replace('"', '\\"') + '"'
