"""Company sign-in, against a real OpenID provider."""

import json

import aiohttp
import pytest
from yarl import URL

from tests.sign_in.flow import PUBLIC, error_of, query_of, registered, status_with, text_of
from tests.support.replicas import eventually


async def visit_provider(browser, login):
    """Signs in at the provider. Gives the path to which it sends the browser back."""
    url = URL((await browser.submit(action="company")).headers["Location"], encoded=True)
    async with aiohttp.ClientSession(cookie_jar=aiohttp.CookieJar(unsafe=True)) as session:
        while url.host == "127.0.0.1":
            form = {"login": login} if url.path.startswith("/interaction/") else None
            method = "POST" if form else "GET"
            async with session.request(method, url, data=form, allow_redirects=False) as response:
                assert response.status == 303, await response.text()
                url = url.join(URL(response.headers["Location"], encoded=True))
    return str(url).removeprefix(PUBLIC)


async def come_back(app, login):
    browser = await app.consent_page()
    return await browser.send("GET", await visit_provider(browser, login))


async def tokens_for(app, login):
    return (await app.redeem(query_of(await come_back(app, login))["code"])).json()


@pytest.fixture
async def gateway(world, start_provider):
    await start_provider()
    return await world.start()


async def test_people_enter_their_tenant_and_logs_and_usage_name_them(world, x, gateway, app):
    expected = {
        "researcher": ("lab", "sso/researcher@example.net"),
        "colleague": ("everyone", "sso/colleague@example.org"),
        "both": ("lab", "sso/both@example.org"),  # a group says more than a domain
        "no-word": ("lab", "sso/no-word@example.org#no-word"),
    }
    for login in expected:
        assert await status_with(await tokens_for(app, login), gateway, x) == 200
    await eventually(lambda: len(gateway.logs("call")) == len(expected))
    assert [(c["tenant"], c["key"]) for c in gateway.logs("call")] == list(expected.values())
    await gateway.stop()
    usage = json.loads((await world.run("usage", "--format", "json")).stdout)
    assert {(row["tenant"], row["key"]) for row in usage} == set(expected.values())


async def test_others_are_told_why_they_cannot_enter(app):
    for login, why in {
        "unverified": "new@example.org is not verified",
        "unproven": "your email is not verified",
        "outsider": "neither your groups nor your email's domain",
        "nobody": "did not let you in (access_denied)",
    }.items():
        page = await come_back(app, login)
        assert page.status == 403 and why in text_of(page)


async def test_the_way_back_works_once_on_any_replica_but_only_in_that_browser(world, app):
    browser, other = await app.consent_page(), await app.consent_page()
    path = await visit_provider(browser, "colleague")
    assert "nothing was allowed" in text_of(await other.send("GET", path))
    assert "nothing was allowed" in text_of(await app.replica.client().send("GET", path))
    mixed_up = str(URL(path).update_query(iss="https://other.example.org"))
    assert "did not come from your company" in text_of(await browser.send("GET", mixed_up))
    browser.replica = await world.start()
    assert query_of(await browser.send("GET", path))["iss"] == PUBLIC
    assert "already answered" in text_of(await browser.send("GET", path))


async def test_one_persons_code_is_no_use_in_anothers_sign_in(app):
    victim, thief = await app.consent_page(), await app.consent_page()
    stolen = URL(await visit_provider(victim, "researcher")).query["code"]
    path = URL(await visit_provider(thief, "outsider")).update_query(code=stolen)
    page = await thief.send("GET", str(path))
    assert page.status == 403 and "expired or was used" in text_of(page)


async def test_a_company_grant_lasts_a_day_however_often_it_is_refreshed(world, x, gateway, app):
    tokens = await tokens_for(app, "colleague")
    world.advance(23.5 * 3600)
    tokens = (await app.refresh(tokens)).json()
    assert tokens["expires_in"] <= 1800 and await status_with(tokens, gateway, x) == 200
    world.advance(1801)
    assert await status_with(tokens, gateway, x) == 401
    assert error_of(await app.refresh(tokens)) == (400, "invalid_grant")


async def test_a_grant_follows_its_table_and_ends_with_it(world, x, gateway, app):
    tokens = await tokens_for(app, "both")
    world.tenant("lab", rate="1/hour", sso={"domains": [" @Example.org"]})
    await world.reload()
    assert [await status_with(tokens, gateway, x) for _ in range(2)] == [200, 429]
    world.tenant("lab", sso={"groups": ["research"], "scopes": []})
    await world.reload()
    assert "get_tweet" not in await gateway.client(tokens["access_token"]).tools()
    world.tenant("lab", sso={"groups": ["sales"]})
    await world.reload()
    assert await status_with(tokens, gateway, x) == 401
    assert error_of(await app.refresh(tokens)) == (400, "invalid_grant")


async def test_removing_a_tenant_ends_its_peoples_grants_though_the_file_lags(world, x, app):
    copy = world.folder / "lagging.toml"
    copy.write_text(world.tenants_file.read_text())
    lagging = await world.start(tenants_file=copy)
    everyone = [await tokens_for(app, login) for login in ("researcher", "colleague")]
    assert (await world.run("tenant", "remove", "lab")).code == 0
    assert [await status_with(tokens, lagging, x) for tokens in everyone] == [401, 200]


async def test_a_company_grant_is_good_only_under_the_issuer_that_made_it(world, x, app, key):
    tokens, by_key = await tokens_for(app, "colleague"), await app.sign_in(key)
    issuer = world.settings["oidc_issuer"]
    assert await status_with(tokens, await world.start(oidc_issuer=f"{issuer}/"), x) == 200
    for change in ({"oidc_issuer": None, "oidc_client_id": None}, {"oidc_issuer": f"{issuer}/b"}):
        app.replica = await world.start(**change)
        assert [await status_with(t, app.replica, x) for t in (tokens, by_key)] == [401, 200]
        assert error_of(await app.refresh(tokens)) == (400, "invalid_grant")


@pytest.mark.parametrize(
    "setup",
    [
        {"method": "client_secret_post", "clientAuthMethods": ["client_secret_post"]},
        {"method": "none", "secret": None},
        {"features": {"userinfo": {"enabled": False}, "devInteractions": {"enabled": False}}},
    ],
    ids=["secret in the form", "no secret", "claims in the ID token"],
)
async def test_providers_that_are_set_up_otherwise_work_too(world, x, start_provider, setup):
    await start_provider(**setup)
    gateway = await world.start(oidc_issuer=world.settings["oidc_issuer"] + "/")
    tokens = await tokens_for(await registered(gateway), "researcher")
    assert await status_with(tokens, gateway, x) == 200


async def test_a_provider_that_fails_is_named_and_keys_still_work(world, start_provider, key):
    provider = await start_provider()
    app = await registered(await world.start(oidc_client_secret="wrong"))
    page = await come_back(app, "colleague")
    assert page.status == 503 and "XGATE_OIDC_CLIENT_SECRET" in text_of(page)

    provider.kill()
    await provider.wait()
    app.replica = await world.start()
    browser = await app.consent_page()
    page = await browser.submit(action="company")
    assert page.status == 503 and "could not connect" in text_of(page)
    [failure] = await eventually(lambda: app.replica.logs("identity_provider_failed"))
    assert "discovery at XGATE_OIDC_ISSUER" in failure["reason"]
    assert "code" in query_of(await browser.submit(key=key))
