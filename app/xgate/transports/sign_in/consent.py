"""The consent page, where a person lets a client in with a key or through company sign-in."""

import contextlib
import hmac
import secrets
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass
from urllib.parse import urlsplit

from pydantic import AnyUrl
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from xgate.model.faults import Fault, ForbiddenOrigin, InvalidArgument
from xgate.model.grant import CALLBACK, AccessRequest, Grant, SignInRefused
from xgate.services.sign_in.company import Company
from xgate.services.sign_in.grants import Grants
from xgate.sources.openid import Visit
from xgate.store.sign_in import Attempts, Records
from xgate.telemetry.logs import Log
from xgate.transports.pages import Pages
from xgate.transports.sign_in import limits
from xgate.transports.sign_in.endpoints import form_of
from xgate.transports.sign_in.paths import CONSENT
from xgate.transports.sign_in.redirects import is_loopback, redirect

LONGEST_HOST = 64
START_AGAIN = "Go back to the app and connect again."
OVER = f"This sign-in has expired, or was already answered. {START_AGAIN}"
FORGED = (
    "This did not come from the sign-in page in this browser, so nothing was allowed. "
    f"The page needs cookies. {START_AGAIN}"
)


@dataclass(frozen=True)
class Asking:
    """One request for access, in one browser.

    Its secrets are derived from that browser's cookie. So no other browser or site can answer
    the form or finish the trip to the company's provider, and no replica has to remember them.
    """

    request_id: str
    cookie: str

    def secret(self, purpose: str) -> str:
        message = f"{purpose} {self.request_id}".encode()
        return hmac.digest(self.cookie.encode(), message, "sha256").hex()

    def check(self, purpose: str, given: str) -> None:
        if not (self.cookie and hmac.compare_digest(self.secret(purpose).encode(), given.encode())):
            raise ForbiddenOrigin(FORGED)

    @property
    def visit(self) -> Visit:
        state = f"{self.request_id}.{self.secret('state')}"
        return Visit(state, self.secret("nonce"), self.secret("verifier"))


