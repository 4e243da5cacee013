"""One pool of connections, with bounds on how long and how large a reply may be."""

import asyncio
from collections.abc import Callable
from http.cookiejar import CookieJar, DefaultCookiePolicy

import aiohttp
import httpx
from httpx_aiohttp import HttpxAiohttpClient

from xgate.config.version import version
from xgate.model.faults import SourceChanged, SourceDown, SourceSilent, SourceUnreachable
from xgate.upstream.exchange import Reply, Request

MOST_BYTES = 8 * 2**20


class Client:
    """httpx's own pool slows to a crawl with a hundred requests in flight, so aiohttp's is used."""

    def __init__(self, user_agent: str | None) -> None:
        self._client = HttpxAiohttpClient(
            headers={
                "User-Agent": user_agent or f"xgate/{version()} (self-hosted MCP gateway)",
                "Accept-Encoding": "gzip",
            },
            # Tenants share this client, so it must remember nothing between requests.
            cookies=CookieJar(DefaultCookiePolicy(allowed_domains=[])),
            limits=httpx.Limits(max_connections=None, keepalive_expiry=30),
            timeout=None,
        )

    async def send(
        self,
        address: str,
        request: Request,
        seconds: float,
        on_chunk: Callable[[bytes], None] | None = None,
    ) -> Reply:
        """The whole reply, shown to `on_chunk` as it arrives. Raises SourceFailure."""
        url = address.rstrip("/") + request.path if request.path else address
        try:
            async with (
                asyncio.timeout(seconds),
                self._client.stream(
                    "GET" if request.json is None and request.form is None else "POST",
                    url,
                    params=request.params or None,
                    headers=request.headers,
                    json=request.json,
                    data=request.form,
                ) as response,
            ):
                body = await _read(response, on_chunk)
        except TimeoutError:
            raise SourceSilent(f"no answer within {seconds:g} s") from None
        except (httpx.HTTPError, httpx.InvalidURL, aiohttp.ClientError, OSError) as error:
            if isinstance(error.__cause__, aiohttp.ClientConnectorError):
                raise SourceUnreachable("could not connect") from None
            raise SourceDown("the connection failed") from None
        return Reply(response.status_code, body, dict(response.headers))

    async def close(self) -> None:
        await self._client.aclose()


async def _read(response: httpx.Response, on_chunk: Callable[[bytes], None] | None) -> bytes:
    # Each chunk is unpacked whole before it can be measured. One layer of gzip keeps that small.
    if response.headers.get("content-encoding", "gzip").lower() not in ("gzip", "identity"):
        raise SourceChanged("its reply was packed in a way that we did not ask for")
    body = bytearray()
    async for chunk in response.aiter_bytes():
        if len(body) + len(chunk) > MOST_BYTES:
            raise SourceChanged("its reply was larger than 8 MiB")
        body += chunk
        if on_chunk is not None:
            on_chunk(chunk)
    return bytes(body)
