"""The signed-in account."""

import asyncio
import os
import random
import time

import msgspec
from aiohttp import web

from tests.bench.harness import Case
from tests.samples import SAMPLES
from tests.standins.corpus import prose
from tests.standins.x_web import chrome as chromium
from tests.standins.x_web import replies
from tests.standins.x_web.site import FakeSite

EACH_REQUEST = 0.5
RECORDING = SAMPLES / "x-web/ListLatestTweetsTimeline.2026-08.json"
TWENTY = {"feed": "home", "limit": 20}
WHOLE_LIST = {"feed": "list", "target": "42", "limit": 60, "detail": "brief"}


def attach(world):
    """Gives `acme` a Chromium on the stand-in, with no limit on reads."""
    site, chrome = FakeSite(world.x), world.keep(chromium.Chrome())
    world.tenant("acme", account={"cdp_url": chrome.url, "allow_writes": True})
    world.settings |= {"account_reads": 10**6, "account_gap": 0}
    site.fill("home", 60)
    return site, chrome


async def prepare(world):
    if chromium.missing():
        return []
    site, _ = attach(world)
    site.fill("notifications", 30)
    longest = {"text": "x" * 280, "reply_to": "20"}
    return [
        Case("smallest", "get_account_feed", {"feed": "home", "limit": 1}, cached=False),
        Case("largest", "get_account_feed", {"feed": "home", "limit": 30}, cached=False),
        Case("smallest", "get_notifications", {"limit": 1}, cached=False),
        Case("largest", "get_notifications", {"limit": 30}, cached=False),
        Case("asking, smallest", "post_tweet", {"text": "gm"}, cached=False),
        Case("asking, largest", "post_tweet", longest, cached=False),
        Case("asking", "engage_tweet", {"tweet": "20", "action": "like"}, cached=False),
    ]


async def run(bench):
    if reason := chromium.missing():
        bench.row("The account", f"not measured: {reason}", "measured", met=False)
        return
    async with bench.world() as world:
        site, chrome = attach(world)
        key = world.key(scopes=["read", "account"])
        await warm_read(bench, world, chrome, key)
        gateway = await bench.gateway(world)
        # Chromium shares a core with the caller and Redis, and its own work is not our stall.
        os.setpriority(os.PRIO_PGRP, chrome.process.pid, 19)
        await stall(bench, world, site, gateway.client(key))
        await growth(bench, chrome, gateway, gateway.client(key))


async def warm_read(bench, world, chrome, key):
    """With the default gap between page loads."""
    from playwright.async_api import async_playwright

    world.x.delay["x"] = EACH_REQUEST
    gateway = await bench.gateway(world, account_gap=None)
    async with async_playwright() as playwright:
        tab = await (await playwright.chromium.connect_over_cdp(chrome.url)).contexts[0].new_page()

        async def load():
            await tab.goto(f"{world.x.url}/x/home", wait_until="commit")
            await tab.wait_for_function("document.querySelectorAll('article').length >= 20")

        await load()
        own = await bench.seconds_for(load)
        await tab.close()

    async def read():
        assert (await gateway.client(key).call("get_account_feed", **TWENTY))["count"] == 20

    await read()
    ours = await bench.seconds_for(read)
    measured = f"{ours / own:.2f}× the page's own load ({ours:.2f} s; {own:.2f} s)"
    bench.row("A warm read of 20 posts", measured, "at most 1.2×", ours / own <= 1.2)
    await gateway.stop()
    del world.x.delay["x"]


async def stall(bench, world, site, client):
    """The longest that a cached call takes beside a read of the list, over its usual time."""
    body, what = large_list(world)

    async def answer(request):
        wanted = '"42"' in request.query["variables"]
        return web.Response(body=body if wanted else b"{}", content_type="application/json")

    site.answers["ListLatestTweetsTimeline"] = answer
    post = world.x.add()

    async def longest_wait():
        reading, took = asyncio.create_task(client.call("get_account_feed", **WHOLE_LIST)), []
        while not reading.done():
            started = time.perf_counter()
            await client.rest("get_tweet", tweet=post.id)
            took.append(time.perf_counter() - started)
            await asyncio.sleep(0.001)
        assert reading.result()["count"] == 60
        return (max(took) - min(took)) * 1000

    await longest_wait()
    waits = sorted([await longest_wait() for _ in range(5 if bench.quick else 11)])
    usual = waits[len(waits) // 2]
    measured = f"{usual:.0f} ms in the median read, {waits[-1]:.0f} ms in the worst"
    bench.row(f"Longest stall of other calls by {what}", measured, "under 20 ms", usual < 20)


def large_list(world):
    if RECORDING.exists():
        return RECORDING.read_bytes(), "the 1 MB list recording"
    posts = [world.x.add(prose(random.Random(), 9000)) for _ in range(98)]
    body = msgspec.json.encode(replies.timeline(list(map(replies.post_entry, posts))))
    return body, "a made-up list of 1 MB"


async def growth(bench, chrome, gateway, client):
    async def after(reads):
        for _ in range(reads):
            await client.call("get_account_feed", **TWENTY)
        await asyncio.sleep(1)  # the tab is tidied after the answer
        memory = (chromium.family_megabytes(each.process.pid) for each in (gateway, chrome))
        return len(chrome.tabs()), *memory

    reads = 20 if bench.quick else 200
    names = ("Tabs", "Gateway and Playwright, MB", "Chromium, MB")
    for name, before, now in zip(names, await after(20), await after(reads), strict=True):
        measured = f"{before:.0f}, then {now:.0f}"
        bench.row(f"{name}, over {reads} reads", measured, "within 15%", now <= before * 1.15)
