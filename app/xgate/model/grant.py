"""What sign-in remembers: a client, its request, and the grant that a person makes it."""

from msgspec import Struct

CALLBACK = "/sso/callback"  # where the company's provider sends a browser back to
PERSON = "sso/"  # no key's name holds a slash, so a person never shares a key's watches or spend


class Registration(Struct, frozen=True):
    """A client, as it described itself."""

    name: str
    redirect_uris: list[str]
    secret_digest: str | None


class AccessRequest(Struct, frozen=True):
    """A client's request for access, while it waits for a person's answer."""

    client_id: str
    client_name: str
    redirect_uri: str
    redirect_uri_given: bool
    code_challenge: str
    state: str | None


class Person(Struct, frozen=True):
    """Someone whom the company's identity provider vouched for."""

    name: str  # unique to them, for logs and usage
    domain: str | None  # of their email, if that was verified
    groups: frozenset[str]


class Grant(Struct, frozen=True):
    """One client's leave to act as a key, or as a person within a tenant."""

    id: str
    client_id: str
    audience: str
    tenant: str
    holder: str | Person  # a key's digest, or a person
    ends_at: float | None = None
    issuer: str | None = None  # the provider that vouched for the person


class Code(Struct, frozen=True):
    grant: Grant
    request: AccessRequest


class Access(Struct, frozen=True):
    """What an access token stands for."""

    grant: Grant
    expires_at: float


class Refresh(Struct, frozen=True):
    """What a refresh token stands for."""

    grant_id: str
    spent_at: float | None = None


class Tokens(Struct, frozen=True):
    access: str
    refresh: str
    expires_in: int


class SignInRefused(Exception):
    """Says why, in words for the person or the client that was refused."""
