"""Turns a Redis address into a client. Imported on first use, since redis is slow to import."""

from typing import Any, cast
from urllib.parse import urlsplit

from redis.asyncio import Redis, Sentinel
from redis.asyncio.connection import parse_url
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff

SENTINEL_WAIT = 0.2


def connect(url: str | None) -> Redis:
    """A client for `url`, or for a new embedded store. Raises ValueError for a bad address."""
    if url is None:
        from fakeredis import FakeAsyncRedis, FakeServer

        return FakeAsyncRedis(server=FakeServer(), protocol=2)
    # The Store has the only deadline, and decides what is safe to send again.
    options: dict[str, Any] = {
        "protocol": 2,
        "retry": Retry(NoBackoff(), 0),
        "socket_timeout": None,
    }
    if not url.startswith("unix://"):  # a TCP option, which a socket connection refuses
        options["socket_keepalive"] = True
    if "+sentinel://" in url:
        return _through_sentinel(url, options)
    return Redis.from_url(url, **options)


def _through_sentinel(url: str, options: dict[str, Any]) -> Redis:
    """redis+sentinel://[user:password@]host:port[,host:port]/service[/db]"""
    scheme, _, rest = url.partition("+sentinel://")
    authority, _, rest = rest.partition("/")
    login, at, hosts = authority.rpartition("@")
    path, mark, query = rest.partition("?")
    service, _, database = path.partition("/")
    if not service:
        raise ValueError("the address names no Sentinel service")

    shared: dict[str, Any] = dict(
        parse_url(f"{scheme}://{login}{at}master/{database}{mark}{query}")
    )
    del shared["host"]
    shared["ssl"] = shared.pop("connection_class", None) is not None
    sentinel_options = {name: value for name, value in shared.items() if name.startswith("ssl")}
    sentinel_options |= options | {
        "password": shared.pop("sentinel_password", None),
        "socket_timeout": SENTINEL_WAIT,
        "socket_connect_timeout": SENTINEL_WAIT,
    }
    addresses = [urlsplit(f"//{host}") for host in hosts.split(",")]
    sentinel = Sentinel(
        [(address.hostname or "", address.port or 26379) for address in addresses],
        sentinel_kwargs=sentinel_options,
    )
    return cast(Redis, sentinel.master_for(service, **options, **shared))
