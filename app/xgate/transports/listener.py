"""Sockets, and uvicorn on them."""

import contextlib
import ipaddress
import os
import socket
from collections.abc import Iterator

import uvicorn
from prometheus_client import start_http_server
from starlette.types import ASGIApp

from xgate.config.errors import ConfigError
from xgate.telemetry.context import Context
from xgate.transports.connection import Connection

# Longer than a balancer's idle timeout, or it would reuse a connection just as we close it.
KEEP_ALIVE = 650
BACKLOG = 2048
# How long a stopping replica still answers on open connections, each time asking to close them.
LAME_DUCK = 2


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=BACKLOG)
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno and error.errno > 0 else "no such address"
        raise ConfigError(f"Cannot listen on --host {host} --port {port}: {reason}") from None


class Server(uvicorn.Server):
    """Set `should_exit` to stop listening and finish the calls in flight."""

    def __init__(self, app: ASGIApp, call_deadline: float) -> None:
        config = uvicorn.Config(
            app,
            http=Connection,
            interface="asgi3",
            lifespan="off",
            ws="none",
            log_config=None,
            access_log=False,
            proxy_headers=False,
            server_header=False,
            date_header=False,
            backlog=BACKLOG,
            timeout_keep_alive=KEEP_ALIVE,
            timeout_graceful_shutdown=int(call_deadline) + 2,
        )
        super().__init__(config)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        # A balancer takes a refused connection to another replica, but cannot repeat a call that
        # it sent just as an idle connection closed. So refuse first, and close later.
        for server in self.servers:
            server.close()
        if self.server_state.connections:
            self.config.timeout_lame_duck = LAME_DUCK
        await super().shutdown(sockets)

    @contextlib.contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield  # uvicorn would raise the signal again, and so cut our own shutdown short


@contextlib.contextmanager
def serving_metrics(host: str, context: Context) -> Iterator[None]:
    """/metrics has a port of its own, because it names tenants."""
    port = context.settings.metrics_port
    with contextlib.ExitStack() as stack:
        try:
            if port:
                server, _ = start_http_server(port, host, context.metrics.registry)
                stack.callback(server.server_close)
                stack.callback(server.shutdown)
        except OSError as error:
            if "metrics_port" in context.settings.model_fields_set:
                raise ConfigError(f"XGATE_METRICS_PORT {port}: {error.strerror}") from None
            # A second gateway on one machine should still start with no settings.
            context.log.warning("metrics_off", reason=f"port {port} is taken: XGATE_METRICS_PORT")
        yield
