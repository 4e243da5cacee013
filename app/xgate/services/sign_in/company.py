"""Company sign-in: sends a browser to the OpenID provider, and learns who came back."""

import contextlib
from collections.abc import Iterator

from cachetools import TTLCache

from xgate.config.errors import ConfigError
from xgate.model.faults import SourceChanged, SourceFailure, Unavailable
from xgate.model.grant import CALLBACK, Person, SignInRefused
from xgate.sources import openid
from xgate.sources.openid import Credentials, Provider, Visit
from xgate.telemetry.context import Context
from xgate.upstream.exchange import Reply, Request
from xgate.upstream.http import MISREAD, Http

CONFIGURATION_SECONDS = 600


class Company:
    """Its methods raise SignInRefused for a person's problem, Unavailable for the provider's."""

    def __init__(self, http: Http, context: Context) -> None:
        settings = context.settings
        if settings.oidc_client_id is None:
            raise ConfigError("XGATE_OIDC_ISSUER needs XGATE_OIDC_CLIENT_ID too")
        self._issuer = openid.issuer_in(settings)
        self._http = http
        self._context = context
        secret = settings.oidc_client_secret
        self._ours = Credentials(
            settings.oidc_client_id,
            secret.get_secret_value() if secret else None,
            f"{settings.public_url}{CALLBACK}",
        )
        self._cached: TTLCache[str, Provider] = TTLCache(1, CONFIGURATION_SECONDS, context.now)

    async def where_to(self, visit: Visit) -> tuple[str, dict[str, str]]:
        """The address and the query to send the browser to."""
        with self._hearing_the_provider():
            provider = await self._provider()
        return provider.authorization_endpoint, openid.sign_in_query(provider, self._ours, visit)

    async def who_came(self, visit: Visit, code: str, issuer: str | None) -> Person:
        with self._hearing_the_provider():
            provider = await self._provider()
            if issuer not in (None, provider.issuer):
                raise SignInRefused("This answer did not come from your company's sign-in.")
            exchange = openid.token_request(provider, self._ours, visit, code)
            with _step("the code exchange"):
                issued = openid.parse_issued(await self._ask(provider.token_endpoint, exchange))
            with _step("checking the ID token"):
                # The keys are read afresh, so a provider may rotate them whenever it likes.
                keys = openid.parse_object(await self._ask(provider.jwks_uri, Request()), "keys")
                claims = openid.verified_claims(issued.id_token, keys, provider, self._ours, visit)
            with _step("reading who came"):
                userinfo: openid.Claims = {}
                if provider.userinfo_endpoint and not openid.is_whole(claims):
                    asking = openid.userinfo_request(issued)
                    reply = await self._ask(provider.userinfo_endpoint, asking)
                    userinfo = openid.parse_object(reply, "userinfo")
                return openid.parse_person(claims, userinfo)

    async def knows_us(self) -> bool:
        """Tries our credentials, with a code that cannot be good. Raises SourceFailure."""
        provider = await self._provider()
        exchange = openid.token_request(provider, self._ours, Visit("", "", "x" * 43), "doctor")
        with _step("the code exchange"):
            return not openid.refuses_us(await self._ask(provider.token_endpoint, exchange))

    async def _provider(self) -> Provider:
        provider = self._cached.get(self._issuer)
        if provider is None:
            with _step("discovery at XGATE_OIDC_ISSUER"):
                reply = await self._ask(self._issuer, openid.DISCOVERY)
                provider = self._cached[self._issuer] = openid.parse_provider(reply, self._issuer)
        return provider

    async def _ask(self, address: str, request: Request) -> Reply:
        return await self._http.open().send(address, request, self._context.settings.timeout)

    @contextlib.contextmanager
    def _hearing_the_provider(self) -> Iterator[None]:
        try:
            yield
        except SourceFailure as failure:
            self._context.log.warning("identity_provider_failed", reason=str(failure))
            raise Unavailable(
                f"Your company's sign-in did not work ({failure}). "
                "Try again, or tell the gateway's operator."
            ) from None


@contextlib.contextmanager
def _step(name: str) -> Iterator[None]:
    """Has a failure say which step it was in."""
    try:
        yield
    except MISREAD:
        raise SourceChanged(f"{name}: its reply was not in a known shape") from None
    except SourceFailure as failure:
        failure.args = (f"{name}: {failure}",)
        raise
