"""The life of a grant: a code, then tokens that rotate, until it is revoked or its holder goes.

Everything is in Redis, so any replica can take any step. Every method may raise StoreAway.
"""

import asyncio
import contextlib
import dataclasses
import secrets
import weakref
from typing import NamedTuple

from cachetools import FIFOCache

from xgate.config.rates import Bucket
from xgate.config.tenants import Caller, Tenants, digest_of
from xgate.model.faults import StoreAway, Unauthorized
from xgate.model.grant import (
    Access,
    AccessRequest,
    Code,
    Grant,
    Person,
    Refresh,
    SignInRefused,
    Tokens,
)
from xgate.services.directory import Directory
from xgate.services.sign_in.people import person_caller, tenant_of
from xgate.sources.openid import issuer_in
from xgate.store.admission import Admission, mark_revoked
from xgate.store.redis import Store
from xgate.store.sign_in import Attempts, Limit, Records, list_company_grant
from xgate.telemetry.context import Context

DAY = 24 * 3600
CODE_SECONDS = 300
ACCESS_SECONDS = 3600  # well within a revocation mark's life
IDLE_SECONDS = 30 * DAY
COMPANY_SECONDS = DAY
# A client's parallel refreshes have been seen to arrive over a minute apart.
GRACE_SECONDS = 120
SPENT_SECONDS = 7 * DAY  # how long a refresh token's reuse is recognised as such
REFRESHES = Limit("refreshes", each=Bucket(100, 1 / 60))
MOST_REMEMBERED = 20_000

ACCESS_PREFIX, REFRESH_PREFIX = b"xgat_", "xgrt_"
TOKEN_REFUSED = "This token is not known here, or has expired. Refresh it, or sign in again."


class _Known(NamedTuple):
    access: Access
    # The version of the file that `caller` was made from. Weak, or old tokens would keep them all.
    tenants: weakref.ref[Tenants]
    caller: Caller


