"""Where sign-in is served, and how a client finds it."""

from urllib.parse import urlsplit

from xgate.model.grant import CALLBACK

SCOPE = "mcp"  # the only one: what a grant may do is up to its key or `sso` table
SERVER_METADATA = "/.well-known/oauth-authorization-server"
RESOURCE_METADATA = "/.well-known/oauth-protected-resource"
RESOURCE_METADATA_PATHS = [RESOURCE_METADATA + tail for tail in ("", "/mcp", "/mcp/")]
CONSENT = "/consent"

# Browsers reach these from other sites by design. The consent form checks Origin for itself.
ANY_ORIGIN = frozenset(
    {
        *("/register", "/authorize", "/token", "/revoke"),
        *(SERVER_METADATA, *RESOURCE_METADATA_PATHS, CONSENT, CALLBACK),
    }
)


def challenge(public_url: str) -> bytes:
    """The WWW-Authenticate value that starts a client's sign-in."""
    metadata = f"{public_url}{RESOURCE_METADATA}/mcp"
    return f'Bearer resource_metadata="{metadata}", scope="{SCOPE}"'.encode()


def names_this_gateway(resource: str, public_url: str) -> bool:
    """Whether a client's `resource` is our URL, however its user typed it."""
    try:
        parts = urlsplit(resource.strip())
    except ValueError:
        return False
    host = parts.netloc.lower().removesuffix(":443" if parts.scheme == "https" else ":80")
    return (
        f"{parts.scheme}://{host}" == public_url
        and parts.path in ("", "/", "/mcp", "/mcp/")
        and not parts.fragment
    )
