"""xgate serve and xgate stdio."""

import gc
import sys
from typing import TYPE_CHECKING, Annotated

import typer

from xgate.cli.running import run
from xgate.config.errors import ConfigError

if TYPE_CHECKING:
    from xgate.config.settings import Settings
    from xgate.store.redis import Store

# Seconds that a busy thread, such as a reload or a scrape, may keep a call waiting at each step.
THREAD_TURN = 0.0005


def serve(
    host: Annotated[str, typer.Option(help="Any but loopback needs a tenants file.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535)] = 8080,
) -> None:
    """Run the gateway: MCP and REST over HTTP."""
    run(_serve(host, port))


def stdio() -> None:
    """Serve the same tools to one local MCP client."""
    run(_stdio())


async def _serve(host: str, port: int) -> None:
    import signal

    from xgate.config.settings import load_settings
    from xgate.services.requirements import check_serving
    from xgate.transports.listener import Server, is_loopback, listen, serving_metrics
    from xgate.wiring import open_gateway, open_http_app

    settings = load_settings()
    check_serving(settings, host, is_loopback(host))
    async with open_gateway(settings) as gateway:
        context = gateway.core.context
        with listen(host, port) as socket, serving_metrics(host, context):
            address = _address(host, socket.getsockname()[1])
            async with open_http_app(gateway, address) as app:
                server = Server(app, settings.call_deadline)
                for stop in (signal.SIGINT, signal.SIGTERM):
                    signal.signal(stop, server.handle_exit)
                _settle()
                typer.echo(_welcome(settings, address, await _about_store(gateway.core.state)))
                await server.serve([socket])
        context.log.info("stopping")


def _settle() -> None:
    """Ends start-up, for a process that stays."""
    gc.freeze()  # what was loaded stays, so the collector need never walk it
    gc.enable()
    sys.setswitchinterval(THREAD_TURN)


def _address(host: str, port: int) -> str:
    name = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{name}]:{port}" if ":" in name else f"http://{name}:{port}"


async def _about_store(store: "Store") -> str:
    from xgate.model.faults import StoreAway

    if not store.durable:
        return "embedded, and lost on exit (see XGATE_REDIS_URL)"
    try:
        await store.check()
    except StoreAway:
        return f"Redis does NOT answer ({store.why_away}), so only reads work: see XGATE_REDIS_URL"
    return "Redis"


def _about_sign_in(settings: "Settings") -> str:
    from xgate.model.grant import CALLBACK

    if settings.public_url is None:
        return "off (see XGATE_PUBLIC_URL)"
    if settings.oidc_issuer is None:
        return "with a key"
    return f"with a key or a work account; the redirect URI is {settings.public_url}{CALLBACK}"


def _welcome(settings: "Settings", address: str, store: str) -> str:
    url = f"{settings.public_url or address}/mcp"
    tenants = settings.tenants_path()
    header = ' --header "Authorization: Bearer KEY"' if tenants else ""
    return (
        f"xgate is serving at {url}\n"
        f"  Keys:    {f'from {tenants}' if tenants else 'none needed; this machine only'}\n"
        f"  Sign-in: {_about_sign_in(settings)}\n"
        f"  Store:   {store}\n"
        f"  Client:  claude mcp add --transport http xgate {url}{header}"
    )


async def _stdio() -> None:
    from xgate.config.settings import load_settings
    from xgate.model.faults import Unauthorized
    from xgate.transports.mcp_stdio import serve_stdio
    from xgate.wiring import open_gateway

    async with open_gateway(load_settings()) as gateway:
        try:
            gateway.shell_caller()
        except Unauthorized as fault:
            raise ConfigError(f"XGATE_KEY: {fault.message}") from None
        _settle()
        await serve_stdio(gateway.dispatcher, gateway.shell_caller)
