"""Set-ups that could not work, or would not be safe, and so are refused."""

from xgate.config.errors import ConfigError
from xgate.config.settings import Settings
from xgate.config.tenants import Tenants

MAKE_A_KEY = "Make one with: xgate tenant add team && xgate key add team me"


def check_serving(settings: Settings, host: str, loopback: bool) -> None:
    if settings.tenants_path() is None:
        if not loopback:
            raise ConfigError(f"--host {host} would let others in without a key. {MAKE_A_KEY}")
        if settings.public_url:
            raise ConfigError(f"XGATE_PUBLIC_URL would let others in without a key. {MAKE_A_KEY}")
        if "*" in settings.allowed_hosts:
            raise ConfigError(f"XGATE_ALLOWED_HOSTS=* is safe only with keys. {MAKE_A_KEY}")
    if settings.public_url and settings.redis_url is None:
        raise ConfigError(
            "XGATE_PUBLIC_URL turns sign-in on, and its grants must outlive a restart. "
            "Set XGATE_REDIS_URL, or use XGATE_ALLOWED_HOSTS to serve a public name with keys alone"
        )
    if settings.oidc_issuer and not settings.public_url:
        raise ConfigError("XGATE_OIDC_ISSUER needs XGATE_PUBLIC_URL, which turns sign-in on")
    if settings.oidc_client_id and not settings.oidc_issuer:
        raise ConfigError("XGATE_OIDC_CLIENT_ID needs XGATE_OIDC_ISSUER too")


def check_tenants(settings: Settings, tenants: Tenants) -> None:
    for name, tenant in tenants.by_name.items():
        key_caps = any(key.monthly_usd is not None for key in tenant.keys.values())
        lasting = {
            "grok": tenant.grok and (tenant.grok.monthly_usd is not None or key_caps),
            "x_api": tenant.x_api,
            "account": tenant.account,
            "sso": tenant.sso,
        }
        for table, asked_for in lasting.items():
            if asked_for and settings.redis_url is None:
                raise ConfigError(
                    f"tenants.{name}.{table} keeps state that must outlive a restart, "
                    "which the embedded store cannot do. Set XGATE_REDIS_URL"
                )
