"""What company sign-in adds to `xgate doctor`."""

import asyncio

from xgate.config.settings import variable_name
from xgate.model.check import OFF, OK, Check
from xgate.model.faults import SourceFailure
from xgate.services.directory import Directory
from xgate.telemetry.context import Context
from xgate.upstream.http import Http

NAME = "company_sign_in"
NEEDED = ("public_url", "oidc_issuer", "oidc_client_id")
SECONDS = 6  # within the doctor's own deadline, so that a silent provider is named
CHECK_ISSUER = "Check XGATE_OIDC_ISSUER, and that this machine can reach it."


async def check_company(directory: Directory, http: Http, context: Context) -> list[Check]:
    settings = context.settings
    tenants = [name for name, tenant in directory.tenants.by_name.items() if tenant.sso]
    if not (tenants or settings.oidc_issuer or settings.oidc_client_id):
        return []
    if unset := ", ".join(variable_name(n) for n in NEEDED if getattr(settings, n) is None):
        return [Check(NAME, "down", "it is only partly set up", f"Set {unset}.")]

    from xgate.services.sign_in.company import Company  # its cryptography is slow to import

    try:
        async with asyncio.timeout(SECONDS):
            knows_us = await Company(http, context).knows_us()
    except TimeoutError:
        return [Check(NAME, "unreachable", "no answer in time", CHECK_ISSUER)]
    except SourceFailure as failure:
        return [Check(NAME, failure.kind, str(failure), CHECK_ISSUER)]
    if not knows_us:
        fix = "Check XGATE_OIDC_CLIENT_ID and XGATE_OIDC_CLIENT_SECRET."
        return [Check(NAME, "down", "the provider refused the gateway's credentials", fix)]
    if not tenants:
        return [Check(NAME, OFF, "nobody may enter", "Give a tenant an sso table.")]
    return [Check(NAME, OK, f"the provider answers; people may enter {', '.join(tenants)}")]
