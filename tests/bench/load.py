"""Load from wrk, with every reply checked."""

import asyncio
import json
import os
import tempfile
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from tests.support.client import mcp_request

# The server under test has one core to itself. The load, Redis and the stand-ins share another.
SERVER_CORE, LOAD_CORE = min(os.sched_getaffinity(0)), max(os.sched_getaffinity(0))
ON_SERVER_CORE = ("taskset", "-c", str(SERVER_CORE))


@dataclass(frozen=True)
class Post:
    """One HTTP request, and text that only a right reply holds."""

    path: str
    headers: dict
    body: dict
    mark: str

    def raw(self, host):
        body = json.dumps(self.body).encode()
        headers = {"Host": host, "Content-Length": len(body), **self.headers}
        lines = [f"POST {self.path} HTTP/1.1", *(f"{k}: {v}" for k, v in headers.items())]
        return "\r\n".join([*lines, "", ""]).encode() + body


def mcp_post(method, params, revision, key, mark='"isError":false'):
    body, headers = mcp_request(method, params, revision)
    headers |= {"Accept": "application/json, text/event-stream", "Authorization": f"Bearer {key}"}
    return Post("/mcp", headers, body, mark)


def tool_post(tool, arguments, revision, key, mark='"isError":false'):
    return mcp_post("tools/call", {"name": tool, "arguments": arguments}, revision, key, mark)


@dataclass(frozen=True, order=True)
class Speed:
    per_second: float
    p99_ms: float
    calls: int = 0

    def __str__(self):
        return f"{self.per_second:,.0f}/s, p99 {self.p99_ms:.1f} ms"


async def hammer(url, posts, seconds, connections=32, status=200):
    """Sends `posts` in turn for whole `seconds`. Fails if any reply is wrong."""
    with tempfile.NamedTemporaryFile("w") as file:
        host = urlsplit(url).netloc
        file.writelines(f"{post.raw(host).hex()}\n{post.mark}\n" for post in posts)
        file.flush()
        wrk = await asyncio.create_subprocess_exec(
            *("wrk", "-t1", f"-c{connections}", f"-d{seconds}s", "--timeout", "10s"),
            *("-s", Path(__file__).with_name("requests.lua"), url, "--", file.name, str(status)),
            stdout=asyncio.subprocess.PIPE,
        )
        output, _ = await wrk.communicate()
    calls, microseconds, p99, wrong = map(int, output.splitlines()[-1].split())
    assert calls and not wrong, f"{wrong} of {calls} replies from {url} were wrong"
    return Speed(calls / microseconds * 1e6, p99 / 1000, calls)
