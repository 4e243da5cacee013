"""The OAuth endpoints: the SDK's handlers, with what they leave open closed around them."""

import base64
import json
import re
from collections.abc import Awaitable, Callable
from urllib.parse import quote_plus, unquote_plus, urlencode

from mcp.server.auth.handlers.authorize import AuthorizationHandler
from mcp.server.auth.handlers.metadata import MetadataHandler, ProtectedResourceMetadataHandler
from mcp.server.auth.handlers.register import RegistrationHandler
from mcp.server.auth.handlers.revoke import RevocationHandler
from mcp.server.auth.handlers.token import TokenErrorResponse, TokenHandler
from mcp.server.auth.middleware.client_auth import ClientAuthenticator
from mcp.server.auth.routes import build_metadata, cors_middleware
from mcp.server.auth.settings import ClientRegistrationOptions, RevocationOptions
from mcp.shared.auth import OAuthToken, ProtectedResourceMetadata
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from xgate.config.tenants import digest_of
from xgate.model.faults import Fault, InvalidArgument
from xgate.store.sign_in import Attempts
from xgate.transports.guard import replaying
from xgate.transports.pages import Pages
from xgate.transports.replies import fault_headers
from xgate.transports.sign_in import limits, paths
from xgate.transports.sign_in.provider import Provider
from xgate.transports.sign_in.redirects import redirect
from xgate.transports.sign_in.wording import in_plain_words

Handler = Callable[[Request], Awaitable[Response]]

FORM_TYPE = "application/x-www-form-urlencoded"
DESCRIPTION = re.compile(r"(?<=[?&]error_description=)[^&]*")


class Endpoints:
    def __init__(
        self, provider: Provider, attempts: Attempts, pages: Pages, public_url: str
    ) -> None:
        self._provider = provider
        self._attempts = attempts
        self._pages = pages
        self._public_url = public_url
        authenticator = ClientAuthenticator(provider)
        self._registration = RegistrationHandler(provider, ClientRegistrationOptions(enabled=True))
        self._authorization = AuthorizationHandler(provider)
        self._tokens = _TokenHandler(provider, authenticator)
        self._revocation = RevocationHandler(provider, authenticator)

    def routes(self) -> list[Route]:
        resource = ProtectedResourceMetadata.model_validate(
            {
                "resource": f"{self._public_url}/mcp",
                "authorization_servers": [self._public_url],
                "scopes_supported": [paths.SCOPE],
                "resource_name": "xgate",
            }
        )
        server = build_metadata(
            resource.authorization_servers[0],
            None,
            ClientRegistrationOptions(enabled=True, valid_scopes=[paths.SCOPE]),
            RevocationOptions(enabled=True),
        )
        server.authorization_response_iss_parameter_supported = True
        about_resource = ProtectedResourceMetadataHandler(resource).handle
        return [
            _for_clients("GET", paths.SERVER_METADATA, MetadataHandler(server).handle),
            *(_for_clients("GET", path, about_resource) for path in paths.RESOURCE_METADATA_PATHS),
            _for_clients("POST", "/register", self._register),
            _for_clients("POST", "/token", self._token),
            _for_clients("POST", "/revoke", self._revoke),
            Route("/authorize", self._authorize, methods=["GET", "POST"]),
        ]

    async def _register(self, request: Request) -> Response:
        await self._attempts.take(limits.REGISTRATIONS, limits.address_of(request))
        response = await self._registration.handle(request)
        response.headers["Cache-Control"] = "no-store"  # it may hold a secret
        return response

    async def _authorize(self, request: Request) -> Response:
        try:
            await self._attempts.take(limits.REQUESTS, limits.address_of(request))
            given = await form_of(request) if request.method == "POST" else request.query_params
            # No method means plain (RFC 7636, 4.3), which is refused. The SDK would assume S256.
            query = urlencode({"code_challenge_method": "plain", **given}).encode()
            asked = Request({**request.scope, "method": "GET", "query_string": query})
            response = await self._authorization.handle(asked)
            if response.status_code == 400:  # there is no address to which an error may be sent
                return await self._cannot_start(given.get("client_id", ""))
        except Fault as fault:
            return self._pages.fault("Cannot sign in now", fault)
        location = response.headers["location"]
        if "error=" in location.partition("?")[2]:
            location = DESCRIPTION.sub(
                lambda found: quote_plus(in_plain_words(unquote_plus(found[0]))), location
            )
            return redirect(location, {"iss": self._public_url})
        return response

    async def _cannot_start(self, client_id: str) -> Response:
        if await self._provider.get_client(client_id) is None:
            why = "This app is not registered here, or its registration has expired."
        else:
            why = "This app asked for a redirect to an address that it did not register."
        advice = "Remove this gateway from the app, then add it again."
        return self._pages.message(400, "Cannot sign in", f"{why} {advice}")

    async def _token(self, request: Request) -> Response:
        form = await form_of(request)
        if not all(
            paths.names_this_gateway(resource, self._public_url)
            for resource in (await request.form()).getlist("resource")
            if isinstance(resource, str) and resource
        ):
            return _error(400, "invalid_target", f"The resource here is {self._public_url}/mcp")
        form.pop("scope", None)  # as at /authorize, whatever is asked for gets the one scope
        response: Response = await self._tokens.handle(_for_the_sdk(request, form))
        return response

    async def _revoke(self, request: Request) -> Response:
        form = await form_of(request)
        form.pop("token_type_hint", None)  # both kinds are tried, and the SDK refuses any other
        return await self._revocation.handle(_for_the_sdk(request, form))


