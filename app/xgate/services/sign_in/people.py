"""Which tenant a person belongs to, by the `sso` tables."""

from xgate.config.tenants import Caller, Sso, Tenants
from xgate.model.faults import Unauthorized
from xgate.model.grant import PERSON, Person, SignInRefused


def tenant_of(person: Person, tenants: Tenants) -> str:
    """The first tenant that lists one of their groups, or failing that their domain."""
    for listed in (_in_a_group, _in_a_domain):
        for name, tenant in tenants.by_name.items():
            if tenant.sso and listed(person, tenant.sso):
                return name
    if person.domain is None:
        why = "your email is not verified, and none of your groups has access"
    else:
        why = "neither your groups nor your email's domain has access"
    raise SignInRefused(f"You signed in as {person.name}, but {why}. Ask the gateway's operator.")


def person_caller(person: Person, tenant_name: str, tenants: Tenants) -> Caller:
    """Raises Unauthorized once the tenant's table no longer lists them."""
    tenant = tenants.by_name.get(tenant_name)
    sso = tenant.sso if tenant else None
    if not (tenant and sso and (_in_a_group(person, sso) or _in_a_domain(person, sso))):
        raise Unauthorized("This person no longer has access. Ask the gateway's operator.")
    return Caller(tenant_name, PERSON + person.name, tenant, frozenset(sso.scopes), tenant.bucket)


def _in_a_group(person: Person, sso: Sso) -> bool:
    return not person.groups.isdisjoint(sso.groups)


def _in_a_domain(person: Person, sso: Sso) -> bool:
    return any(person.domain == domain.removeprefix("@") for domain in sso.domains)
