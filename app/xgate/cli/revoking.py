"""Shuts keys and people out through Redis, which replicas heed before their file has changed."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import typer

from xgate.cli.running import run
from xgate.config.errors import ConfigError

if TYPE_CHECKING:
    from xgate.config.settings import Settings


def revoke(digests: list[str], edit_file: Callable[[], None], people_of: str | None = None) -> None:
    """Marks the keys in Redis and edits the file. Each half is tried even if the other fails."""
    from xgate.config.settings import load_settings

    settings = load_settings()
    try:
        marked = run(_mark(settings, digests, people_of)) is not None
    except ConfigError as error:  # a mistyped address must not keep the key in the file
        typer.echo(f"xgate: {error}", err=True)
        marked = False
    try:
        edit_file()
    except ConfigError as error:
        meanwhile = "Redis shuts the key out for 24 hours" if marked else "The key still works"
        raise ConfigError(f"The file was not edited: {error}. {meanwhile}") from None
    if marked:
        return
    lag = "so each replica honours the key until it sees the new file"
    if digests:
        lag += f". To shut it out sooner, through Redis: xgate key mark {' '.join(digests)}"
    if settings.redis_url is not None:
        raise ConfigError(f"The file was edited, but Redis did not take the mark, {lag}")
    typer.echo(f"XGATE_REDIS_URL is not set, {lag}", err=True)


def mark(digests: list[str]) -> None:
    from xgate.config.settings import load_settings

    if run(_mark(load_settings(), digests)) is None:
        raise ConfigError("Redis did not take the mark. Check XGATE_REDIS_URL")


def sign_out(tenant: str, person: str) -> None:
    from xgate.config.settings import load_settings

    ended = run(_mark(load_settings(), [], tenant, person))
    if ended is None:
        raise ConfigError("Redis did not take the mark, so nothing ended. Check XGATE_REDIS_URL")
    if not ended:
        raise ConfigError(f"Nobody is signed in to {tenant} by that name. See: xgate usage")
    again = "They can sign in again until your provider or the sso table stops them."
    typer.echo(f"Signed {person} out of {tenant}. {again}", err=True)


async def _mark(
    settings: "Settings",
    digests: list[str],
    people_of: str | None = None,
    person: str | None = None,
) -> int | None:
    """How many company grants it ended, or None if Redis is not set or is away."""
    if settings.redis_url is None:
        return None

    from xgate.model.faults import StoreAway
    from xgate.store.admission import mark_revoked
    from xgate.store.sign_in import company_grants
    from xgate.wiring import open_context, open_store

    async with (
        open_context(settings) as context,
        open_store("state", settings.redis_url, context) as store,
    ):
        try:
            grants = await company_grants(store, people_of, person) if people_of else []
            await mark_revoked(store, digests + grants)
        except StoreAway:
            return None
    return len(grants)