class _TokenHandler(TokenHandler):
    def response(self, obj: OAuthToken | TokenErrorResponse) -> Response:
        # RFC 6749, 5.2, names this error for a changed redirect URI. The SDK gives another.
        if isinstance(obj, TokenErrorResponse) and "did not match" in (obj.error_description or ""):
            obj.error = "invalid_grant"
        response: Response = super().response(obj)
        return response


async def form_of(request: Request) -> dict[str, str]:
    """Raises InvalidArgument for a body that is not a form."""
    if not request.headers.get("content-type", "").lower().startswith((FORM_TYPE, "multipart/")):
        raise InvalidArgument(f"Send a form, as {FORM_TYPE}.")
    try:
        form = await request.form(max_files=0, max_fields=50)
    except (HTTPException, ValueError):
        raise InvalidArgument("The form could not be read.") from None
    return {name: value for name, value in form.items() if isinstance(value, str)}


def _for_the_sdk(request: Request, form: dict[str, str]) -> Request:
    """The same request, with the client's secret as a digest in the form, however it was sent."""
    authorization = request.headers.get("authorization", "")
    scheme, _, encoded = authorization.partition(" ")
    if scheme.lower() == "basic":
        try:
            client_id, secret = map(unquote_plus, base64.b64decode(encoded).decode().split(":", 1))
        except ValueError:
            raise InvalidArgument("The Basic credentials could not be read.") from None
        form = form | {"client_id": client_id, "client_secret": secret}
    if secret := form.get("client_secret", ""):
        form = form | {"client_secret": digest_of(secret.encode())}
    headers = [
        (b"content-type", FORM_TYPE.encode()),
        (b"authorization", authorization.encode("latin-1")),
    ]
    body = replaying(urlencode(form).encode(), request.receive)
    return Request({**request.scope, "headers": headers}, body)


def _for_clients(method: str, path: str, handler: Handler) -> Route:
    """A route that programs call, from any origin: it reads no cookie."""

    async def handle(request: Request) -> Response:
        if request.method == "OPTIONS":  # a real preflight never gets this far
            return Response(status_code=204, headers={"Allow": method})
        try:
            response = await handler(request)
        except InvalidArgument as fault:
            return _error(400, "invalid_request", fault.message)
        except Fault as fault:
            # Never invalid_grant, on which a client would throw good tokens away.
            response = _error(fault.status, "temporarily_unavailable", fault.message)
            response.raw_headers += fault_headers(fault)
            return response
        if response.status_code != 400:
            return response
        refusal = json.loads(bytes(response.body))
        return _error(400, refusal["error"], in_plain_words(refusal.get("error_description", "")))

    methods = [method, "OPTIONS"]
    return Route(path, cors_middleware(handle, methods), methods=methods)


def _error(status: int, error: str, description: str) -> Response:
    body = {"error": error, "error_description": description}
    return JSONResponse(body, status, {"Cache-Control": "no-store", "Pragma": "no-cache"})
