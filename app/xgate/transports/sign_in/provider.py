"""What the SDK's OAuth handlers ask of us: clients, requests, codes and tokens."""

import math
import re
import secrets
import unicodedata

from mcp.server.auth.provider import (
    AccessToken,
    AuthorizationCode,
    AuthorizationParams,
    AuthorizeError,
    OAuthAuthorizationServerProvider,
    RefreshToken,
    RegistrationError,
    TokenError,
)
from mcp.shared.auth import (
    DEFAULT_GRANT_TYPES,
    InvalidRedirectUriError,
    OAuthClientInformationFull,
    OAuthToken,
)
from pydantic import AnyUrl, InstanceOf

from xgate.config.tenants import digest_of
from xgate.model.grant import (
    AccessRequest,
    Code,
    Grant,
    Refresh,
    Registration,
    SignInRefused,
    Tokens,
)
from xgate.services.sign_in.grants import DAY, Grants
from xgate.store.redis import Store
from xgate.store.sign_in import Records
from xgate.transports.sign_in import redirects
from xgate.transports.sign_in.paths import CONSENT, SCOPE, names_this_gateway

UNUSED_SECONDS = DAY
# Long after its last grant, since a client keeps its ID and expects it to work.
USED_SECONDS = 365 * DAY
REQUEST_SECONDS = 15 * 60
LONGEST_NAME = 100
LONGEST_URIS = 2000  # all of a client's together
LONGEST_STATE = 4096
CHALLENGE = re.compile(r"[A-Za-z0-9_-]{43}")


class Client(OAuthClientInformationFull):
    def validate_scope(self, requested_scope: str | None) -> list[str]:
        # Clients ask for scopes of their own, such as offline_access. All get the one there is.
        return [SCOPE]

    def validate_redirect_uri(self, redirect_uri: AnyUrl | None) -> AnyUrl:
        if redirect_uri is None:
            return super().validate_redirect_uri(None)
        if not any(redirects.matches(uri, redirect_uri) for uri in self.redirect_uris or ()):
            raise InvalidRedirectUriError("This redirect URI is not registered.")
        return redirect_uri


class LoadedCode(AuthorizationCode):
    found: InstanceOf[Code]


class LoadedRefresh(RefreshToken):
    grant: InstanceOf[Grant]
    refresh: InstanceOf[Refresh]


class LoadedAccess(AccessToken):
    grant: InstanceOf[Grant]


