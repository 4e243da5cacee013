"""An OpenID Connect provider: its configuration, the code exchange, and who it says came."""

import base64
import hashlib
from typing import Any, NamedTuple
from urllib.parse import quote, urlsplit

import jwt
import msgspec

from xgate.config.settings import LOOPBACK_NAMES, Settings
from xgate.model.faults import SourceChanged, SourceDown
from xgate.model.grant import Person, SignInRefused
from xgate.upstream.exchange import Reply, Request

Claims = dict[str, Any]

ACCEPT_JSON = {"Accept": "application/json"}
DISCOVERY = Request("/.well-known/openid-configuration", headers=ACCEPT_JSON)
# Only public-key signatures, so that a published key can never be used as a shared secret.
ALGORITHMS = [
    "EdDSA",
    *(kind + bits for kind in ("RS", "PS", "ES") for bits in ("256", "384", "512")),
]
CLOCK_SKEW = 120


class Provider(msgspec.Struct, frozen=True):
    issuer: str
    authorization_endpoint: str
    token_endpoint: str
    jwks_uri: str
    userinfo_endpoint: str | None = None
    scopes_supported: tuple[str, ...] = ("openid", "email", "profile")
    token_endpoint_auth_methods_supported: tuple[str, ...] = ("client_secret_basic",)


class Credentials(NamedTuple):
    """The gateway, as a client of the provider."""

    client_id: str
    secret: str | None
    redirect_uri: str


class Visit(NamedTuple):
    """The secrets that tie one trip to the provider to the browser that made it."""

    state: str
    nonce: str
    verifier: str


class Issued(msgspec.Struct, frozen=True):
    id_token: str
    access_token: str


def issuer_in(settings: Settings) -> str:
    """XGATE_OIDC_ISSUER in one spelling, or "" if it is unset."""
    return (settings.oidc_issuer or "").removesuffix(DISCOVERY.path).rstrip("/")


def parse_provider(reply: Reply, issuer: str) -> Provider:
    provider = msgspec.convert(parse_object(reply, "configuration"), Provider)
    if provider.issuer.rstrip("/") != issuer.rstrip("/"):
        raise SourceChanged("its configuration names another issuer than XGATE_OIDC_ISSUER")
    endpoints = (provider.authorization_endpoint, provider.token_endpoint, provider.jwks_uri)
    for url in map(urlsplit, (*endpoints, provider.userinfo_endpoint or issuer)):
        if url.scheme != "https" and (url.scheme != "http" or url.hostname not in LOOPBACK_NAMES):
            raise SourceChanged("its configuration has an address that is not https")
    return provider


def sign_in_query(provider: Provider, ours: Credentials, visit: Visit) -> dict[str, str]:
    # Some providers refuse a scope that they do not know, and give groups without one.
    optional = [scope for scope in ("profile", "groups") if scope in provider.scopes_supported]
    challenge = base64.urlsafe_b64encode(hashlib.sha256(visit.verifier.encode()).digest())
    return {
        "response_type": "code",
        "client_id": ours.client_id,
        "redirect_uri": ours.redirect_uri,
        "scope": " ".join(["openid", "email", *optional]),
        "state": visit.state,
        "nonce": visit.nonce,
        "code_challenge": challenge.decode().rstrip("="),
        "code_challenge_method": "S256",
    }


def token_request(provider: Provider, ours: Credentials, visit: Visit, code: str) -> Request:
    headers = dict(ACCEPT_JSON)
    form = {
        "grant_type": "authorization_code",
        "code": code,
        "redirect_uri": ours.redirect_uri,
        "code_verifier": visit.verifier,
    }
    if ours.secret is None:
        form["client_id"] = ours.client_id
    elif "client_secret_basic" in provider.token_endpoint_auth_methods_supported:
        pair = f"{quote(ours.client_id, safe='')}:{quote(ours.secret, safe='')}"
        headers["Authorization"] = f"Basic {base64.b64encode(pair.encode()).decode()}"
    else:
        form |= {"client_id": ours.client_id, "client_secret": ours.secret}
    return Request(headers=headers, form=form)


def refuses_us(reply: Reply) -> bool:
    return reply.status == 401 or (reply.status == 400 and b"invalid_client" in reply.body)


def parse_issued(reply: Reply) -> Issued:
    if refuses_us(reply):
        raise SourceDown("it refused XGATE_OIDC_CLIENT_ID or XGATE_OIDC_CLIENT_SECRET")
    if reply.status == 400:
        raise SignInRefused("Your company's sign-in has expired or was used before. Try again.")
    return msgspec.convert(parse_object(reply, "tokens"), Issued)


def userinfo_request(issued: Issued) -> Request:
    return Request(headers=ACCEPT_JSON | {"Authorization": f"Bearer {issued.access_token}"})


def parse_object(reply: Reply, what: str) -> Claims:
    if reply.status != 200:
        raise SourceDown(f"it answered HTTP {reply.status} when asked for its {what}")
    return msgspec.json.decode(reply.body, type=Claims)


def verified_claims(
    id_token: str, keys: Claims, provider: Provider, ours: Credentials, visit: Visit
) -> Claims:
    try:
        key_id = jwt.get_unverified_header(id_token).get("kid")
        signers = [k for k in jwt.PyJWKSet.from_dict(keys).keys if k.public_key_use != "enc"]
        key = next((key for key in signers if key_id in (None, key.key_id)), None)
        if key is None:
            raise SourceChanged("its ID token is signed with a key that it does not publish")
        claims = jwt.decode(
            id_token,
            key.key,
            ALGORITHMS,
            audience=ours.client_id,
            issuer=provider.issuer,
            leeway=CLOCK_SKEW,
            options={"require": ["exp", "iat", "sub", "nonce"]},
        )
    except jwt.PyJWTError as error:
        raise SourceChanged(f"its ID token is not valid: {type(error).__name__}") from None
    if claims["nonce"] != visit.nonce or claims.get("azp", ours.client_id) != ours.client_id:
        raise SourceChanged("its ID token belongs to another sign-in")
    return claims


def is_whole(claims: Claims) -> bool:
    """Whether the ID token says it all. Many providers keep these claims for their userinfo."""
    return claims.keys() >= {"email", "email_verified", "groups"}


def parse_person(claims: Claims, userinfo: Claims) -> Person:
    """Raises SignInRefused for an email that the provider says is not verified."""
    if userinfo and userinfo.get("sub") != claims["sub"]:
        raise SourceChanged("its userinfo is about someone else")
    both = userinfo | claims
    listed = both.get("groups")
    groups = frozenset(
        group
        for group in (listed if isinstance(listed, list) else [listed])
        if isinstance(group, str)
    )
    # An email and the word on it must come from the same place.
    about = next((c for c in (claims, userinfo) if "email_verified" in c and c.get("email")), {})
    if not about:
        # Without that word anyone might go by this name, so the subject's ID makes it unique.
        label = both.get("email") or both.get("preferred_username") or ""
        return Person(_plain(f"{str(label)[:100]}#{claims['sub']}"), None, groups)
    email = str(about["email"]).strip()
    if str(about["email_verified"]).lower() != "true":  # some providers send it as a string
        raise SignInRefused(
            f"Your company's sign-in says that {_plain(email)} is not verified. "
            "Verify that email, then try again."
        )
    name = _plain(email).lower()
    return Person(name, name.rpartition("@")[2] if "@" in name else None, groups)


def _plain(name: str) -> str:
    """Safe in a log, a terminal and a Redis key, and never mistaken for a name that looks alike."""
    return quote(name, safe="@+#'|", errors="replace")
