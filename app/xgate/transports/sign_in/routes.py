"""Puts the parts of sign-in together."""

from starlette.routing import Route

from xgate.services.sign_in.company import Company
from xgate.services.sign_in.grants import Grants
from xgate.store.redis import Store
from xgate.store.sign_in import Attempts
from xgate.telemetry.context import Context
from xgate.transports.pages import Pages
from xgate.transports.sign_in.consent import Consent
from xgate.transports.sign_in.endpoints import Endpoints
from xgate.transports.sign_in.provider import Provider
from xgate.upstream.http import Http


def sign_in_routes(
    grants: Grants, store: Store, http: Http, pages: Pages, context: Context
) -> list[Route]:
    public_url = grants.public_url
    company = Company(http, context) if context.settings.oidc_issuer else None
    provider, attempts = Provider(grants, store, public_url), Attempts(store)
    endpoints = Endpoints(provider, attempts, pages, public_url)
    consent = Consent(provider.requests, grants, company, attempts, pages, public_url, context.log)
    return endpoints.routes() + consent.routes()
