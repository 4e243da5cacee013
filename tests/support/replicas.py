"""A running gateway: in this process, where the clock can be moved, or as `xgate serve`."""

import asyncio
import contextlib
import json
import re
import sys

from prometheus_client import generate_latest
from prometheus_client.parser import text_string_to_metric_families

from tests.support.client import Client
from tests.support.redis_server import free_port
from xgate.config.settings import load_settings
from xgate.transports.listener import Server, listen
from xgate.wiring import open_gateway, open_http_app

XGATE = (sys.executable, "-m", "xgate.cli")


async def eventually(condition, seconds=10):
    """Waits until `condition`, a function or a coroutine function, gives a true value."""
    async with asyncio.timeout(seconds):
        while True:
            value = condition()
            if value := (await value if asyncio.iscoroutine(value) else value):
                return value
            await asyncio.sleep(0.01)


class Replica:
    url: str

    def __init__(self, session, log_path):
        self._session = session
        self.log_path = log_path

    def client(self, key=None):
        return Client(self._session, self.url, key)

    def logs(self, event=None):
        """The lines written so far. They are written a moment after the call: see `eventually`."""
        *whole_lines, _ = self.log_path.read_text().split("\n")
        lines = [json.loads(line) for line in whole_lines]
        return [line for line in lines if event in (None, line["event"])]

    async def metric(self, name, **labels):
        """The sum of the samples that have these labels."""
        return sum(
            sample.value
            for family in text_string_to_metric_families(await self.metrics_text())
            for sample in family.samples
            if sample.name == name and labels.items() <= sample.labels.items()
        )


class InProcess(Replica):
    async def start(self, now, port=0):
        """Reads its settings from the environment, as it is now."""
        settings, started = load_settings(), asyncio.get_running_loop().create_future()
        self._task = asyncio.create_task(self._serve(settings, now, port, started))
        await asyncio.wait([started, self._task], return_when="FIRST_COMPLETED")
        if self._task.done():
            self._task.result()

    async def _serve(self, settings, now, port, started):
        with self.log_path.open("w") as log, listen("127.0.0.1", port) as socket:
            self.url = f"http://127.0.0.1:{socket.getsockname()[1]}"
            async with (
                open_gateway(settings, now, log) as gateway,
                open_http_app(gateway, self.url) as app,
            ):
                self.gateway, self._server = gateway, Server(app, settings.call_deadline)
                serving = asyncio.create_task(self._server.serve([socket]))
                started.set_result(None)
                await serving

    async def stop(self):
        self._server.should_exit = True
        await self._task

    async def close(self):
        self._server.force_exit = True
        for task in self._server.server_state.tasks:
            task.cancel()
        await self.stop()

    async def metrics_text(self):
        return generate_latest(self.gateway.core.context.metrics.registry).decode()


class Process(Replica):
    async def start(self, environment, port=0, prefix=(), host="127.0.0.1"):
        """`prefix` is a command to run it under, such as taskset."""
        self.host = host
        self.metrics_port = int(environment.get("XGATE_METRICS_PORT") or free_port())
        with self.log_path.open("w") as log:
            self.process = await asyncio.create_subprocess_exec(
                *(*prefix, *XGATE, "serve", "--host", host, "--port", str(port)),
                env=environment | {"XGATE_METRICS_PORT": str(self.metrics_port)},
                stdout=asyncio.subprocess.PIPE,
                stderr=log,
            )
        self.welcome = (await self.process.stdout.read(4096)).decode()
        assert self.welcome, self.log_path.read_text()
        port = port or re.search(r":(\d+)/mcp", self.welcome)[1]
        self.url = f"http://{host}:{port}"

    async def stop(self):
        """Asks it to shut down, and gives its exit code."""
        self.process.terminate()
        return await self.process.wait()

    async def kill(self):
        with contextlib.suppress(ProcessLookupError):
            self.process.kill()
        await self.process.wait()

    close = kill

    async def metrics_text(self):
        async with self._session.get(f"http://{self.host}:{self.metrics_port}/metrics") as response:
            return await response.text()
