"""Whether a tenant's Grok would work, found out without spending anything."""

from collections.abc import Mapping

from xgate.config.settings import Settings
from xgate.config.tenants import Grok, Tenant
from xgate.model.check import OK, Check
from xgate.model.faults import BudgetExhausted, LoginRequired, SourceFailure
from xgate.model.money import dollars, to_ticks
from xgate.services.paid.credentials import credential, how_to_set
from xgate.services.paid.grok_cli import GrokCli
from xgate.sources import grok_cli, xai
from xgate.upstream.http import Http

SECONDS = 7  # within the time that `xgate doctor` gives a check


def check_terms(name: str, tenant: Tenant) -> list[Check]:
    """Finds who has been given Grok in such a way that they can never use it."""
    caps = {f"key {n}": key.monthly_usd for n, key in tenant.keys.items() if "grok" in key.scopes}
    if tenant.sso and "grok" in tenant.sso.scopes:
        caps["sso"] = None
    if tenant.grok is None:
        detail = f"the grok scope does nothing for: {', '.join(caps)}"
        fix = "Give the tenant a grok table (see docs/paid.md), or remove the scope."
        return [Check(f"grok:{name}", "not_set_up", detail, fix)] if caps else []
    reserve, caps = tenant.grok.reserve_usd, {"the tenant": tenant.grok.monthly_usd} | caps
    low = [who for who, cap in caps.items() if cap is not None and cap < reserve]
    detail = f"a run holds {dollars(to_ticks(reserve))}, more than the cap of: {', '.join(low)}"
    fix = "Raise monthly_usd or lower reserve_usd. With no tenants file, raise XGATE_LOCAL_USD."
    return [Check(f"grok_cap:{name}", "too_low", detail, fix)] if low else []


async def check_api(
    name: str, setup: Grok, http: Http, environment: Mapping[str, str], settings: Settings
) -> Check:
    """Asks for the list of models, which is free and needs a good key."""
    variable = setup.api_key_env
    try:
        key = credential(environment, variable, "xAI API key")
    except LoginRequired:
        fix = how_to_set(variable, "api_key_env")
        return Check(name, "no_key", "its key is missing or malformed", fix)
    try:
        reply = await http.open().send(settings.xai_base_url, xai.models_request(key), SECONDS)
    except SourceFailure as failure:
        fix = "Check DNS, the firewall, HTTPS_PROXY, SSL_CERT_FILE and XAI_BASE_URL."
        return Check(name, "unreachable", str(failure), fix)
    if reply.status == 200:
        return Check(name, OK, "xAI accepted the key")
    match xai.fault_of(reply.status, reply.body):
        case LoginRequired():
            fix = f"Check {variable}, and the key's permissions in the xAI console."
            return Check(name, "blocked", "xAI did not accept the key", fix)
        case BudgetExhausted():
            fix = "Add credit, or raise the limit, in the xAI console."
            return Check(name, "spent", "the xAI account is out of credit", fix)
    fix = "Check XAI_BASE_URL. Middleware that lists no models may work all the same."
    return Check(name, "unsure", f"the list of models answered HTTP {reply.status}", fix)


async def check_login(cli: GrokCli) -> Check:
    """In the sandbox that a run has, so that this fails too if the sandbox cannot start."""
    try:
        finished = await cli.run(["models"], SECONDS, switches=grok_cli.SANDBOXED)
    except SourceFailure as failure:
        fix = "Install the Grok CLI and set GROK_BIN: see docs/grok-cli.md."
        return Check("grok_login", "down", f"the CLI cannot be run: {failure}", fix)
    if grok_cli.signed_in(finished.stdout):
        return Check("grok_login", OK, f"signed in, in {cli.home}")
    if grok_cli.lacks_sandbox(finished.stderr):
        return Check("grok_login", "down", "the CLI's sandbox did not start", grok_cli.SANDBOX_FIX)
    return Check("grok_login", "signed_out", "the CLI is not signed in", "Run `xgate grok login`.")


async def check_isolation(cli: GrokCli) -> Check:
    name, checked = "grok_isolation", grok_cli.CHECKED_VERSION
    install = f"Install version {checked} of the Grok CLI, which the lock-down was written for."
    try:
        report = grok_cli.inspection((await cli.run(["inspect", "--json"], SECONDS)).stdout)
    except SourceFailure:
        report = None
    if report is None:
        return Check(name, "unsure", "the CLI did not say what it would load", install)
    version, loaded = report
    if loaded:
        fix = (
            f"Remove them from {cli.home} and from the machine's Grok settings, and keep TMPDIR "
            "outside any Git checkout."
        )
        return Check(name, "exposed", f"the CLI would load: {', '.join(loaded)}", fix)
    detail = f"version {version or 'unknown'} loads no hooks, skills, plugins or MCP servers"
    return Check(name, OK, detail, "" if version == checked else install)
