"""The page at /: what this is, its URL, and how to connect each client."""

import re

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from xgate.config.settings import Settings
from xgate.transports.client_setup import Access, setups
from xgate.transports.pages import Pages

HOST = re.compile(r"([\w.-]+|\[[0-9a-f:.]+\])(:[0-9]+)?", re.ASCII | re.IGNORECASE)


def home_route(settings: Settings, pages: Pages) -> Route:
    access: Access = "open"
    if settings.tenants_path() is not None:
        access = "sign_in" if settings.public_url else "keys"

    async def home(request: Request) -> Response:
        url = mcp_url(settings, request)
        if url is None:
            return pages.message(400, "Bad address", "The Host header is not a host name.")
        return pages.render(
            "home.html",
            url=url,
            access=access,
            company_sign_in=settings.oidc_issuer is not None,
            setups=setups(url, access),
        )

    return Route("/", home)


def mcp_url(settings: Settings, request: Request) -> str | None:
    origin = settings.public_url or _origin_of(request)
    return origin and f"{origin}/mcp"


def _origin_of(request: Request) -> str | None:
    """The address that the visitor used. It goes into commands, so it must be an address alone."""
    host = request.headers.get("host", "")
    # Anyone can send this header, but it changes only the page that they get themselves.
    secure = request.headers.get("x-forwarded-proto", "").lower().startswith("https")
    return f"{'https' if secure else 'http'}://{host}" if HOST.fullmatch(host) else None
