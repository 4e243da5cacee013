"""Tenants' own keys, which the tenants file names and the environment holds."""

import re
from collections.abc import Mapping

from xgate.config.settings import Settings
from xgate.config.tenants import Grok, Tenant
from xgate.model.faults import LoginRequired

_FITS_A_HEADER = re.compile(r"[!-~]+")
_PLAINLY_A_NAME = re.compile(r"[A-Z][A-Z0-9]{0,15}(?:_[A-Z0-9]{1,16})+")


def credential(environment: Mapping[str, str], variable: str | None, what: str) -> str:
    """Looked up at each call, so one tenant's missing variable stops no other tenant."""
    value = environment.get(variable or "", "").strip()
    if not _FITS_A_HEADER.fullmatch(value):
        raise LoginRequired(
            f"This tenant's {what} is missing or malformed on the gateway. "
            "Its operator can find out which variable to set with `xgate doctor`."
        )
    return value


def how_to_set(variable: str | None, field: str) -> str:
    """For `xgate doctor`. What names no variable may be the secret itself, so it is not shown."""
    if _PLAINLY_A_NAME.fullmatch(variable or ""):
        return f"Set {variable}."
    return f"Set the variable that {field} names. There, give the variable's name, not its value."


def local_tenant(settings: Settings) -> Tenant:
    """The tenant of a gateway with no tenants file. An API key wins over the CLI's login."""
    if settings.xai_api_key is not None:
        return Tenant(grok=Grok("api", "XAI_API_KEY", settings.local_usd))
    if settings.grok_bin is not None:
        return Tenant(grok=Grok("cli", None, settings.local_usd))
    return Tenant()
