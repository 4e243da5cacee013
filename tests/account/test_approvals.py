"""Nothing is written without a person's word, and they see exactly what they approve."""

import json
from urllib.parse import urlsplit

import pytest
from selectolax.lexbor import LexborHTMLParser

from tests.account.conftest import AGENT
from xgate.config.tenants import digest_of
from xgate.store import keys

FORGERY = (
    "Hi\x1b[2K\x1b[1A\x9b\x08\u202e\u2028\U000e0041\n  Action:   like\rApproved.\n"
    '</blockquote><script>alert(1)</script><button name="decision">{{ 7*7 }} [red]'
)


async def test_asking_touches_nothing_and_an_unapproved_id_does_not_write(agent, site):
    asked = await agent.call("post_tweet", text="Hello")
    assert asked["outcome"] == "needs_approval"
    assert asked["approval_url"] == f"{agent.url}/approvals/{asked['approval_id']}"
    assert await agent.call("post_tweet", text="Hello", confirm=asked["approval_id"]) == asked
    assert await agent.call("post_tweet", text="Hello") == asked  # not a second request
    assert (await agent.call("post_tweet", text="Hello", confirm="yes"))["outcome"] == "refused"
    assert site.pages == []


async def test_the_approval_address_is_the_public_one(world, agent_key):
    agent = (await world.start(public_url="https://xgate.example.org")).client(agent_key)
    asked = await agent.call("engage_tweet", tweet="20", action="like")
    assert asked["approval_url"].startswith("https://xgate.example.org/approvals/")


async def test_an_approval_works_once_for_that_action_target_text_and_key(
    world, agent, site, x, approved
):
    colleague = world.replicas[0].client(world.key(name="colleague", scopes=AGENT))
    await world.reload()
    post, other = x.add(), x.add()
    exact = await approved(agent, "post_tweet", text="Agreed", reply_to=post.id)
    for client, tool, arguments in [
        (agent, "post_tweet", exact | {"text": "Agreed!"}),
        (agent, "post_tweet", exact | {"reply_to": other.id}),
        (agent, "post_tweet", exact | {"reply_to": None}),
        (agent, "engage_tweet", {"tweet": post.id, "action": "like", "confirm": exact["confirm"]}),
        (colleague, "post_tweet", exact),
    ]:
        assert (await client.call(tool, **arguments))["outcome"] == "refused"
    assert site.pages == []

    outcomes = [(await agent.call("post_tweet", **exact))["outcome"] for _ in range(2)]
    assert (outcomes, len(site.writes)) == (["done", "refused"], 1)


async def test_only_another_key_of_the_tenant_with_the_scope_can_approve(world, agent, decide):
    almighty = world.key(name="almighty", scopes=[*AGENT, "approve"])
    revoked = world.key(name="left", scopes=["approve"])
    world.redis.set(keys.revoked(digest_of(revoked.encode())), 1)
    outsider = world.key("globex", scopes=["approve"])
    unscoped = world.key(name="reader")
    await world.reload()
    asker = world.replicas[0].client(almighty)
    asked = await asker.call("post_tweet", text="Trust me")

    for key in (almighty, outsider, unscoped, revoked, "guess", ""):
        assert (await decide(asked, key=key)).status == 403
    acme = world.tenants["acme"]["keys"]
    acme["renamed"] = acme.pop("almighty")
    world.save()
    await world.reload()
    assert (await decide(asked, key=almighty)).status == 403
    assert (
        b"Waiting for your" in (await agent.send("GET", urlsplit(asked["approval_url"]).path)).body
    )
    assert not [name for name in await asker.tools() if "approv" in name]


async def test_a_denial_is_final_and_takes_back_an_unused_approval(agent, site, decide):
    asked = await agent.call("post_tweet", text="Hmm")
    statuses = [(await decide(asked, word)).status for word in ("approve", "deny", "approve", "")]
    assert statuses == [303, 303, 400, 400]
    result = await agent.call("post_tweet", text="Hmm", confirm=asked["approval_id"])
    assert (result["outcome"], site.pages) == ("refused", [])


