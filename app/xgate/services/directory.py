"""Who the tenants are right now, and which caller a key names."""

import asyncio
import gc
from collections.abc import Callable
from pathlib import Path

from xgate.config.errors import ConfigError
from xgate.config.tenants import LOCAL, Caller, Tenant, Tenants, digest_of, local_caller
from xgate.config.tenants_file import read_tenants
from xgate.model.faults import Unauthorized
from xgate.telemetry.context import Context

RELOAD_EVERY = 0.5

# Raises ConfigError for tenants that this gateway, as it is set up, could not serve.
Requirement = Callable[[Tenants], None]


class Directory:
    """The last good version of the tenants file, or the one local tenant when there is none."""

    def __init__(self, local: Tenant, requirement: Requirement, context: Context) -> None:
        self.path = context.settings.tenants_path()
        self._requirement = requirement
        self._context = context
        self._local: Caller | None = None
        if self.path is None:
            self._local = local_caller(local)
            self.tenants = Tenants({LOCAL: local})
        else:
            self._seen = _stamp(self.path)
            self.tenants = self._read(self.path)
            context.background.every(RELOAD_EVERY, self.reload)
        context.metrics.tenants_file_ok.set(1)

    def identify(self, key: bytes | None) -> Caller:
        if self._local is not None:
            return self._local
        if not key:
            raise Unauthorized("This gateway needs a key. Send `Authorization: Bearer KEY`.")
        return self.by_digest(digest_of(key))

    def by_digest(self, digest: str) -> Caller:
        caller = self.tenants.by_digest.get(digest)
        if caller is None:
            raise Unauthorized("This key is not known here. Ask the gateway's operator for one.")
        if caller.expires_at < self._context.now():
            raise Unauthorized("This key has expired. Ask the gateway's operator for a new one.")
        return caller

    async def reload(self) -> None:
        if self.path is None or (stamp := _stamp(self.path)) == self._seen:
            return
        self._seen = stamp
        metrics, log = self._context.metrics, self._context.log
        gc.disable()  # it would stop every call while it walked the half-read file
        try:
            self.tenants = await asyncio.to_thread(self._read, self.path)
        except ConfigError as error:
            metrics.tenants_file_ok.set(0)
            metrics.tenants_reloads.labels("broken").inc()
            log.error("tenants_file_broken", reason=str(error))
        else:
            metrics.tenants_file_ok.set(1)
            metrics.tenants_reloads.labels("ok").inc()
            log.info("tenants_reloaded", tenants=len(self.tenants.by_name))
        finally:
            gc.enable()

    def _read(self, path: Path) -> Tenants:
        tenants = read_tenants(path)
        self._requirement(tenants)
        tenants.by_digest  # noqa: B018 (built here, off the event loop)
        return tenants


def _stamp(path: Path) -> tuple[int, ...] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