@dataclass(frozen=True)
class Consent:
    requests: Records[AccessRequest]
    grants: Grants
    company: Company | None
    attempts: Attempts
    pages: Pages
    public_url: str
    log: Log

    def routes(self) -> list[Route]:
        return [
            self._route("GET", CONSENT, self._show),
            self._route("POST", CONSENT, self._answer),
            self._route("GET", CALLBACK, self._back_from_company),
        ]

    async def _show(self, request: Request) -> Response:
        cookie = self._cookie(request) or secrets.token_urlsafe(32)  # kept, for other open tabs
        asking = Asking(request.query_params.get("request", ""), cookie)
        response = self._page(asking, await self._waiting(asking))
        # Lax, since the company's provider sends the browser back from another site.
        response.set_cookie(
            self._cookie_name, cookie, secure=self._secure, httponly=True, samesite="lax"
        )
        return response

    async def _answer(self, request: Request) -> Response:
        if request.headers.get("origin") not in (None, self.public_url, _origin_of(request)):
            raise ForbiddenOrigin(FORGED)
        form = await form_of(request)
        asking = Asking(form.get("request", ""), self._cookie(request))
        asking.check("form", form.get("csrf", ""))
        wanted = await self._waiting(asking)
        action = form.get("action", "allow")
        if action == "company" and self.company:
            return redirect(*await self.company.where_to(asking.visit))
        if action != "allow":
            await self._close(asking)
            return self._back_to_client(wanted, error="access_denied")
        try:
            async with self._counting_failure(request):
                grant = await self.grants.for_key(_key_in(form), wanted)
        except SignInRefused as refusal:
            return self._refused(asking, wanted, refusal)
        return await self._allow(asking, wanted, grant)

    async def _back_from_company(self, request: Request) -> Response:
        query = request.query_params
        request_id, _, proof = query.get("state", "").partition(".")
        asking = Asking(request_id, self._cookie(request))
        asking.check("state", proof)
        wanted = await self._waiting(asking)
        try:
            async with self._counting_failure(request):
                if self.company is None or "code" not in query:
                    error = query.get("error", "no code")[:60]
                    raise SignInRefused(f"Your company's sign-in did not let you in ({error}).")
                person = await self.company.who_came(asking.visit, query["code"], query.get("iss"))
                grant = self.grants.for_person(person, wanted)
        except SignInRefused as refusal:
            return self._refused(asking, wanted, refusal)
        return await self._allow(asking, wanted, grant)

    async def _allow(self, asking: Asking, wanted: AccessRequest, grant: Grant) -> Response:
        await self._close(asking)
        return self._back_to_client(wanted, code=await self.grants.new_code(grant, wanted))

    def _refused(self, asking: Asking, wanted: AccessRequest, refusal: SignInRefused) -> Response:
        self.log.info("sign_in_refused", client=wanted.client_name, reason=str(refusal))
        return self._page(asking, wanted, 403, str(refusal))

    def _back_to_client(self, wanted: AccessRequest, **answer: str) -> Response:
        if wanted.state is not None:
            answer["state"] = wanted.state
        return redirect(wanted.redirect_uri, answer | {"iss": self.public_url})

    def _page(
        self, asking: Asking, wanted: AccessRequest, status: int = 200, error: str | None = None
    ) -> Response:
        return self.pages.render(
            "consent.html",
            status,
            client=wanted.client_name,
            gateway=urlsplit(self.public_url).netloc,
            destination=_destination(AnyUrl(wanted.redirect_uri)),
            redirect_uri=wanted.redirect_uri,
            request_id=asking.request_id,
            csrf=asking.secret("form"),
            company=self.company is not None,
            error=error,
        )

    async def _waiting(self, asking: Asking) -> AccessRequest:
        wanted = await self.requests.get(asking.request_id)
        if wanted is None:
            raise InvalidArgument(OVER)
        return wanted

    async def _close(self, asking: Asking) -> None:
        if not await self.requests.delete(asking.request_id):
            raise InvalidArgument(OVER)

    @contextlib.asynccontextmanager
    async def _counting_failure(self, request: Request) -> AsyncIterator[None]:
        """Charged first and refunded on success, so that guesses sent at once all count."""
        address = limits.address_of(request)
        await self.attempts.take(limits.FAILURES, address)
        yield
        await self.attempts.give_back(limits.FAILURES, address)

    def _route(
        self, method: str, path: str, handler: Callable[[Request], Awaitable[Response]]
    ) -> Route:
        async def handle(request: Request) -> Response:
            try:
                return await handler(request)
            except Fault as fault:
                return self.pages.fault("Cannot sign in", fault)

        return Route(path, handle, methods=[method])

    def _cookie(self, request: Request) -> str:
        return request.cookies.get(self._cookie_name, "")

    @property
    def _secure(self) -> bool:
        return self.public_url.startswith("https:")

    @property
    def _cookie_name(self) -> str:
        # The prefix stops a neighbouring subdomain from planting a cookie that it knows.
        return "__Host-xgate" if self._secure else "xgate"


def _origin_of(request: Request) -> str:
    return f"{request.scope['scheme']}://{request.headers.get('host')}"


def _key_in(form: dict[str, str]) -> str:
    """The key, even if it was pasted with spaces or from a header."""
    typed = form.get("key", "").strip()
    if not typed:
        raise SignInRefused("Enter your gateway key.")
    scheme, _, rest = typed.partition(" ")
    return rest.strip() if rest and scheme.lower() == "bearer" else typed


def _destination(uri: AnyUrl) -> str:
    if is_loopback(uri):
        return "An app on this device"
    if uri.scheme == "https":
        return _end_of(uri.host or "")  # in punycode, so that it cannot pass for another
    return f"The app that opens {_end_of(uri.scheme)}: links"


def _end_of(name: str) -> str:
    """Short enough for a phone. It is the end of a host's name that says whose it is."""
    return name if len(name) <= LONGEST_HOST else "…" + name[-LONGEST_HOST:]
