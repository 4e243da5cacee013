"""Sign-in from the operator's commands."""

from tests.sign_in.flow import PUBLIC, error_of, query_of, registered, status_with
from tests.sign_in.test_company import come_back, tokens_for
from tests.support.redis_server import free_port


async def test_the_doctor_tries_company_sign_in_and_says_what_to_fix(world, start_provider):
    async def report(**settings):
        lines = (await world.run("doctor", **settings)).stdout.splitlines()
        return " ".join(" ".join(line for line in lines if "company_sign_in" in line).split())

    assert await report() == ""
    await start_provider()
    assert "ok the provider answers; people may enter everyone, lab" in await report()
    wrong = await report(oidc_issuer=world.settings["oidc_issuer"] + "/typo")
    assert "HTTP 404" in wrong and "Check XGATE_OIDC_ISSUER" in wrong
    assert "and XGATE_OIDC_CLIENT_SECRET" in await report(oidc_client_secret="wrong")
    unset = await report(oidc_issuer=None, oidc_client_id=None, oidc_client_secret=None)
    assert "Set XGATE_OIDC_ISSUER, XGATE_OIDC_CLIENT_ID." in unset
    del world.tenants["everyone"], world.tenants["lab"]
    world.save()
    assert "Give a tenant an sso table" in await report()


async def test_the_list_of_tenants_shows_who_may_enter(world, key):
    world.tenant("lab", sso={"groups": ["research", "ops"], "domains": ["example.org"]})
    _, acme, lab = (await world.run("tenant", "list")).stdout.splitlines()
    assert acme.endswith(" -")
    assert lab.endswith(" groups=research,ops domains=example.org scopes=read")


async def test_the_welcome_says_how_people_sign_in(world, key):
    await world.environment()
    company = {"oidc_issuer": f"{world.x.url}/issuer", "oidc_client_id": "xgate"}
    for settings, said in [
        ({"public_url": None}, "off"),
        ({}, "with a key\n"),
        (company, f"with a key or a work account; the redirect URI is {PUBLIC}/sso/callback\n"),
    ]:
        assert f"Sign-in: {said}" in (await world.spawn(free_port(), **settings)).welcome


async def test_one_person_is_signed_out_of_every_client_and_replica(world, x, start_provider):
    await start_provider()
    gateway, other = await world.start(), await world.start()
    app = await registered(gateway)
    everyone = [await tokens_for(app, login) for login in ("both", "both", "no-word", "researcher")]
    unredeemed = query_of(await come_back(app, "both"))["code"]

    async def statuses():
        return [await status_with(tokens, other, x) for tokens in everyone]

    for tenant, name in (
        ("everyone", "sso/both@example.org"),
        ("lab", "sso/both"),
        ("lab", "sso/"),
    ):
        missed = await world.run("key", "revoke", tenant, name)
        assert missed.code == 1 and "Nobody is signed in" in missed.stderr
    unmarked = await world.run("key", "revoke", "lab", "sso/both@example.org", redis_url=None)
    assert unmarked.code == 1 and "XGATE_REDIS_URL" in unmarked.stderr
    assert await statuses() == [200] * 4
    assert (await world.run("key", "revoke", "lab", "sso/both@example.org")).code == 0
    assert await statuses() == [401, 401, 200, 200]
    assert error_of(await app.refresh(everyone[0])) == (400, "invalid_grant")
    assert error_of(await app.redeem(unredeemed)) == (400, "invalid_grant")
    assert (await world.run("key", "revoke", "lab", " SSO/No-Word@example.org")).code == 0
    assert await statuses() == [401, 401, 401, 200]
    assert await status_with(await tokens_for(app, "both"), gateway, x) == 200
