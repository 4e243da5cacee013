"""`xgate doctor`: what works from here, and what to do about the rest."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence

from xgate.config.tenants import LOCAL
from xgate.model.check import OFF, OK, Check
from xgate.model.faults import StoreAway
from xgate.services.directory import Directory
from xgate.services.probes import Probes
from xgate.store.redis import Store

SECONDS = 8  # with start-up, the command then ends within ten

# More checks, from a feature's own module. They run together, and must spend no money.
Checkup = Callable[[], Awaitable[Sequence[Check]]]


class Doctor:
    def __init__(
        self,
        directory: Directory,
        stores: Sequence[Store],
        probes: Probes,
        checkups: Sequence[Checkup] = (),
    ) -> None:
        self._directory = directory
        self._stores = list(dict.fromkeys(stores))
        self._checkups = [self._settings, self._redis, self._sources, *checkups]
        self._probes = probes

    async def examine(self) -> list[Check]:
        found = await asyncio.gather(*map(_in_time, self._checkups))
        return [check for checks in found for check in checks]

    async def _settings(self) -> list[Check]:
        path, tenants = self._directory.path, self._directory.tenants
        who = f"{path}: {len(tenants.by_name)} tenants, {len(tenants.by_digest)} keys"
        return [Check("settings", OK, who if path else "no tenants file: one local caller")]

    async def _redis(self) -> list[Check]:
        return await asyncio.gather(*map(check_store, self._stores))

    async def _sources(self) -> list[Check]:
        tenants = self._directory.tenants.by_name
        keyless = [name for name, tenant in tenants.items() if tenant.keyless]
        if tenants and not keyless:
            return [Check("keyless", OFF, "every tenant uses only the X API")]
        # As a real tenant: a made-up one would be counted when shares are divided.
        return await self._probes.run(keyless[0] if keyless else LOCAL, live=True)


async def check_store(store: Store) -> Check:
    name = "redis" if store.name == "state" else f"redis_{store.name}"
    variable = "XGATE_REDIS_URL" if store.name == "state" else "XGATE_CACHE_REDIS_URL"
    if not store.durable:
        fix = f"For watch_tweets, and to run several replicas, set {variable}."
        return Check(name, OFF, "embedded store, so watch_tweets is not offered", fix)
    try:
        await store.check()
    except StoreAway:
        fix = f"Check {variable}, and that Redis is up and writable. Reads work without it."
        return Check(name, "down", "it did not take a write", fix)
    return Check(name, OK, "it took a write")


def can_read(checks: Sequence[Check]) -> bool:
    """Whether some source of posts works. An X API check's name starts with `x_api`."""
    working = (check.name for check in checks if check.state == OK)
    return any(name in ("syndication", "fxtwitter") or name.startswith("x_api") for name in working)


async def _in_time(checkup: Checkup) -> Sequence[Check]:
    try:
        return await asyncio.wait_for(checkup(), SECONDS)
    except TimeoutError:
        name = getattr(checkup, "__qualname__", "a check")
        return [Check(name, "unreachable", f"no answer within {SECONDS} s", "Run this again.")]
