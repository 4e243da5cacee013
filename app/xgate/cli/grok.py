"""xgate grok login."""

from typing import Annotated

import typer

from xgate.config.errors import ConfigError

commands = typer.Typer(help="The Grok CLI backend.", no_args_is_help=True)


@commands.command()
def login(
    device_auth: Annotated[
        bool, typer.Option("--device-auth", help="Show a code instead of opening a browser.")
    ] = False,
) -> None:
    """Sign the Grok CLI in, in xgate's own home for it."""
    import os
    import subprocess
    import sys
    import tempfile

    from xgate.config.settings import load_settings
    from xgate.model.faults import SourceFailure
    from xgate.services.paid.grok_cli import GrokCli

    cli = GrokCli(os.environ, load_settings())
    try:
        command = [cli.program(), "login"]
    except SourceFailure as failure:
        raise ConfigError(f"cannot run the Grok CLI: {failure}. See docs/grok-cli.md") from None
    at_terminal = sys.stdin.isatty()
    if device_auth or not at_terminal:
        command.append("--device-auth")
    for_a_browser = ("DISPLAY", "WAYLAND_DISPLAY", "XAUTHORITY", "BROWSER", "TERM")
    desktop = {name: os.environ[name] for name in for_a_browser if name in os.environ}
    with tempfile.TemporaryDirectory(prefix="xgate-grok-") as folder:
        stdin = None if at_terminal else subprocess.DEVNULL
        code = subprocess.call(command, env=cli.environment | desktop, cwd=folder, stdin=stdin)
    if code != 0:
        raise ConfigError(f"the Grok CLI did not sign in (exit code {code})")
    typer.echo(f"Signed in. The login is kept in {cli.home}; check it with `xgate doctor`.")