class Grants:
    def __init__(
        self,
        public_url: str,
        store: Store,
        directory: Directory,
        admission: Admission,
        context: Context,
    ) -> None:
        self.public_url = public_url
        self.audience = f"{public_url}/mcp"
        self._issuer = issuer_in(context.settings)
        self._store = store
        self._directory = directory
        self._admission = admission
        self._now = context.now
        self._log = context.log
        self._attempts = Attempts(store)
        self._grants = Records(store, "grant", Grant)
        self._codes = Records(store, "code", Code)
        self._spent_codes = Records(store, "spent-code", bool)
        self._access = Records(store, "access", Access)
        self._refresh = Records(store, "refresh", Refresh)
        self._known: FIFOCache[str, _Known] = FIFOCache(MOST_REMEMBERED)

    async def identify(self, token: bytes) -> Caller:
        """Who an access token acts as. Raises Unauthorized.

        A replica reads each token from Redis once. It need not ask again, because admitting a
        call reads the revocation marks of the grant and of its key.
        """
        digest = digest_of(token)
        known, tenants = self._known.get(digest), self._directory.tenants
        if known is None or known.tenants() is not tenants:
            if digest in tenants.by_digest:  # a key may look like anything, a token included
                return self._directory.by_digest(digest)
            access = known.access if known else await self.access(token.decode("latin-1"))
            if access is None:
                raise Unauthorized(TOKEN_REFUSED)
            caller = self._caller(access.grant)
            caller = dataclasses.replace(
                caller, expires_at=min(caller.expires_at, access.expires_at)
            )
            known = self._known[digest] = _Known(access, weakref.ref(tenants), caller)
        if known.caller.expires_at < self._now():
            raise Unauthorized(TOKEN_REFUSED)
        return known.caller

    async def for_key(self, key: str, request: AccessRequest) -> Grant:
        """A grant to be made by whoever holds `key`. Raises SignInRefused."""
        digest = digest_of(key.encode())
        try:
            caller = self._directory.by_digest(digest)
            await self._admission.confirm(caller)
        except Unauthorized as fault:
            raise SignInRefused(fault.message) from None
        return Grant(secrets.token_hex(16), request.client_id, self.audience, caller.tenant, digest)

    def for_person(self, person: Person, request: AccessRequest) -> Grant:
        """A grant to be made by `person`. Raises SignInRefused."""
        tenant = tenant_of(person, self._directory.tenants)
        grant_id, ends_at = secrets.token_hex(16), self._now() + COMPANY_SECONDS
        return Grant(
            grant_id, request.client_id, self.audience, tenant, person, ends_at, self._issuer
        )

    async def new_code(self, grant: Grant, request: AccessRequest) -> str:
        code = secrets.token_urlsafe(32)
        if isinstance(grant.holder, Person):
            await list_company_grant(self._store, grant, grant.holder, COMPANY_SECONDS)
        # The grant is stored now, so that a replay of the code can end it whenever it comes.
        await asyncio.gather(
            self._grants.put(grant.id, grant, CODE_SECONDS),
            self._codes.put(code, Code(grant, request), CODE_SECONDS),
        )
        return code

    async def code(self, code: str) -> Code | None:
        found = await self._codes.get(code)
        return found if found and found.grant.audience == self.audience else None

    async def access(self, token: str) -> Access | None:
        found = await self._access.get(token)
        return found if found and found.grant.audience == self.audience else None

    async def refreshable(self, token: str) -> tuple[Grant, Refresh] | None:
        refresh = await self._refresh.get(token)
        grant = await self._grants.get(refresh.grant_id) if refresh else None
        return (grant, refresh) if grant and refresh and grant.audience == self.audience else None

    async def redeem(self, code: str, found: Code) -> Tokens:
        """The first tokens of a grant. Raises SignInRefused."""
        grant = found.grant
        caller = await self._confirm(grant)
        if not await self._spent_codes.put_first(code, True, CODE_SECONDS):
            await self.end(grant, "code_replayed")
            raise SignInRefused("This code was used before. Sign in again.")
        tokens = await self._issue(grant)
        self._log.info(
            "signed_in",
            tenant=caller.tenant,
            key=caller.key,
            client=found.request.client_name,
            grant=grant.id,
        )
        return tokens

    async def rotate(self, token: str, grant: Grant, refresh: Refresh) -> Tokens:
        """New tokens for a refresh token. Raises SignInRefused or RateLimited.

        Refreshes within the grace period each get tokens of their own. A later one shows that
        two parties hold the token, and there is no telling which is the thief.
        """
        if refresh.spent_at is not None and self._now() - refresh.spent_at > GRACE_SECONDS:
            await self.end(grant, "refresh_token_replayed")
            raise SignInRefused("This refresh token was used before. Sign in again.")
        await self._confirm(grant)
        await self._attempts.take(REFRESHES, grant.id)
        tokens = await self._issue(grant)
        if refresh.spent_at is None:
            # Last, and not fatal: a client must never lose a token without getting the next.
            with contextlib.suppress(StoreAway):
                await self._refresh.put(token, Refresh(grant.id, self._now()), SPENT_SECONDS)
        return tokens

    async def end(self, grant: Grant, why: str) -> None:
        """Shuts all of a grant's tokens out, on every replica at once."""
        await mark_revoked(self._store, [grant.id])
        await self._grants.delete(grant.id)
        self._log.info("grant_ended", tenant=grant.tenant, grant=grant.id, why=why)

    async def _issue(self, grant: Grant) -> Tokens:
        now = self._now()
        lasts = IDLE_SECONDS if grant.ends_at is None else max(1, int(grant.ends_at - now))
        tokens = Tokens(
            access=ACCESS_PREFIX.decode() + secrets.token_urlsafe(32),
            refresh=REFRESH_PREFIX + secrets.token_urlsafe(32),
            expires_in=min(ACCESS_SECONDS, lasts),
        )
        access = Access(grant, now + tokens.expires_in)
        await asyncio.gather(
            self._access.put(tokens.access, access, tokens.expires_in),
            self._refresh.put(tokens.refresh, Refresh(grant.id), lasts),
            self._grants.keep(grant.id, lasts),
        )
        return tokens

    async def _confirm(self, grant: Grant) -> Caller:
        if grant.ends_at is not None and grant.ends_at < self._now():
            raise SignInRefused("A company sign-in lasts a day. Sign in again.")
        try:
            caller = self._caller(grant)
            await self._admission.confirm(caller)
        except Unauthorized as fault:
            raise SignInRefused(fault.message) from None
        return caller

    def _caller(self, grant: Grant) -> Caller:
        """The holder as the tenants file has them now, so that a grant follows every change."""
        if isinstance(grant.holder, Person):
            if grant.issuer != self._issuer:
                raise Unauthorized("That company sign-in is no longer used here. Sign in again.")
            holder = person_caller(grant.holder, grant.tenant, self._directory.tenants)
        else:
            holder = self._directory.by_digest(grant.holder)
        return dataclasses.replace(holder, credentials=(*holder.credentials, grant.id))
