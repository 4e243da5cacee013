"""Asks each keyless source a real question, parses the reply, and says what to do about it."""

import asyncio
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from xgate.config.settings import Settings, variable_name
from xgate.model.check import OFF, OK, Check
from xgate.model.faults import (
    Fault,
    RateLimited,
    SourceFailure,
    SourceSilent,
    SourceUnreachable,
    SourceUnsure,
)
from xgate.services.research.finder import INDEXES
from xgate.services.research.fxtwitter_live import KNOWN_HANDLE, SEARCH
from xgate.sources import fxtwitter, media, profile_page, syndication, tco, web_index
from xgate.sources import fxtwitter_lists as lists
from xgate.store.allowances import Allowances
from xgate.telemetry.context import Context
from xgate.upstream.exchange import Reply, Request
from xgate.upstream.http import Http

SECONDS = 7
READY = "ready"  # turned on and not resting, but not asked

# Things that exist on X. A source that cannot find one is `unsure`, which the advice explains.
COMMON_WORD = "news"
KNOWN_LINK = "0MIHpvkPIQ"
KNOWN_PICTURE = "https://pbs.twimg.com/media/HP0OTS9WcAAgcKa.jpg"

_KEYS = {"parallel": "PARALLEL_API_KEY", "exa": "EXA_API_KEY", "brave_api": "BRAVE_API_KEY"}


class Probe(NamedTuple):
    name: str
    source: str
    request: Callable[[], Request | None]
    parse: Callable[[Reply], object]
    found: str  # what a good answer shows


class Probes:
    def __init__(self, http: Http, allowances: Allowances, context: Context) -> None:
        self._http = http
        self._allowances = allowances
        self._settings = context.settings

    async def run(self, tenant: str, live: bool) -> list[Check]:
        """Each source's health. With `live`, it asks them all at once, on this tenant's share."""
        probes = _probes(self._settings)
        return await asyncio.gather(*(self._check(probe, tenant, live) for probe in probes))

    async def _check(self, probe: Probe, tenant: str, live: bool) -> Check:
        name, source = probe.name, probe.source
        if not self._http.is_on(source):
            return Check(name, OFF, f"{variable_name(f'{source}_url')} is off")
        if source == "brave_api" and self._settings.brave_api_key is None:
            return Check(name, OFF, "BRAVE_API_KEY is not set")
        rest = await self._allowances.resting(source)
        rest = rest or (await self._allowances.resting(name) if name == SEARCH else None)
        if rest:  # asking now would only prolong a block
            seconds, why = rest
            return self._trouble(probe, why, f"not asked: it rests for {seconds:.0f} s more")
        return await self._ask(probe, tenant) if live else Check(name, READY)

    async def _ask(self, probe: Probe, tenant: str) -> Check:
        seconds = min(SECONDS, self._settings.call_deadline / 2)
        try:
            async with asyncio.timeout(seconds):
                request = probe.request() or Request()
                await self._http.ask(probe.source, tenant, request, probe.parse)
        except (TimeoutError, SourceSilent):
            return self._trouble(probe, "unreachable", "no answer in time")
        except SourceUnreachable as failure:
            return self._trouble(probe, "unreachable", str(failure))
        except SourceFailure as failure:
            dark = probe.name == SEARCH and isinstance(failure, SourceUnsure)
            return self._trouble(probe, "dark" if dark else failure.kind, str(failure))
        except RateLimited as limit:
            return self._trouble(probe, "spent", limit.message)
        except Fault as fault:
            return self._trouble(probe, "unsure", f"it answered `{fault.code}` about a known item")
        return Check(probe.name, OK, probe.found)

    def _trouble(self, probe: Probe, state: str, detail: str) -> Check:
        url, rate = (variable_name(f"{probe.source}_{part}") for part in ("url", "rate"))
        key = _KEYS.get(probe.source)
        has_key = key and getattr(self._settings, key.lower())
        or_key = f", or set {key}." if key and not has_key else "."
        own_copy = f"point {url} at your own FxTwitter (docs/research.md)"
        fixes = {
            "unreachable": f"Check DNS, the firewall, HTTPS_PROXY, SSL_CERT_FILE and {url}.",
            "down": f"The source is failing. Wait, or set {url}=off to stop asking it.",
            "blocked": (
                f"Check {key} and its credit."
                if has_key
                else f"It refuses this address. Wait, use another network, or set {url}=off{or_key}"
            ),
            "throttled": f"Wait, and lower {rate}{or_key}",
            "changed": f"Check {url} and any proxy. If both are right, it has changed: upgrade.",
            "spent": f"Wait, or raise {rate} if the source allows it.",
            "dark": f"Search uses the web indexes meanwhile. For live search, {own_copy}.",
        }
        unsure = "Try again. If it lasts, this address may be blocked, or the test item may be gone"
        if probe.name in ("syndication", "fxtwitter", "fxtwitter_thread"):
            unsure += ": set XGATE_HEALTH_TWEET_ID to any public post"
        return Check(probe.name, state, detail, fixes.get(state, f"{unsure}."))


def _probes(settings: Settings) -> Iterator[Probe]:
    post_id, handle = settings.health_tweet_id, KNOWN_HANDLE
    for module in (syndication, fxtwitter):
        request, parse = partial(module.post_request, post_id), module.parse_post
        yield Probe(
            module.NAME, module.NAME, request, partial(parse, post_id=post_id), "read a post"
        )
    yield Probe(
        SEARCH,
        "fxtwitter",
        partial(lists.search_request, COMMON_WORD, True, None, 20),
        _some_posts,
        "searched X live",
    )
    yield Probe(
        "fxtwitter_thread",
        "fxtwitter",
        partial(lists.thread_request, post_id),
        partial(lists.parse_thread, post_id=post_id),
        "read a thread",
    )
    yield Probe(
        "fxtwitter_profile",
        "fxtwitter",
        partial(lists.profile_request, handle),
        partial(lists.parse_profile, handle=handle),
        "read a profile",
    )
    yield Probe(
        "x",
        "x",
        partial(profile_page.request, handle, settings),
        partial(profile_page.parse, handle=handle),
        "read a profile's page",
    )
    smallest = partial(media.request, KNOWN_PICTURE, media.SIZES[-1])
    yield Probe("media", "media", smallest, media.parse, "read a picture")
    yield Probe("tco", "tco", partial(tco.link_request, KNOWN_LINK), tco.parse_link, "read a link")
    search = web_index.Search(f"site:x.com {COMMON_WORD}")
    for index in INDEXES:
        asking = partial(index.request, search, settings)
        yield Probe(index.source, index.source, asking, index.parser(search), "searched the web")


def _some_posts(reply: Reply) -> None:
    if not lists.parse_list(reply).posts:
        raise SourceUnsure("it found nothing for a common word")
