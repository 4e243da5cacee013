"""The checks that every HTTP request passes first: Host, Origin, identity and size."""

from functools import lru_cache
from urllib.parse import urlsplit

from starlette.types import Message, Receive

from xgate.config.settings import LOOPBACK_NAMES, Settings
from xgate.config.tenants import Caller
from xgate.model.faults import ForbiddenOrigin, TooLarge, Unauthorized, UnknownHost
from xgate.services.directory import Directory
from xgate.services.sign_in.grants import ACCESS_PREFIX, Grants
from xgate.transports.sign_in import paths

MOST_BODY = 256 * 1024

Headers = dict[bytes, bytes]


class ClientGone(Exception):
    """The client hung up before it had sent its request."""


class Guard:
    def __init__(
        self, directory: Directory, settings: Settings, grants: Grants | None = None
    ) -> None:
        self._directory = directory
        self._grants = grants
        self._challenge = paths.challenge(settings.public_url) if settings.public_url else None
        self._hosts = {*LOOPBACK_NAMES, *(host.strip("[]") for host in settings.allowed_hosts)}
        self._hosts.update(settings.allowed_hosts)
        if settings.public_url:
            self._hosts.add(urlsplit(settings.public_url).hostname or "")
        self._is_ours = lru_cache(maxsize=256)(self._names_us)

    def check_address(self, path: str, headers: Headers) -> None:
        """Stops a web page from reaching the gateway through its visitor's browser."""
        if "*" not in self._hosts and not self._is_ours(b"//" + headers.get(b"host", b"")):
            raise UnknownHost("This Host is not served here. Add it to XGATE_ALLOWED_HOSTS.")
        origin = headers.get(b"origin")
        if origin is not None and not self._is_ours(origin) and path not in paths.ANY_ORIGIN:
            raise ForbiddenOrigin(
                "Pages from this Origin may not call the gateway. "
                "Add its host to XGATE_ALLOWED_HOSTS."
            )

    async def identify(self, headers: Headers) -> Caller:
        bearer = _bearer(headers)
        if self._grants is not None and bearer.startswith(ACCESS_PREFIX):
            return await self._grants.identify(bearer)
        return self._directory.identify(bearer)

    def challenge(self, headers: Headers) -> bytes:
        """The WWW-Authenticate value for a 401. With sign-in on, it says where to sign in."""
        if self._challenge is None:
            return b"Bearer"
        return self._challenge + (b', error="invalid_token"' if _bearer(headers) else b"")

    def explained(self, refusal: Unauthorized, headers: Headers) -> Unauthorized:
        """With sign-in on, whoever sent nothing is told of both ways in."""
        if self._grants is None or _bearer(headers):
            return refusal
        return Unauthorized(
            "Sign in from your MCP client, or send a key as `Authorization: Bearer KEY`. "
            f"For each client's set-up, open {self._grants.public_url}/ in a browser."
        )

    def _names_us(self, address: bytes) -> bool:
        try:
            parts = urlsplit(address.decode("ascii"))
        except ValueError:
            return False
        if "@" in parts.netloc or parts.path or parts.netloc == "*":
            return False
        return parts.hostname in self._hosts or parts.netloc.lower() in self._hosts


def _bearer(headers: Headers) -> bytes:
    scheme, _, bearer = headers.get(b"authorization", b"").strip().partition(b" ")
    return bearer.strip() if scheme.lower() == b"bearer" else b""


async def read_body(headers: Headers, receive: Receive) -> bytes:
    """The whole body. One that is declared too large is refused before any of it is read."""
    size = int(headers.get(b"content-length", 0))
    chunks: list[bytes] = []
    received = 0
    while size <= MOST_BODY and received <= MOST_BODY:
        message = await receive()
        if message["type"] != "http.request":
            raise ClientGone
        chunks.append(message["body"])
        received += len(chunks[-1])
        if not message.get("more_body") and received <= MOST_BODY:
            return b"".join(chunks)
    raise TooLarge("The request is larger than 256 KiB.")


def replaying(body: bytes, receive: Receive) -> Receive:
    """A `receive` for the next app, which gives it the body that was already read."""
    unread = [body]

    async def replay() -> Message:
        return {"type": "http.request", "body": unread.pop()} if unread else await receive()

    return replay
