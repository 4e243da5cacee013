"""The one door to a Redis: a deadline on every trip, and a breaker that heals by itself."""

import asyncio
import contextlib
import hashlib
from collections.abc import Awaitable, Sequence
from typing import TYPE_CHECKING, Any

from xgate.model.faults import StoreAway
from xgate.store import keys
from xgate.store.batching import Batcher
from xgate.telemetry.context import Context

if TYPE_CHECKING:
    from redis.asyncio import Redis

Argument = str | bytes | int | float
Command = tuple[Argument, ...]

MOST_WAIT = 0.5
LAST_WAIT = 0.1  # the part of it that starts only once the rest has passed
PROBE_EVERY = 0.25
CHECK_EVERY = 15
SWEEP_EVERY = 60

# For scripts to start with. Replicas' clocks differ, so limits run on Redis's.
LUA_NOW = """
local time = redis.call('TIME')
local now = tonumber(time[1]) + tonumber(time[2]) / 1e6
"""


class Script:
    def __init__(self, lua: str) -> None:
        self.lua = lua
        self.sha = hashlib.sha1(lua.encode(), usedforsecurity=False).hexdigest()


class Store:
    """A Redis, or an embedded one when `url` is None.

    Commands issued together share one round trip. Each raises StoreAway when Redis is stopped,
    frozen, full or read-only, and every call site chooses what that means. Replies are raw
    RESP2: bytes, integers, None and lists.
    """

    def __init__(self, name: str, url: str | None, context: Context) -> None:
        self.name = name
        self.durable = url is not None
        self.away = False
        self.why_away = ""  # the name of the library's error
        self._url = url
        self._context = context
        self._client: Redis | None = None
        self._lua: dict[Argument, str] = {}
        self._batcher: Batcher[Command, Any] = Batcher(self._send, context.background)
        self._trips = context.metrics.store_trips.labels(name)
        self._errors = context.metrics.store_errors.labels(name)
        if self.durable:
            context.metrics.store_up.labels(name).set_function(lambda: not self.away)

    def command(self, *words: Argument) -> Awaitable[Any]:
        return self._batcher.ask(words)

    def run(
        self, script: Script, names: Sequence[str], arguments: Sequence[Argument] = ()
    ) -> Awaitable[Any]:
        self._lua[script.sha] = script.lua
        return self._batcher.ask(("EVALSHA", script.sha, len(names), *names, *arguments))

    def open(self) -> "Redis":
        """Makes the client, if this is its first use. Nothing is sent yet."""
        if self._client is None:
            from xgate.store.connect import connect

            self._client = connect(self._url)
            if not self.durable:
                # The embedded store drops an expired key only when something looks at it.
                self._context.background.every(SWEEP_EVERY, lambda: self.command("KEYS", ""))
        return self._client

    async def check(self) -> None:
        """Raises StoreAway unless Redis takes a write."""
        await self.command(*self._probe_command())

    def keep_checking(self) -> None:
        """Finds an outage, and so raises its alert, even while no call comes."""
        if self.durable:
            self._context.background.every(CHECK_EVERY, self.check)

    async def close(self) -> None:
        if self._client is not None:
            await self._client.aclose()

    async def _send(self, commands: list[Command]) -> list[Any]:
        if not self.away:
            try:
                return await self._trip(commands)
            except _NoAnswer as failure:
                self._go_away(str(failure))
        self._errors.inc(len(commands))
        return [StoreAway() for _ in commands]

    async def _trip(self, commands: list[Command]) -> list[Any]:
        client = self.open()
        from redis.exceptions import NoScriptError, RedisError

        try:
            async with _Deadline() if self.durable else contextlib.nullcontext():
                replies = await self._exchange(client, commands)
                if not any(isinstance(reply, Exception) for reply in replies):
                    return replies
                # Redis forgets scripts when it restarts. These did not run, so send their text.
                unknown = [i for i, reply in enumerate(replies) if isinstance(reply, NoScriptError)]
                again = [("EVAL", self._lua[commands[i][1]], *commands[i][2:]) for i in unknown]
                # The probe tells a Redis that is full or read-only from a mistake in a command.
                *retried, probe = await self._exchange(client, [*again, self._probe_command()])
        except (RedisError, OSError) as error:  # TimeoutError is an OSError
            raise _NoAnswer(type(error).__name__) from None
        if isinstance(probe, Exception):
            raise _NoAnswer(type(probe).__name__)
        for index, reply in zip(unknown, retried, strict=True):
            replies[index] = reply
        return replies

    async def _exchange(self, client: "Redis", commands: list[Command]) -> list[Any]:
        from redis.exceptions import ResponseError

        self._trips.inc()
        pool = client.connection_pool
        connection = await pool.get_connection()  # type: ignore[no-untyped-call]
        replies: list[Any] = []
        try:
            await connection.send_packed_command(connection.pack_commands(commands))
            for _ in commands:
                try:
                    replies.append(await connection.read_response())
                except ResponseError as refusal:
                    replies.append(refusal)
        finally:
            await pool.release(connection)
        return replies

    def _probe_command(self) -> Command:
        return ("SET", keys.PROBE, 1, "PX", 1000)

    def _go_away(self, reason: str) -> None:
        self.away, self.why_away = True, reason
        self._context.log.warning("store_away", store=self.name, reason=reason)
        self._context.background.start(self._probe_until_back())

    async def _probe_until_back(self) -> None:
        while self.away:
            await asyncio.sleep(PROBE_EVERY)
            try:
                # A new connection each time, so that Sentinel is asked who the master is now.
                await self.open().connection_pool.disconnect()
                await self._trip([self._probe_command()])
            except Exception:  # whatever went wrong, only giving up would be worse
                continue
            self.away = False
        self._context.log.info("store_back", store=self.name)


class _Deadline:
    """Ends in two steps, so that a pause of this process is not taken for Redis's silence."""

    async def __aenter__(self) -> None:
        loop, self._timeout = asyncio.get_running_loop(), asyncio.timeout(None)
        await self._timeout.__aenter__()
        self._first_step = loop.call_later(
            MOST_WAIT - LAST_WAIT, lambda: self._timeout.reschedule(loop.time() + LAST_WAIT)
        )

    async def __aexit__(self, *error: Any) -> None:
        self._first_step.cancel()
        await self._timeout.__aexit__(*error)


class _NoAnswer(Exception):
    """Names the library's error, whose own message may hold an address."""
