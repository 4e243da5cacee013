"""xgate usage."""

import re
from enum import StrEnum
from typing import Annotated

import typer

from xgate.cli.running import print_json, print_table, run
from xgate.config.errors import ConfigError

COLUMNS = ("month", "tenant", "key", "tool", "calls", "usd")

Row = tuple[str, str, str, str, int, float]


class Format(StrEnum):
    table = "table"
    json = "json"
    csv = "csv"


def usage(
    tenant: Annotated[str | None, typer.Option(help="Only this tenant.")] = None,
    month: Annotated[str | None, typer.Option(help="YYYY-MM, in UTC. This month if unset.")] = None,
    format: Annotated[Format, typer.Option(case_sensitive=False)] = Format.table,
) -> None:
    """Show calls and dollars by tenant, key and tool."""
    rows = run(_rows(tenant and tenant.strip(), _month(month)))
    {Format.table: _print_table, Format.json: _print_json, Format.csv: _print_csv}[format](rows)


def _month(given: str | None) -> str | None:
    if given is None:
        return None
    parts = re.fullmatch(r"([0-9]{4})[-/](0?[1-9]|1[0-2])", given.strip())
    if parts is None:
        raise ConfigError(f"--month is {given!r}. Give a month as YYYY-MM, such as 2027-01")
    return f"{parts[1]}-{int(parts[2]):02}"


async def _rows(only: str | None, month: str | None) -> list[Row]:
    from xgate.config.settings import load_settings
    from xgate.config.tenants import LOCAL
    from xgate.config.tenants_file import read_tenants
    from xgate.model.faults import StoreAway
    from xgate.model.money import to_usd
    from xgate.store.ledger import Ledger, month_of
    from xgate.store.retries import Retries
    from xgate.wiring import open_context, open_store

    settings = load_settings()
    if settings.redis_url is None:
        raise ConfigError(
            "usage is kept in Redis. Set XGATE_REDIS_URL to the gateway's; without one, "
            "the `status` tool shows what a running gateway has spent"
        )
    async with (
        open_context(settings) as context,
        open_store("state", settings.redis_url, context) as store,
    ):
        ledger = Ledger(store, Retries(context.background), context)
        month = month or month_of(context.now())
        try:
            tenants = await ledger.tenants_with_usage(month)
            if only is not None:
                path = settings.tenants_path()
                tenants = _named(only, tenants) or _named(
                    only, list(read_tenants(path).by_name) if path else [LOCAL]
                )
                if not tenants:
                    raise ConfigError(f"there is no tenant {only!r}, and none had usage in {month}")
            return [
                (month, tenant, key, tool, calls, to_usd(ticks))
                for tenant in tenants
                for key, tool, calls, ticks in (await ledger.statement(tenant, month)).rows()
            ]
        except StoreAway:
            raise ConfigError("Redis is not answering. Check XGATE_REDIS_URL") from None


def _named(name: str, tenants: list[str]) -> list[str]:
    return [name] if name in tenants else [t for t in tenants if t.lower() == name.lower()]


def _print_table(rows: list[Row]) -> None:
    if not rows:
        typer.echo("No calls in that month.")
        return
    total = ("total", "", "", "", sum(row[4] for row in rows), sum(row[5] for row in rows))
    lines = [(*map(_printable, row[:4]), row[4], f"{row[5]:.4f}") for row in (*rows, total)]
    print_table([column.upper() for column in COLUMNS], lines)


def _print_json(rows: list[Row]) -> None:
    print_json([dict(zip(COLUMNS, row, strict=True)) for row in rows])


def _print_csv(rows: list[Row]) -> None:
    import csv
    import sys

    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(COLUMNS)
    writer.writerows((*map(_inert, row[:4]), row[4], f"{row[5]:.6f}") for row in rows)


def _printable(name: str) -> str:
    """With company sign-in a key's name is a person's, and so is text from outside."""
    return "".join(c if c.isprintable() else "\ufffd" for c in name)


def _inert(name: str) -> str:
    """Never a formula, even in a spreadsheet that splits cells at semicolons."""
    return re.sub(r"""(^|[;,])(?=[\s"]*[-=+@＝＋－＠])""", r"\1'", _printable(name))
