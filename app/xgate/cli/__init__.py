"""The `xgate` command. Each command imports what it needs when it runs, so `--help` is quick."""

import gc

import typer

from xgate.cli import account, approvals, call, doctor, grok, serve, tenants, usage
from xgate.config.errors import ConfigError

app = typer.Typer(
    help="One MCP URL through which a team's agents read and search X.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command()(serve.serve)
app.command()(serve.stdio)
app.command()(call.call)
app.command()(doctor.doctor)
app.command()(usage.usage)
app.add_typer(tenants.tenant_commands, name="tenant")
app.add_typer(tenants.key_commands, name="key")
app.add_typer(grok.commands, name="grok")
app.add_typer(account.commands, name="account")
app.add_typer(approvals.commands, name="approvals")


def _show_version(asked: bool) -> None:
    if asked:
        from xgate.config.version import version

        typer.echo(f"xgate {version()}")
        raise typer.Exit


@app.callback()
def options(
    version: bool = typer.Option(
        False, "--version", callback=_show_version, is_eager=True, help="Show the version."
    ),
) -> None:
    pass


def main() -> None:
    # The collector would spend much of start-up walking the imports. A server turns it on again.
    gc.disable()
    try:
        app(prog_name="xgate")
    except ConfigError as error:
        typer.echo(f"xgate: {error}", err=True)
        raise SystemExit(1) from None
    finally:
        gc.freeze()  # or it would walk it all at exit
