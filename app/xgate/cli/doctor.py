"""xgate doctor."""

import typer

from xgate.cli.running import print_table, run


def doctor() -> None:
    """Check the settings, Redis and each source live. Exits 1 if posts cannot be read."""
    raise typer.Exit(run(_doctor()))


async def _doctor() -> int:
    import os

    from xgate.config.settings import load_settings
    from xgate.services.health import can_read
    from xgate.wiring import open_gateway

    # The report says all that the log would.
    with open(os.devnull, "w") as nowhere:
        async with open_gateway(load_settings(), log_stream=nowhere) as gateway:
            checks = await gateway.doctor.examine()

    print_table(("CHECK", "STATE", "DETAIL"), [(c.name, c.state, c.detail) for c in checks])
    names_by_fix: dict[str, list[str]] = {}
    for check in checks:
        if check.fix:
            names_by_fix.setdefault(check.fix, []).append(check.name)
    if names_by_fix:
        typer.echo("\nWhat to do")
    for fix, names in names_by_fix.items():
        typer.echo(f"  {', '.join(names)}: {fix}")
    readable = can_read(checks)
    typer.echo("\nPosts can be read." if readable else "\nPosts cannot be read from here.")
    return 0 if readable else 1
