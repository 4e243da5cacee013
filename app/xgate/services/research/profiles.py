"""Reads profiles: from a live source, which has counts, or else from the profile's page."""

from functools import partial

import msgspec
from msgspec.structs import replace

from xgate.config.tenants import Caller
from xgate.model.faults import NotFound
from xgate.model.profile import Profile
from xgate.services.posts import UNSETTLED_SECONDS
from xgate.services.research.in_turn import Attempt, NoneCould, first_answer, reasons
from xgate.services.research.live import LiveSources, NoSuchAccount
from xgate.sources import profile_page
from xgate.store import keys
from xgate.store.cache import Cache, Entry
from xgate.store.redis import Store
from xgate.telemetry.context import Context
from xgate.upstream.http import Http


class Known(msgspec.Struct, frozen=True, omit_defaults=True):
    """A profile, or why there is none."""

    profile: Profile | None = None
    gone: str = ""


class Profiles:
    def __init__(self, live: LiveSources, http: Http, store: Store, context: Context) -> None:
        self._live = live
        self._http = http
        self._context = context
        self._cache = Cache("profile", Known, store, context)

    def at_hand(self, caller: Caller, handle: str) -> Profile | None:
        entry = self._cache.peek(_name(caller, handle))
        return entry.value.profile if entry else None

    async def read(self, caller: Caller, handle: str) -> Profile:
        async def load(_: Entry[Known] | None) -> Entry[Known]:
            ttl = self._context.settings.profile_cache_ttl
            try:
                known = Known(await self._fetch(caller, handle))
            except NotFound as gone:
                known = Known(gone=gone.message)
            # The counts are worth another try soon, if a source for them is on.
            thin = known.profile is None or (known.profile.notes and self._http.is_on("fxtwitter"))
            return Entry(known, self._context.now(), min(ttl, UNSETTLED_SECONDS) if thin else ttl)

        known = (await self._cache.fetch(_name(caller, handle), load, caller.tenant)).value
        if known.profile is None:
            raise NotFound(known.gone)
        return known.profile

    async def _fetch(self, caller: Caller, handle: str) -> Profile:
        attempts: list[Attempt[Profile]] = [
            partial(source.profile, caller, handle) for source in self._live(caller)
        ]
        if caller.setup.keyless:
            request = profile_page.request(handle, self._context.settings)
            parse = partial(profile_page.parse, handle=handle)
            attempts.append(lambda: self._http.ask("x", caller.tenant, request, parse))
        try:
            profile, failures = await first_answer(attempts, self._context)
        except NoneCould as none:
            if any(isinstance(failure, NoSuchAccount) for failure in none.failures):
                raise NotFound(f"No account @{handle} was found. Check the spelling.") from None
            raise none.fault(f"read the profile of @{handle}") from None
        if profile.source != profile_page.NAME:
            return profile
        # Other tenants may be served this copy, so it says nothing of this one's limits.
        shared = [failure for failure in failures if getattr(failure, "source", "") == "fxtwitter"]
        note = (
            f"No live source answered{reasons(shared)}. This is from the profile's page, which "
            "has no counts and does not say whether the account is verified or protected."
        )
        return replace(profile, notes=(note,))


def _name(caller: Caller, handle: str) -> str:
    if caller.setup.x_api is None:
        return handle.lower()
    # What a tenant pays for is its own.
    return keys.private_name(caller.tenant, f"{caller.setup.keyless} {handle.lower()}")