class Provider(OAuthAuthorizationServerProvider[LoadedCode, LoadedRefresh, LoadedAccess]):
    def __init__(self, grants: Grants, store: Store, public_url: str) -> None:
        self.requests = Records(store, "request", AccessRequest)
        self._clients = Records(store, "client", Registration)
        self._grants = grants
        self._public_url = public_url

    async def register_client(self, client_info: OAuthClientInformationFull) -> None:
        uris = client_info.redirect_uris
        if not uris:
            raise RegistrationError("invalid_redirect_uri", "Give at least one redirect URI.")
        if sum(len(str(uri)) for uri in uris) > LONGEST_URIS:
            too_long = f"The redirect URIs may total {LONGEST_URIS} characters."
            raise RegistrationError("invalid_redirect_uri", too_long)
        if objection := next(filter(None, map(redirects.objection_to, uris)), None):
            raise RegistrationError("invalid_redirect_uri", objection)
        # The SDK answers with this object, so the client learns what it was given.
        client_info.scope, client_info.grant_types = SCOPE, list(DEFAULT_GRANT_TYPES)
        secret = client_info.client_secret
        registration = Registration(
            name=_shown_name(client_info.client_name or ""),
            redirect_uris=[str(uri) for uri in uris],
            secret_digest=digest_of(secret.encode()) if secret else None,
        )
        await self._clients.put(client_info.client_id, registration, UNUSED_SECONDS)

    async def get_client(self, client_id: str) -> Client | None:
        """Its secret is a digest: the token routes hand the SDK a digest to compare it with."""
        found = await self._clients.get(client_id)
        if found is None:
            return None
        return Client(
            client_id=client_id,
            client_name=found.name,
            redirect_uris=[AnyUrl(uri) for uri in found.redirect_uris],
            client_secret=found.secret_digest,
            token_endpoint_auth_method="client_secret_post" if found.secret_digest else "none",
        )

    async def authorize(
        self, client: OAuthClientInformationFull, params: AuthorizationParams
    ) -> str:
        if params.resource and not names_this_gateway(params.resource, self._public_url):
            raise AuthorizeError("invalid_target", f"The resource here is {self._grants.audience}")
        if not CHALLENGE.fullmatch(params.code_challenge):
            raise AuthorizeError("invalid_request", "code_challenge is not an S256 challenge.")
        if len((params.state or "").encode()) > LONGEST_STATE:
            raise AuthorizeError("invalid_request", f"state is over {LONGEST_STATE} bytes.")
        request = AccessRequest(
            client_id=client.client_id,
            client_name=client.client_name or "An unnamed app",
            redirect_uri=str(params.redirect_uri),
            redirect_uri_given=params.redirect_uri_provided_explicitly,
            code_challenge=params.code_challenge,
            state=params.state,
        )
        request_id = secrets.token_urlsafe(24)
        await self.requests.put(request_id, request, REQUEST_SECONDS)
        return f"{self._public_url}{CONSENT}?request={request_id}"

    async def load_authorization_code(
        self, client: OAuthClientInformationFull, authorization_code: str
    ) -> LoadedCode | None:
        found = await self._grants.code(authorization_code)
        if found is None:
            return None
        return LoadedCode(
            found=found,
            code=authorization_code,
            scopes=[SCOPE],
            expires_at=math.inf,  # Redis has it only while it is good
            client_id=found.grant.client_id,
            code_challenge=found.request.code_challenge,
            redirect_uri=AnyUrl(found.request.redirect_uri),
            redirect_uri_provided_explicitly=found.request.redirect_uri_given,
        )

    async def exchange_authorization_code(
        self, client: OAuthClientInformationFull, authorization_code: LoadedCode
    ) -> OAuthToken:
        await self._clients.keep(client.client_id, USED_SECONDS)
        try:
            tokens = await self._grants.redeem(authorization_code.code, authorization_code.found)
        except SignInRefused as refusal:
            raise TokenError("invalid_grant", str(refusal)) from None
        return _reply(tokens)

    async def load_refresh_token(
        self, client: OAuthClientInformationFull, refresh_token: str
    ) -> LoadedRefresh | None:
        found = await self._grants.refreshable(refresh_token)
        if found is None:
            return None
        grant, refresh = found
        return LoadedRefresh(
            grant=grant,
            refresh=refresh,
            token=refresh_token,
            client_id=grant.client_id,
            scopes=[SCOPE],
        )

    async def exchange_refresh_token(
        self, client: OAuthClientInformationFull, refresh_token: LoadedRefresh, scopes: list[str]
    ) -> OAuthToken:
        await self._clients.keep(client.client_id, USED_SECONDS)
        try:
            tokens = await self._grants.rotate(
                refresh_token.token, refresh_token.grant, refresh_token.refresh
            )
        except SignInRefused as refusal:
            raise TokenError("invalid_grant", str(refusal)) from None
        return _reply(tokens)

    async def load_access_token(self, token: str) -> LoadedAccess | None:
        """Only for revocation. Calls are identified by the guard."""
        access = await self._grants.access(token)
        if access is None:
            return None
        grant = access.grant
        return LoadedAccess(grant=grant, token=token, client_id=grant.client_id, scopes=[SCOPE])

    async def revoke_token(self, token: LoadedAccess | LoadedRefresh) -> None:
        await self._grants.end(token.grant, "revoked_by_client")


def _reply(tokens: Tokens) -> OAuthToken:
    return OAuthToken(
        access_token=tokens.access,
        refresh_token=tokens.refresh,
        expires_in=tokens.expires_in,
        scope=SCOPE,
    )


def _shown_name(name: str) -> str:
    """One short line, with nothing in it that could reorder or hide the text around it."""
    line = " ".join(name.split())
    cut = line if len(line) <= LONGEST_NAME else line[:LONGEST_NAME] + "…"
    return "".join(c for c in cut if unicodedata.category(c) not in ("Cc", "Cf")).strip()
