"""xgate call."""

from typing import Annotated, Any

import typer

from xgate.cli.running import run


def call(
    tool: Annotated[str, typer.Argument(help="Such as get_tweet.")],
    arguments: Annotated[
        list[str] | None,
        typer.Argument(metavar="NAME=VALUE...", help="Give a list as a,b or as JSON."),
    ] = None,
) -> None:
    """Make one call. Prints JSON, and exits 1 on a fault."""
    raise typer.Exit(run(_call(tool, arguments or [])))


async def _call(tool: str, pairs: list[str]) -> int:
    from xgate.config.settings import load_settings
    from xgate.model.faults import Fault
    from xgate.transports.replies import fault_json
    from xgate.transports.rest import call_as_json
    from xgate.wiring import open_gateway

    async with open_gateway(load_settings()) as gateway:
        try:
            caller, given = gateway.shell_caller(), _arguments_in(pairs)
            # Patient, since with the embedded store no later call could collect a Grok run.
            _print(await call_as_json(gateway.dispatcher, caller, tool, given, patient=True))
        except Fault as fault:
            _print(fault_json(fault))
            return 1
    return 0


def _arguments_in(pairs: list[str]) -> dict[str, Any]:
    from xgate.model.faults import InvalidArgument, shown

    arguments = {}
    for pair in pairs:
        name, equals, value = pair.encode(errors="replace").decode().partition("=")
        if not equals:
            raise InvalidArgument(f"Write each argument as name=value, not {shown(pair)}.")
        if name in arguments:
            raise InvalidArgument(f"{shown(name)} is given twice. Give a list as a,b or as JSON.")
        arguments[name] = value
    return arguments


def _print(json: bytes) -> None:
    # JSON allows these control characters as they are, but a terminal would obey them.
    escapes = {code: f"\\u{code:04x}" for code in range(0x7F, 0xA0)}
    typer.echo(json.decode().translate(escapes).encode())