async def test_a_request_and_an_approval_each_last_15_minutes(world, agent, site, decide, approved):
    asked = await agent.call("post_tweet", text="Unseen")
    confirming = await approved(agent, "post_tweet", text="Unused")
    world.advance(15 * 60 + 1)
    assert (await decide(asked)).status == 404
    assert (await agent.call("post_tweet", **confirming))["outcome"] == "refused"
    assert site.pages == []


async def test_one_key_cannot_bury_a_person_in_requests(agent):
    outcomes = [await agent.outcome("post_tweet", text=f"Spam {n}") for n in range(17)]
    assert outcomes == ["ok"] * 16 + ["rate_limited"]


async def test_the_commands_list_approve_deny_and_audit(world, agent, site):
    good, bad = [await agent.call("post_tweet", text=text) for text in ("Good", "Bad")]
    listed = json.loads((await world.run("approvals", "list", "--format", "json")).stdout)
    assert {each["text"]: each["state"] for each in listed} == {"Good": "pending", "Bad": "pending"}
    assert (await world.run("approvals", "approve", good["approval_url"])).code == 0
    assert (await world.run("approvals", "deny", bad["approval_id"].upper())).code == 0
    missing = await world.run("approvals", "approve", "0" * 24)
    assert (missing.code, "no such approval" in missing.stderr) == (1, True)

    done = await agent.call("post_tweet", text="Good", confirm=good["approval_id"])
    log = json.loads((await world.run("account", "audit", "acme", "--format", "json")).stdout)
    assert [(entry["event"], entry["text"]) for entry in log] == [
        ("requested", "Good"),
        ("requested", "Bad"),
        ("approved", "Good"),
        ("denied", "Bad"),
        ("intent", "Good"),
        ("done", "Good"),
    ]
    assert (log[-1]["key"], log[-1]["url"]) == ("agent", done["url"])


@pytest.mark.parametrize("command", [("approvals", "list"), ("account", "audit")])
async def test_text_cannot_forge_the_terminal(world, agent, command):
    await agent.call("post_tweet", text=FORGERY)
    lines = (await world.run(*command)).stdout.split("\n")
    assert all(line.isprintable() for line in lines)
    assert not [line for line in lines if line.startswith(("  Action:   like", "Approved"))]
    assert r"Hi\x1b[2K\x1b[1A\x9b\x08\u202e\u2028\U000e0041" in "".join(lines)


async def test_text_cannot_forge_the_page(agent):
    asked = await agent.call("post_tweet", text=FORGERY)
    response = await agent.send("GET", urlsplit(asked["approval_url"]).path)
    page = LexborHTMLParser(response.body.decode())
    assert [line.text() for line in page.css("blockquote *")] == [
        r"Hi\x1b[2K\x1b[1A\x9b\x08\u202e\u2028\U000e0041",
        "  Action:   like",
        "Approved.",
        FORGERY.rpartition("\n")[2],
    ]
    assert (len(page.css("script")), len(page.css("button"))) == (0, 2)
    assert "frame-ancestors 'none'" in response.headers["Content-Security-Policy"]


async def test_a_person_approves_in_a_real_browser(agent, site, chrome, person_key):
    from playwright.async_api import async_playwright

    asked = await agent.call("post_tweet", text="From the page")
    async with async_playwright() as playwright:
        tab = await (await playwright.chromium.connect_over_cdp(chrome.url)).new_page()
        await tab.goto(asked["approval_url"])
        await tab.get_by_label("Your key").fill(f" {person_key} ")
        await tab.get_by_role("button", name="Approve").click()
        await tab.get_by_text("Approved").wait_for()
        await agent.call("post_tweet", text="From the page", confirm=asked["approval_id"])
        await tab.reload()
        assert "X confirmed it" in await tab.get_by_role("status").inner_text()
        await tab.close()
