"""Every Redis key name, so that isolation between tenants is one screen to review.

No name holds a secret or a query. Tenant and key names cannot hold a colon or a brace.
"""

import hashlib

# Raise this when the shape of anything cached changes, so that old and new replicas can run
# side by side.
CACHE_FORMAT = 1

PROBE = "xgate:probe"


def _of_tenant(tenant: str, rest: str) -> str:
    return f"xgate:t:{{{tenant}}}:{rest}"  # the braces keep a tenant in one Cluster slot


def fingerprint(text: str) -> str:
    """A name for text that must not appear in a key."""
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:32]


def tenant_bucket(tenant: str) -> str:
    return _of_tenant(tenant, "bucket")


def key_bucket(tenant: str, key: str) -> str:
    return _of_tenant(tenant, f"bucket:{key}")


def account(owner: str, part: str) -> str:
    """A tenant's approvals and audit log, or a Chrome's lease, pace and stop (see `chrome_of`)."""
    return _of_tenant(owner, f"account:{part}")


def usage(tenant: str, month: str) -> str:
    return _of_tenant(tenant, f"usage:{month}")


def usage_writer(tenant: str, month: str, writer: str) -> str:
    return _of_tenant(tenant, f"usage-writer:{month}:{writer}")


def reservations(tenant: str, service: str) -> str:
    return _of_tenant(tenant, f"reservations:{service}")


def void(tenant: str, reservation: str) -> str:
    return _of_tenant(tenant, f"void:{reservation}")


def grok_run(tenant: str, question: str) -> str:
    return _of_tenant(tenant, f"grok{CACHE_FORMAT}:{fingerprint(question)}")


def watches(tenant: str, key: str, part: str) -> str:
    return _of_tenant(tenant, f"watches:{key}:{part}")


def revoked(digest: str) -> str:
    return f"xgate:revoked:{digest}"


def sign_in(kind: str, name: str) -> str:
    """A sign-in record or limit. One that a secret names goes by the secret's digest."""
    return f"xgate:sign-in:{kind}:{name}"


def company_grants(tenant: str) -> str:
    return _of_tenant(tenant, "company-grants")


def source_state(source: str, part: str) -> str:
    return f"xgate:source:{{{source}}}:{part}"


def cached(cache: str, name: str) -> str:
    return f"xgate:cache{CACHE_FORMAT}:{{{cache}:{name}}}"


def cache_lease(cache: str, name: str) -> str:
    return f"{cached(cache, name)}:lease"


def private_name(tenant: str, text: str) -> str:
    """The name, within a cache, of something that belongs to one tenant."""
    return f"{tenant}:{fingerprint(text)}"
