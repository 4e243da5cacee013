"""One test's surroundings: stand-in sources, a Redis, a tenants file, replicas and a clock."""

import asyncio
import contextlib
import os
import secrets
import time
from dataclasses import dataclass
from unittest import mock

import aiohttp
import redis
import tomlkit

from tests.standins.x import FakeX
from tests.support.replicas import XGATE, InProcess, Process
from xgate.config.settings import SOURCES
from xgate.config.tenants import digest_of

OUR_VARIABLES = ("XGATE_", "XAI_", "GROK_", "PARALLEL_", "EXA_", "BRAVE_")

# Redis's own clock cannot be moved, so everything stored in it is aged instead.
AGE_EVERYTHING = """
local seconds = tonumber(ARGV[1])
for _, name in ipairs(redis.call('KEYS', '*')) do
  if redis.call('TYPE', name).ok == 'hash' and redis.call('HEXISTS', name, 'tokens') == 1 then
    redis.call('HINCRBYFLOAT', name, 'at', -seconds)
  end
  local left = redis.call('PTTL', name)
  if left >= 0 then
    redis.call('PEXPIRE', name, string.format('%d', left - math.ceil(seconds * 1000)))
  end
end
"""


@dataclass
class Finished:
    code: int
    stdout: str
    stderr: str


class World:
    """Settings are given as keywords: `tco_url="off"` is XGATE_TCO_URL, and a name in capitals
    is used as it is. None unsets one. `settings` holds those that every replica gets."""

    def __init__(self, folder, redis_url):
        self.folder = folder
        self.x = FakeX()  # add routes to `x.app` before the first replica or command
        self.settings = {"redis_url": redis_url}
        self.tenants = {}  # the tenants file's tables; call `save` after changing them
        self.tenants_file = folder / "tenants.toml"
        self.replicas = []
        self._moved = 0
        self._stack = contextlib.AsyncExitStack()

    async def __aenter__(self):
        self._stack.enter_context(contextlib.chdir(self.folder))
        self._stack.enter_context(mock.patch.dict(os.environ))
        self.session = aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0))
        return self

    async def __aexit__(self, *_):
        await self.session.close()
        async with self._stack:
            await asyncio.gather(*(replica.close() for replica in self.replicas))

    @property
    def redis(self):
        return redis.Redis.from_url(self.settings["redis_url"])

    def keep(self, resource):
        """Enters a context manager, and leaves it once the replicas have stopped."""
        return self._stack.enter_context(resource)

    def now(self):
        return time.time() + self._moved

    def advance(self, seconds):
        """Moves the in-process replicas' clock, and ages Redis's keys and buckets to match."""
        self._moved += seconds
        if self.settings["redis_url"]:
            self.redis.eval(AGE_EVERYTHING, 0, seconds)

    def tenant(self, name, **fields):
        self.tenants.setdefault(name, {"rate": "100000/second"}).update(fields)
        self.save()

    def key(self, tenant="acme", name="alice", **fields):
        """Adds a key, and its tenant if that is new. Returns the key."""
        key = f"xg_{secrets.token_hex(16)}"
        keys = self.tenants.get(tenant, {}).get("keys", {})
        self.tenant(tenant, keys=keys | {name: {"sha256": digest_of(key.encode()), **fields}})
        return key

    def save(self):
        draft = self.folder / "draft.toml"
        draft.write_text(tomlkit.dumps({"tenants": self.tenants}))
        draft.replace(self.tenants_file)
        self.settings["tenants_file"] = self.tenants_file

    async def reload(self):
        """Has the in-process replicas read the tenants file now, not within a second."""
        for replica in self.replicas:
            if isinstance(replica, InProcess):
                await replica.gateway.core.directory.reload()

    async def environment(self, **settings):
        """Starts the stand-ins if need be. Every source points at them, never at a real host."""
        if not self.x.url:
            await self._stack.enter_async_context(self.x.running())
        standins = {f"{source}_url": f"{self.x.url}/{source}" for source in SOURCES}
        standins |= {"XAI_BASE_URL": f"{self.x.url}/xai/v1", "NO_PROXY": "*"}
        standins |= {"grok_home": self.folder / "grok-home"}
        ours = {
            name if name.isupper() else f"XGATE_{name.upper()}": str(value)
            for name, value in (standins | self.settings | settings).items()
            if value is not None
        }
        return {k: v for k, v in os.environ.items() if not k.startswith(OUR_VARIABLES)} | ours

    async def start(self, port=0, **settings):
        """A replica in this process, on a real socket."""
        environment = await self.environment(**settings)
        os.environ.clear()
        os.environ.update(environment)
        replica = InProcess(self.session, self._log_path())
        await replica.start(self.now, port)
        self.replicas.append(replica)
        return replica

    async def spawn(self, port=0, prefix=(), host="127.0.0.1", **settings):
        """A replica that is a real `xgate serve` process."""
        replica = Process(self.session, self._log_path())
        await replica.start(await self.environment(**settings), port, prefix, host)
        self.replicas.append(replica)
        return replica

    async def run(self, *words, **settings):
        """Runs the `xgate` command to its end."""
        process = await asyncio.create_subprocess_exec(
            *XGATE,
            *words,
            env=await self.environment(**settings),
            stdin=asyncio.subprocess.DEVNULL,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.PIPE,
        )
        try:
            stdout, stderr = await asyncio.wait_for(process.communicate(), 60)
        finally:
            if process.returncode is None:
                process.kill()
        return Finished(process.returncode, stdout.decode(), stderr.decode())

    def _log_path(self):
        return self.folder / f"replica-{secrets.token_hex(4)}.log"
