"""What the tenants file holds, and the callers that it lets in."""

import hashlib
import math
from dataclasses import dataclass
from datetime import UTC, date, datetime, time
from functools import cached_property
from typing import Annotated, Literal

import msgspec
from msgspec import Meta

from xgate.config.rates import Bucket, Rate

Scope = Literal["read", "grok", "account", "write", "approve"]
Burst = Annotated[int, Meta(ge=1, le=10**10)]
Dollars = Annotated[float, Meta(ge=0, le=10**9)]
VariableName = Annotated[str, Meta(pattern=r"^[A-Za-z_][A-Za-z0-9_]{0,63}$")]

DEFAULT_RATE = "600/minute"
LOCAL = "local"
CDP_SCHEMES = ("http://", "https://", "ws://", "wss://")


class Table(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A table of the tenants file. A misspelt field must never quietly lift a limit."""


class Key(Table, frozen=True):
    sha256: str
    scopes: tuple[Scope, ...] = ("read",)
    expires: date | None = None  # the last day on which it works, in UTC
    rate: str | None = None
    burst: Burst | None = None
    monthly_usd: Dollars | None = None


class Grok(Table, frozen=True):
    backend: Literal["api", "cli"] = "api"
    api_key_env: VariableName | None = None
    monthly_usd: Dollars | None = None
    reserve_usd: Annotated[float, Meta(gt=0, le=10**9)] = 0.5

    def __post_init__(self) -> None:
        if self.backend == "api" and (self.api_key_env is None or self.monthly_usd is None):
            raise ValueError('backend "api" needs both api_key_env and monthly_usd')


class XApi(Table, frozen=True):
    token_env: VariableName
    monthly_usd: Dollars
    use: Literal["fallback", "only"] = "fallback"


class Account(Table, frozen=True):
    cdp_url: str | None = None
    profile_dir: str | None = None
    allow_writes: bool = False

    def __post_init__(self) -> None:
        if (self.cdp_url is None) == (self.profile_dir is None):
            raise ValueError("give either cdp_url or profile_dir")
        if self.profile_dir == "":
            raise ValueError("profile_dir is empty")
        if self.cdp_url is not None and not self.cdp_url.lower().startswith(CDP_SCHEMES):
            raise ValueError("cdp_url must be an address such as http://127.0.0.1:9222")


class Sso(Table, frozen=True):
    groups: tuple[str, ...] = ()
    domains: tuple[str, ...] = ()
    scopes: tuple[Scope, ...] = ("read",)

    def __post_init__(self) -> None:
        if not self.groups and not self.domains:
            raise ValueError("give groups, domains or both")


class Tenant(Table, frozen=True):
    rate: str = DEFAULT_RATE
    burst: Burst | None = None
    keys: dict[str, Key] = {}
    grok: Grok | None = None
    x_api: XApi | None = None
    account: Account | None = None
    sso: Sso | None = None

    @property
    def bucket(self) -> Bucket:
        return Rate.parse(self.rate).with_burst(self.burst)

    @property
    def keyless(self) -> bool:
        """Whether it may use the keyless sources, and what they put in the shared cache."""
        return self.x_api is None or self.x_api.use != "only"


@dataclass(frozen=True, slots=True, eq=False)
class Caller:
    """Who is calling and what they may do. Compared by identity, so reuse the object."""

    tenant: str
    key: str  # the key's name, never the key
    setup: Tenant
    scopes: frozenset[str]
    tenant_bucket: Bucket | None = None
    key_bucket: Bucket | None = None
    monthly_usd: float | None = None  # the key's own cap
    expires_at: float = math.inf
    credentials: tuple[str, ...] = ()  # digests; revoking any of them shuts this caller out


def digest_of(key: bytes) -> str:
    return hashlib.sha256(key).hexdigest()


def local_caller(setup: Tenant) -> Caller:
    """The one caller of a gateway that has no tenants file: no key and no call limit."""
    return Caller(LOCAL, LOCAL, setup, frozenset({"read", "grok"}))


@dataclass(frozen=True)
class Tenants:
    """One good version of the tenants file."""

    by_name: dict[str, Tenant]

    @cached_property
    def by_digest(self) -> dict[str, Caller]:
        return {
            key.sha256: _caller(tenant_name, tenant, key_name, key)
            for tenant_name, tenant in self.by_name.items()
            for key_name, key in tenant.keys.items()
        }


def _caller(tenant_name: str, tenant: Tenant, key_name: str, key: Key) -> Caller:
    own_limit = key.rate is not None or key.burst is not None
    last_moment = datetime.combine(key.expires, time.max, UTC) if key.expires else None
    return Caller(
        tenant=tenant_name,
        key=key_name,
        setup=tenant,
        scopes=frozenset(key.scopes),
        tenant_bucket=tenant.bucket,
        key_bucket=Rate.parse(key.rate or tenant.rate).with_burst(key.burst) if own_limit else None,
        monthly_usd=key.monthly_usd,
        expires_at=last_moment.timestamp() if last_moment else math.inf,
        credentials=(key.sha256,),
    )
