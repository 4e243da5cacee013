"""Environment variables. docs/settings.md is their reference, and a test holds it to this file."""

import os
from pathlib import Path
from typing import Annotated, Literal, NamedTuple
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PlainValidator,
    SecretStr,
    ValidationError,
    model_validator,
)
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from xgate.config.errors import ConfigError
from xgate.config.rates import Rate
from xgate.config.tenants_file import DEFAULT_PATH

LOOPBACK_NAMES = frozenset({"localhost", "127.0.0.1", "::1"})
REDIS_SCHEMES = ("redis://", "rediss://", "unix://", "redis+sentinel://", "rediss+sentinel://")
SOURCES = (
    "syndication",
    "fxtwitter",
    "tco",
    "x",
    "media",
    "x_api",
    "parallel",
    "exa",
    "brave_api",
    "ddg",
    "brave",
)


def _web_address(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError("expected an address that starts with https:// or http://")
    return url


def _source_address(url: str) -> str | None:
    return None if url.lower() == "off" else _web_address(url)


def _sign_in_address(url: str) -> str:
    parts = urlsplit(_web_address(url))
    if parts.scheme == "http" and parts.hostname not in LOOPBACK_NAMES:
        raise ValueError("plain http is accepted only on loopback; use https://")
    return url


def _public_origin(url: str) -> str:
    parts = urlsplit(_sign_in_address(url))
    if parts.path.rstrip("/") not in ("", "/mcp") or parts.query or "@" in parts.netloc:
        raise ValueError("expected an address with no path, such as https://xgate.example.org")
    default_port = ":443" if parts.scheme == "https" else ":80"
    return f"{parts.scheme}://{parts.netloc.lower().removesuffix(default_port)}"


def _redis_address(url: str) -> str:
    if not url.startswith(REDIS_SCHEMES):
        raise ValueError(f"expected an address that starts with {', '.join(REDIS_SCHEMES)}")
    return url


def _host_list(text: str) -> tuple[str, ...]:
    hosts = tuple(host.strip().lower() for host in text.split(",") if host.strip())
    if any("/" in host or " " in host for host in hosts):
        raise ValueError("expected host names with commas between them, and no scheme or path")
    return hosts


SourceUrl = Annotated[str | None, PlainValidator(_source_address)]
SourceRate = Annotated[Rate, NoDecode, PlainValidator(lambda value: Rate.parse(str(value)))]
RedisUrl = Annotated[str, AfterValidator(_redis_address)]
Lifetime = Annotated[float, Field(ge=0, allow_inf_nan=False)]
Seconds = Annotated[float, Field(gt=0, allow_inf_nan=False)]
HomePath = Annotated[Path, AfterValidator(Path.expanduser)]


class Source(NamedTuple):
    name: str
    url: str | None  # None when it is turned off
    rate: Rate


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="XGATE_", frozen=True)

    tenants_file: HomePath | None = None
    key: SecretStr | None = None
    redis_url: RedisUrl | None = Field(default=None, repr=False)
    cache_redis_url: RedisUrl | None = Field(default=None, repr=False)
    public_url: Annotated[str, AfterValidator(_public_origin)] | None = None
    allowed_hosts: Annotated[tuple[str, ...], NoDecode, PlainValidator(_host_list)] = Field(
        default=(), validate_default=False
    )
    metrics_port: int = Field(default=9464, ge=0, le=65535)
    log_level: Annotated[
        Literal["DEBUG", "INFO", "WARNING", "ERROR", "CRITICAL"], BeforeValidator(str.upper)
    ] = "INFO"

    timeout: Seconds = 20
    call_deadline: Seconds = 50
    tweet_cache_ttl: Lifetime = 600
    search_cache_ttl: Lifetime = 180
    link_cache_ttl: Lifetime = 3600
    profile_cache_ttl: Lifetime = 900
    cache_max_entries: int = Field(default=5000, ge=1)

    enrich: bool = True
    resolve_links: bool = True
    user_agent: str | None = Field(default=None, pattern=r"^[ -~]+$")
    health_tweet_id: str = Field(default="1925502601757372656", pattern=r"^[0-9]{1,20}$")

    syndication_url: SourceUrl = "https://cdn.syndication.twimg.com"
    syndication_rate: SourceRate = Rate(1200, "minute")
    fxtwitter_url: SourceUrl = "https://api.fxtwitter.com"
    fxtwitter_rate: SourceRate = Rate(900, "minute")
    tco_url: SourceUrl = "https://t.co"
    tco_rate: SourceRate = Rate(600, "minute")
    x_url: SourceUrl = "https://x.com"
    x_rate: SourceRate = Rate(60, "minute")
    media_url: SourceUrl = "https://pbs.twimg.com"
    media_rate: SourceRate = Rate(600, "minute")
    x_api_url: SourceUrl = "https://api.x.com"
    x_api_rate: SourceRate = Rate(1000, "hour")
    parallel_url: SourceUrl = "https://search.parallel.ai/mcp"
    parallel_rate: SourceRate = Rate(9, "minute")
    exa_url: SourceUrl = "https://mcp.exa.ai/mcp"
    exa_rate: SourceRate = Rate(45, "day")
    brave_api_url: SourceUrl = "https://api.search.brave.com/res/v1/web/search"
    brave_api_rate: SourceRate = Rate(30, "minute")
    ddg_url: SourceUrl = "https://html.duckduckgo.com/html/"
    ddg_rate: SourceRate = Rate(12, "minute")
    brave_url: SourceUrl = "https://search.brave.com/search"
    brave_rate: SourceRate = Rate(9, "minute")

    search_backend: Annotated[
        Literal["auto", "fxtwitter", "parallel", "exa", "brave-api", "ddg", "brave"],
        BeforeValidator(lambda name: name.lower().replace("_", "-")),
    ] = "auto"
    mcp_results: int = Field(default=20, ge=1, le=20)
    brave_country: str = Field(default="us", pattern=r"^[A-Za-z]{2,3}$")
    parallel_api_key: SecretStr | None = Field(default=None, validation_alias="PARALLEL_API_KEY")
    exa_api_key: SecretStr | None = Field(default=None, validation_alias="EXA_API_KEY")
    brave_api_key: SecretStr | None = Field(default=None, validation_alias="BRAVE_API_KEY")

    local_usd: Lifetime = 5
    grok_timeout: Seconds = 180
    grok_max_turns: int = Field(default=6, ge=1)
    grok_home: HomePath = Path("~/.xgate/grok")
    grok_model: str | None = None
    grok_bin: str | None = Field(default=None, validation_alias="GROK_BIN")
    xai_base_url: Annotated[str, AfterValidator(_web_address)] = Field(
        default="https://api.x.ai/v1", validation_alias="XAI_BASE_URL"
    )
    xai_model: str = Field(default="grok-4.6", validation_alias="XAI_MODEL")
    xai_api_key: SecretStr | None = Field(default=None, validation_alias="XAI_API_KEY")

    account_reads: int = Field(default=30, ge=1)
    account_writes: int = Field(default=12, ge=1)
    account_gap: Lifetime = 1
    chrome_bin: str | None = None

    oidc_issuer: Annotated[str, AfterValidator(_sign_in_address)] | None = None
    oidc_client_id: str | None = None
    oidc_client_secret: SecretStr | None = None

    @model_validator(mode="before")
    @classmethod
    def _tidy(cls, values: dict[str, object]) -> dict[str, object]:
        # Files of variables and mounted secrets bring stray spaces and line ends; blank is unset.
        trimmed = {name: v.strip() if isinstance(v, str) else v for name, v in values.items()}
        return {name: value for name, value in trimmed.items() if value != ""}

    def source(self, name: str) -> Source:
        return Source(name, getattr(self, f"{name}_url"), getattr(self, f"{name}_rate"))

    def tenants_path(self) -> Path | None:
        """The tenants file in use, or None for the single local tenant."""
        if self.tenants_file is None and DEFAULT_PATH.exists():
            return DEFAULT_PATH
        return self.tenants_file


def variable_name(field: str) -> str:
    return field if field.isupper() else f"XGATE_{field.upper()}"


def load_settings() -> Settings:
    if (certificates := os.environ.get("SSL_CERT_FILE")) and not Path(certificates).is_file():
        raise ConfigError("SSL_CERT_FILE is invalid: there is no such file")
    try:
        return Settings()
    except ValidationError as invalid:
        # The value stays out of the message: it may hold a password.
        error = invalid.errors()[0]
        reason = error["msg"].removeprefix("Value error, ")
        raise ConfigError(f"{variable_name(str(error['loc'][0]))} is invalid: {reason}") from None
