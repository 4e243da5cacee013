"""Where a client may have a browser sent, with a code in hand."""

from urllib.parse import urlencode, urlsplit

from pydantic import AnyUrl
from starlette.responses import RedirectResponse

from xgate.config.settings import LOOPBACK_NAMES

# What a browser would run, show or fetch by itself. Any other scheme belongs to an app.
BROWSER_SCHEMES = frozenset(
    {"javascript", "vbscript", "data", "blob", "file", "filesystem", "about", "view-source"}
    | {"ftp", "ws", "wss", "mailto", "intent", "chrome"}
)


def objection_to(uri: AnyUrl) -> str | None:
    if uri.scheme in BROWSER_SCHEMES:
        return f"A redirect URI cannot use the scheme {uri.scheme}."
    if uri.scheme == "http" and not is_loopback(uri):
        return "A redirect URI must use https; plain http is accepted only on loopback."
    if uri.fragment is not None or uri.username or uri.password:
        return "A redirect URI cannot hold a fragment, a user name or a password."
    try:
        urlsplit(str(uri))  # stricter than pydantic in places, and the SDK's errors go through it
    except ValueError:
        return "A redirect URI must be a well-formed URI."
    return None


def is_loopback(uri: AnyUrl) -> bool:
    return uri.scheme in ("http", "https") and (uri.host or "").strip("[]") in LOOPBACK_NAMES


def matches(registered: AnyUrl, asked: AnyUrl) -> bool:
    """Exact, but for a loopback port, which a local app picks when it runs (RFC 8252, 7.3)."""

    def parts(uri: AnyUrl) -> tuple[object, ...]:
        port = None if is_loopback(uri) else uri.port
        return uri.scheme, uri.host, port, uri.path or "/", uri.query

    return objection_to(asked) is None and parts(registered) == parts(asked)


def redirect(address: str, query: dict[str, str]) -> RedirectResponse:
    """Never 307, with which the browser would post the form, key and all, to `address`."""
    url = f"{address}{'&' if '?' in address else '?'}{urlencode(query)}"
    return RedirectResponse(url, 303, {"Cache-Control": "no-store"})
