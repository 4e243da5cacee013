"""Where replicas agree on who runs a paid question, and leave its outcome for each other."""

import contextlib
from typing import NamedTuple

from xgate.config.tenants import Caller
from xgate.model.faults import StoreAway
from xgate.store import keys
from xgate.store.leases import Lease
from xgate.store.ledger import LAPSE_SECONDS
from xgate.store.redis import Script, Store
from xgate.telemetry.context import Context

KEPT_SECONDS = 15 * 60

# A key that starts or joins a run is owed its outcome, and a mark says so until it is collected.
# So a failure, or a `fresh` answer, reaches a caller who comes back for it, and only once.
CLAIM = Script("""
local lease, record = KEYS[1], KEYS[2]
local token, mark, watched, fresh = ARGV[1], ARGV[3], ARGV[4], ARGV[5] == '1'
local holder = redis.call('GET', lease)
local last = redis.call('HMGET', record, 'run', 'outcome', 'until', 'ok', mark)
if last[1] and tonumber(last[3]) > tonumber(ARGV[6]) then
  if last[1] == watched or last[1] == last[5] then return {last[1], last[2], 1} end
  if last[4] == '1' and not fresh and not holder then return {last[1], last[2], 0} end
end
if not holder then
  holder = token
  redis.call('SET', lease, token, 'PX', ARGV[2])
end
redis.call('HSET', record, mark, holder)
redis.call('EXPIRE', record, ARGV[7])
return {holder, '', 1}
""")

FINISH = Script("""
redis.call('HSET', KEYS[2], 'run', ARGV[1], 'outcome', ARGV[2], 'until', ARGV[3], 'ok', ARGV[4])
redis.call('EXPIRE', KEYS[2], ARGV[5])
if redis.call('GET', KEYS[1]) == ARGV[1] then redis.call('DEL', KEYS[1]) end
""")

COLLECT = Script("""
if redis.call('HGET', KEYS[1], ARGV[1]) == ARGV[2] then redis.call('HDEL', KEYS[1], ARGV[1]) end
""")


class Claim(NamedTuple):
    run: str  # the token of the lease that it runs, or ran, under
    outcome: bytes  # empty while it runs
    awaited: bool  # false for a kept answer that this key was not waiting for


class RunRecord:
    """One caller's view of one question. Runs and answers belong to the caller's tenant."""

    def __init__(
        self, store: Store, caller: Caller, question: str, fresh: bool, context: Context
    ) -> None:
        name = keys.grok_run(caller.tenant, question)
        self.lease = Lease(store, f"{name}:lease", LAPSE_SECONDS, context.background)
        self._names = [self.lease.name, name]
        self._store = store
        self._context = context
        self._fresh = int(fresh)
        self._mark = f"owed:{self._fresh}:{caller.key}"
        self._watched = ""

    async def claim(self) -> Claim:
        """An outcome, or the run to wait for. If that is `lease.token`, we must make the run."""
        lifetime = int(self._context.settings.grok_timeout) + KEPT_SECONDS
        terms = (self._mark, self._watched, self._fresh, self._context.now(), lifetime)
        run, outcome, awaited = await self._store.run(
            CLAIM, self._names, [self.lease.token, self.lease.milliseconds, *terms]
        )
        self._watched = run.decode()
        return Claim(self._watched, outcome, bool(awaited))

    async def kept(self) -> bytes | None:
        """The last run's outcome, while it is kept. Starts nothing."""
        outcome, until = await self._store.command("HMGET", self._names[1], "outcome", "until")
        return outcome if outcome and float(until) > self._context.now() else None

    async def finish(self, outcome: bytes, ok: bool) -> None:
        """Safe to repeat. Raises StoreAway."""
        until = self._context.now() + KEPT_SECONDS
        arguments = (self.lease.token, outcome, until, int(ok), KEPT_SECONDS)
        await self._store.run(FINISH, self._names, arguments)

    async def collected(self) -> None:
        with contextlib.suppress(StoreAway):
            await self._store.run(COLLECT, self._names[1:], [self._mark, self._watched])
