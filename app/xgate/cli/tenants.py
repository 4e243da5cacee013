"""xgate tenant and xgate key."""

import os
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from xgate.cli import revoking
from xgate.cli.running import print_table
from xgate.config.errors import ConfigError

if TYPE_CHECKING:
    from xgate.config.tenants import Sso

tenant_commands = typer.Typer(help="Add, list and remove tenants.", no_args_is_help=True)
key_commands = typer.Typer(help="Add, list and revoke keys.", no_args_is_help=True)

RateOption = Annotated[str | None, typer.Option(help="Calls, such as 600/minute.")]
BurstOption = Annotated[int | None, typer.Option(min=1, help="The most calls at once.")]


@tenant_commands.command("add")
def add_tenant(tenant: str, rate: RateOption = None, burst: BurstOption = None) -> None:
    """Add a tenant, and make the tenants file if there is none."""
    from xgate.config import tenants_edit
    from xgate.config.tenants import DEFAULT_RATE

    path = _path()
    tenants_edit.add_tenant(path, tenant, {"rate": _rate(rate or DEFAULT_RATE), "burst": burst})
    typer.echo(f"Added {tenant} to {path}. Next: xgate key add {tenant} NAME", err=True)


@tenant_commands.command("list")
def list_tenants() -> None:
    """List the tenants."""
    from xgate.config.tenants_file import read_tenants

    tenants = read_tenants(_path()).by_name.items()
    rows = [(name, t.rate, int(t.bucket.size), len(t.keys), _sso(t.sso)) for name, t in tenants]
    print_table(("TENANT", "RATE", "BURST", "KEYS", "SSO"), rows)


@tenant_commands.command("remove")
def remove_tenant(tenant: str) -> None:
    """Remove a tenant, and revoke all its keys."""
    from xgate.config import tenants_edit
    from xgate.config.tenants_file import pick, read_tenants

    path = _path()
    keys = pick(read_tenants(path).by_name, "tenant", tenant).keys
    digests = [key.sha256 for key in keys.values()]
    revoking.revoke(digests, lambda: tenants_edit.remove_tenant(path, tenant), people_of=tenant)
    typer.echo(f"Removed {tenant} and its keys.", err=True)


@key_commands.command("add")
def add_key(
    tenant: str,
    name: Annotated[str, typer.Argument(help="Whose it is; logs and usage show it.")] = "default",
    scopes: Annotated[
        list[str] | None,
        typer.Option("--scopes", "--scope", help="read (default), grok, account, write, approve."),
    ] = None,
    expires: Annotated[
        datetime | None, typer.Option(formats=["%Y-%m-%d"], help="Its last day, in UTC.")
    ] = None,
    rate: RateOption = None,
    burst: BurstOption = None,
    monthly_usd: Annotated[float | None, typer.Option(min=0, help="Its own spend cap.")] = None,
) -> None:
    """Make a key and print it, once."""
    from typing import get_args

    from xgate.config import tenants_edit
    from xgate.config.tenants import Scope

    wanted = ",".join(scopes or ["read"]).lower().replace(",", " ").split()
    if not wanted or set(wanted) - set(get_args(Scope)):
        raise ConfigError(f"--scopes takes any of: {', '.join(get_args(Scope))}")
    fields = {
        "scopes": wanted,
        "expires": expires.date() if expires else None,
        "rate": _rate(rate) if rate else None,
        "burst": burst,
        "monthly_usd": monthly_usd,
    }
    typer.echo(tenants_edit.add_key(_path(), tenant, name, fields))
    typer.echo("Keep this key now: only its digest is stored.", err=True)
    if expires and expires.date() < datetime.now(UTC).date():
        typer.echo(f"It will not work: its last day, {expires.date()}, has passed.", err=True)


@key_commands.command("list")
def list_keys(tenant: Annotated[str | None, typer.Argument()] = None) -> None:
    """List one tenant's keys, or everyone's. The keys themselves are not stored."""
    from xgate.config.tenants_file import pick, read_tenants

    tenants = read_tenants(_path()).by_name
    if tenant is not None:
        tenants = {tenant: pick(tenants, "tenant", tenant)}
    rows = [
        (owner, name, ",".join(key.scopes), key.expires, key.rate, key.monthly_usd)
        for owner, setup in tenants.items()
        for name, key in setup.keys.items()
    ]
    print_table(("TENANT", "KEY", "SCOPES", "EXPIRES", "RATE", "MONTHLY_USD"), rows)


@key_commands.command("revoke")
def revoke_key(tenant: str, name: str) -> None:
    """Shut a key out on every replica at once, or sign the person sso/EMAIL out."""
    from xgate.config import tenants_edit
    from xgate.config.tenants_file import pick, read_tenants
    from xgate.model.grant import PERSON

    path = _path()
    keys = pick(read_tenants(path).by_name, "tenant", tenant).keys
    if (typed := name.strip().lower()).startswith(PERSON):
        revoking.sign_out(tenant, typed.removeprefix(PERSON))
        return
    key = pick(keys, "key", name)
    revoking.revoke([key.sha256], lambda: tenants_edit.remove_key(path, tenant, name))
    typer.echo(f"Revoked {tenant}'s key {name}.", err=True)


@key_commands.command("mark")
def mark_keys(digests: Annotated[list[str], typer.Argument(metavar="SHA256...")]) -> None:
    """Finish a revocation that did not reach Redis."""
    from xgate.config.tenants_file import DIGEST

    digests = [digest.strip().lower() for digest in digests]
    if not all(map(DIGEST.fullmatch, digests)):
        raise ConfigError("Give each key's SHA-256 digest, as 64 hex digits")
    revoking.mark(digests)
    typer.echo("Marked: no replica lets them in for 24 hours.", err=True)


def _path() -> Path:
    # Read directly: loading all the settings would double the time these commands take.
    from xgate.config.tenants_file import DEFAULT_PATH

    return Path(os.environ.get("XGATE_TENANTS_FILE", "").strip() or DEFAULT_PATH).expanduser()


def _rate(text: str) -> str:
    from xgate.config.rates import Rate

    try:
        return str(Rate.parse(text))
    except ValueError as error:
        raise ConfigError(f"--rate: {error}") from None


def _sso(sso: "Sso | None") -> str | None:
    if sso is None:
        return None
    lists = {"groups": sso.groups, "domains": sso.domains, "scopes": sso.scopes}
    return " ".join(f"{field}={','.join(values)}" for field, values in lists.items() if values)
