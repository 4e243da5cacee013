"""MCP for one local client, on standard input and output."""

import asyncio
import contextlib
import signal
import sys
import threading
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, cast

import msgspec
from mcp.server.stdio import stdio_server

from xgate.config.tenants import Caller
from xgate.model.faults import Fault, Unauthorized
from xgate.tools.dispatcher import Answer, Dispatcher
from xgate.transports.mcp_direct import DirectLane, ToolCall, tool_call_in
from xgate.transports.mcp_server import Request, mcp_server

LAST_REPLIES_WAIT = 60  # seconds after the input ends; longer than a call's usual deadline


class Params(msgspec.Struct, rename="camel"):
    request_id: int | str | None = None


class Envelope(msgspec.Struct):
    """As much of a message as tells which request it opens, answers or cancels."""

    id: int | str | None = None
    method: str | None = None
    params: Params | None = None


async def serve_stdio(dispatcher: Dispatcher, current_caller: Callable[[], Caller]) -> None:
    """`current_caller` is asked for each request, since the key may expire or be revoked."""
    with ThreadPoolExecutor(max_workers=1) as writer:
        pipes = _Pipes(dispatcher, current_caller, writer)
        server = mcp_server(dispatcher, pipes.identify)
        async with stdio_server(cast(Any, pipes), cast(Any, pipes)) as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())


class _Pipes:
    """Standard input and output as the SDK sees them: less the calls that the direct lane takes."""

    def __init__(
        self,
        dispatcher: Dispatcher,
        current_caller: Callable[[], Caller],
        writer: ThreadPoolExecutor,
    ) -> None:
        self._dispatcher = dispatcher
        self._direct = DirectLane(dispatcher)
        self._current_caller = current_caller
        self._writer = writer
        self._revision: bytes | None = None  # known once the SDK has let a request through
        # Requests with no reply yet: a task on the direct lane, or a future for the SDK's.
        self._open: dict[int | str | None, asyncio.Future[None]] = {}

    async def identify(self, request: Request) -> Caller:
        self._revision = request.protocol_version.encode()
        return self._current_caller()

    async def __aiter__(self) -> AsyncIterator[str]:
        lines = _lines_of_stdin()
        while line := await lines.get():
            if not self._answers_directly(line):
                self._follow(line)
                yield line.decode(errors="replace")
        if self._open:  # the SDK drops whatever is in flight when its input ends
            await asyncio.wait(self._open.values(), timeout=LAST_REPLIES_WAIT)

    async def write(self, line: str) -> None:
        await self._send(encoded := line.encode())
        self._follow(encoded)

    async def flush(self) -> None:
        """Each line has left already."""

    def _answers_directly(self, line: bytes) -> bool:
        call = tool_call_in(line)
        if call is None or self._revision is None or call.id in self._open:
            return False
        try:
            caller = self._current_caller()
        except Unauthorized:
            return False
        name = call.params.name.encode()
        if not self._direct.takes(caller, call, self._revision, b"tools/call", name):
            return False
        self._keep_open(call.id, asyncio.create_task(self._answer(caller, call)))
        return True

    async def _answer(self, caller: Caller, call: ToolCall) -> None:
        answer: Answer | Fault
        try:
            answer = await self._dispatcher.call(caller, call.params.name, call.params.arguments)
        except Fault as fault:
            answer = fault
        self._send(b"".join((*self._direct.reply(call, answer, self._revision), b"\n")))

    def _follow(self, line: bytes) -> None:
        """Notes what a line to or from the SDK means for the open requests."""
        with contextlib.suppress(msgspec.MsgspecError, ValueError, RecursionError, KeyError):
            match msgspec.json.decode(line, type=Envelope):
                case Envelope(method="notifications/cancelled", params=Params(request_id)):
                    self._open[request_id].cancel()
                case Envelope(request_id, method=None):
                    self._open[request_id].cancel()
                case Envelope(int(request_id) | str(request_id)) if request_id not in self._open:
                    self._keep_open(request_id, asyncio.get_running_loop().create_future())

    def _keep_open(self, request_id: int | str, reply: asyncio.Future[None]) -> None:
        self._open[request_id] = reply
        reply.add_done_callback(lambda _: self._open.pop(request_id))

    def _send(self, line: bytes) -> asyncio.Future[None]:
        # On a thread, since a client that is slow to read must not stop the event loop.
        return asyncio.wrap_future(self._writer.submit(_write_out, line))


def _lines_of_stdin() -> asyncio.Queue[bytes]:
    """Ends with an empty line, when the input does or when a signal asks the process to stop."""
    lines: asyncio.Queue[bytes] = asyncio.Queue()
    loop = asyncio.get_running_loop()

    def hand_over(line: bytes) -> None:
        loop.call_soon_threadsafe(lines.put_nowait, line)

    def read() -> None:
        # A stream of our own: at exit, Python would wait for the lock of sys.stdin.
        with open(sys.stdin.fileno(), "rb", closefd=False) as stdin:
            for line in stdin:
                hand_over(line)
        hand_over(b"")

    def stop(number: int, _: object) -> None:
        signal.signal(number, signal.SIG_DFL)  # a second one ends the process at once
        hand_over(b"")

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, stop)
    threading.Thread(target=read, name="stdin", daemon=True).start()
    return lines


def _write_out(line: bytes) -> None:
    sys.stdout.buffer.write(line)
    sys.stdout.buffer.flush()
