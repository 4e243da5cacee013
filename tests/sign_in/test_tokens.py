"""Codes and tokens: what they open, on which replicas, and until when."""

import asyncio
import base64
import gc
import weakref

import pytest

from tests.sign_in.flow import (
    Browser,
    error_of,
    path_of,
    query_of,
    registered,
    status_with,
    text_of,
)
from tests.support.redis_server import free_port
from tests.support.replicas import eventually
from xgate.config.tenants import digest_of

DAY = 24 * 3600
INVALID_GRANT = (400, "invalid_grant")


async def test_a_flow_takes_each_step_on_another_replica(world, x, key, gateway, app):
    one, two = gateway, await world.start()
    app.replica = two
    browser = Browser(one)
    await browser.send("GET", path_of(await app.authorize()))
    browser.replica, app.replica = two, one
    tokens = (await app.redeem(query_of(await browser.submit(key=key))["code"])).json()
    post = await two.client(tokens["access_token"]).call("get_tweet", tweet=x.add("gm").id)
    assert post["text"] == "gm"
    [call] = await eventually(lambda: two.logs("call"))
    assert (call["tenant"], call["key"]) == ("acme", "alice")


async def test_a_restart_signs_nobody_out(world, x, key):
    first = await world.spawn(free_port())
    app = await registered(first)
    tokens, code = await app.sign_in(key), await app.code(key)
    await first.kill()
    app.replica = await world.start()
    assert await status_with(tokens, app.replica, x) == 200
    assert (await app.refresh(tokens)).status == 200
    assert (await app.redeem(code)).status == 200


async def test_a_grant_shares_its_keys_limit_and_follows_its_scopes(world, x, gateway, app):
    key = world.key(name="slow", rate="2/hour")
    await world.reload()
    tokens = await app.sign_in(key)
    assert await gateway.client(key).outcome("get_tweet", tweet=x.add().id) == "ok"
    assert [await status_with(tokens, gateway, x) for _ in range(2)] == [200, 429]
    world.tenants["acme"]["keys"]["slow"]["scopes"] = ["approve"]
    world.save()
    await world.reload()
    assert "get_tweet" not in await gateway.client(tokens["access_token"]).tools()


async def test_an_idle_token_keeps_no_old_tenants_file_in_memory(world, x, key, gateway, app):
    assert await status_with(await app.sign_in(key), gateway, x) == 200
    old = weakref.ref(gateway.gateway.core.directory.tenants)
    world.key(name="newcomer")
    await world.reload()
    gc.collect()
    assert old() is None


async def test_a_code_needs_its_own_client_verifier_redirect_and_resource(gateway, app, key):
    code, other = await app.code(key), await registered(gateway)
    for refused in (
        await app.redeem("wrong"),
        await app.redeem(code, code_verifier="w" * 43),
        await app.redeem(code, redirect_uri="https://app.example.org/other"),
        await app.redeem(code, redirect_uri=None),
        await app.redeem(code, **other.credentials),
    ):
        assert error_of(refused) == INVALID_GRANT
    assert error_of(await app.redeem(code, code_verifier=None)) == (400, "invalid_request")
    assert error_of(await app.redeem(code, client_id="unknown")) == (401, "invalid_client")
    elsewhere = "https://other.example.org/mcp"
    assert error_of(await app.redeem(code, resource=elsewhere)) == (400, "invalid_target")
    tokens = (await app.redeem(code)).json()
    assert error_of(await app.refresh(tokens, resource=elsewhere)) == (400, "invalid_target")
    assert error_of(await app.refresh(tokens, **other.credentials)) == INVALID_GRANT


async def test_a_malformed_token_request_gets_a_standard_error(gateway, app):
    send, unclosed = gateway.client().send, {"Content-Type": "multipart/form-data; boundary=b"}
    for refused in (
        await send("POST", "/token", json={"grant_type": "refresh_token"}),
        await send("POST", "/token", unclosed, data=b"nonsense"),
        await app.post("/token", {"Authorization": "Basic !"}),
        await app.post("/token"),
    ):
        assert error_of(refused) == (400, "invalid_request")
    refused = await app.post("/token", grant_type="client_credentials")
    assert error_of(refused) == (400, "unsupported_grant_type")


async def test_a_code_works_once_and_its_replay_ends_what_it_gave(x, gateway, app, key):
    code = await app.code(key)
    tokens = (await app.redeem(code)).json()
    await app.redeem(code, code_verifier="w" * 43)  # one who merely saw the code can end nothing
    assert await status_with(tokens, gateway, x) == 200
    assert error_of(await app.redeem(code)) == INVALID_GRANT
    assert await status_with(tokens, gateway, x) == 401
    assert error_of(await app.refresh(tokens)) == INVALID_GRANT


async def test_a_code_sent_many_times_at_once_works_once(app, key):
    code = await app.code(key)
    answers = await asyncio.gather(*(app.redeem(code) for _ in range(8)))
    assert sorted(answer.status for answer in answers) == [200] + [400] * 7


async def test_codes_and_tokens_expire(world, x, gateway, app, key):
    code, tokens = await app.code(key), await app.sign_in(key)
    world.advance(301)
    assert error_of(await app.redeem(code)) == INVALID_GRANT
    assert await status_with(tokens, gateway, x) == 200
    world.advance(tokens["expires_in"])
    assert await status_with(tokens, gateway, x) == 401
    for _ in range(3):  # a grant in use goes on
        world.advance(29 * DAY)
        tokens = (await app.refresh(tokens)).json()
        assert await status_with(tokens, gateway, x) == 200
    world.advance(31 * DAY)
    assert error_of(await app.refresh(tokens)) == INVALID_GRANT


async def test_each_secret_works_only_as_what_it_is(x, gateway, app, key):
    tokens, code = await app.sign_in(key), await app.code(key)
    for secret in (tokens["refresh_token"], code):
        assert await status_with({"access_token": secret}, gateway, x) == 401
    assert error_of(await app.refresh({"refresh_token": tokens["access_token"]})) == INVALID_GRANT
    in_query = f"/mcp?access_token={tokens['access_token']}"
    assert (await gateway.client().send("POST", in_query, json={})).status == 401


async def test_a_key_that_looks_like_a_token_is_still_a_key(world, x, key):
    world.key(name="odd", sha256=digest_of(b"xgat_odd"))
    assert await status_with({"access_token": "xgat_odd"}, await world.start(), x) == 200


async def test_another_gateway_on_the_same_redis_honours_nothing(world, x, app, key):
    tokens, code = await app.sign_in(key), await app.code(key)
    app.replica = await world.start(public_url="https://other.example.org")
    assert await status_with(tokens, app.replica, x) == 401
    assert error_of(await app.refresh(tokens)) == INVALID_GRANT
    assert error_of(await app.redeem(code)) == INVALID_GRANT


async def test_two_refreshes_at_once_on_two_replicas_both_stay_signed_in(world, x, app, key):
    twin = await registered(await world.start())
    twin.credentials = app.credentials
    first = await app.sign_in(key)
    both = [r.json() for r in await asyncio.gather(app.refresh(first), twin.refresh(first))]
    world.advance(100)
    late = (await app.refresh(first)).json()
    world.advance(600)
    for tokens in (*both, late):
        assert tokens["refresh_token"] != first["refresh_token"]
        assert await status_with(tokens, twin.replica, x) == 200
        assert await status_with((await app.refresh(tokens)).json(), app.replica, x) == 200


async def test_a_refresh_token_used_after_its_grace_ends_the_grant(world, x, gateway, app, key):
    first, unrelated = await app.sign_in(key), await app.sign_in(key)
    second = (await app.refresh(first)).json()
    world.advance(70)
    assert (await app.refresh(first)).status == 200  # which does not lengthen the grace
    world.advance(70)
    assert error_of(await app.refresh(first)) == INVALID_GRANT
    assert await status_with(second, gateway, x) == 401
    assert error_of(await app.refresh(second)) == INVALID_GRANT
    assert await status_with(unrelated, gateway, x) == 200


async def test_a_client_that_refreshes_in_a_loop_is_slowed_and_stays_signed_in(world, app, key):
    tokens = await app.sign_in(key)
    while (answer := await app.refresh(tokens)).status == 200:
        tokens = answer.json()
    assert error_of(answer) == (429, "temporarily_unavailable")
    world.advance(600)
    assert (await app.refresh(tokens)).status == 200


@pytest.mark.parametrize("kind", ["access_token", "refresh_token"])
async def test_revoking_either_token_ends_the_grant_everywhere(world, x, gateway, app, key, kind):
    other, tokens = await world.start(), await app.sign_in(key)
    stranger = await registered(gateway)
    await stranger.post("/revoke", token=tokens[kind])
    assert await status_with(tokens, other, x) == 200
    assert (await app.post("/revoke", token=tokens[kind])).status == 200
    assert await status_with(tokens, other, x) == 401
    assert (await other.client(tokens["access_token"]).rpc("tools/list")).status == 401
    assert error_of(await app.refresh(tokens)) == INVALID_GRANT
    assert await other.client(key).outcome("get_tweet", tweet=x.add().id) == "ok"


async def test_revoking_a_key_ends_its_grants_at_once_though_the_file_lags(world, x, key):
    lagging = world.folder / "lagging.toml"
    lagging.write_text(world.tenants_file.read_text())
    replicas = [await world.start(tenants_file=lagging) for _ in range(2)]
    app = await registered(replicas[0])
    tokens, code, browser = await app.sign_in(key), await app.code(key), await app.consent_page()
    assert [await status_with(tokens, replica, x) for replica in replicas] == [200, 200]

    assert (await world.run("key", "revoke", "acme", "alice")).code == 0
    assert [await status_with(tokens, replica, x) for replica in replicas] == [401, 401]
    assert error_of(await app.refresh(tokens)) == INVALID_GRANT
    assert error_of(await app.redeem(code)) == INVALID_GRANT
    assert "revoked" in text_of(await browser.submit(key=key))


async def test_a_new_key_of_the_same_name_inherits_no_grant(world, x, gateway, app, key):
    tokens = await app.sign_in(key)
    assert await status_with(tokens, gateway, x) == 200
    world.key()
    await world.reload()
    assert await status_with(tokens, gateway, x) == 401
    assert error_of(await app.refresh(tokens)) == INVALID_GRANT


@pytest.mark.parametrize("method", [None, "client_secret_post", "client_secret_basic"])
async def test_a_client_with_a_secret_must_send_it_in_either_way(gateway, key, method):
    app = await registered(gateway, token_endpoint_auth_method=method)
    client_id, secret = app.credentials.values()
    tokens = await app.sign_in(key)
    for wrong in (None, "wrong", digest_of(secret.encode())):
        assert error_of(await app.refresh(tokens, client_secret=wrong)) == (401, "invalid_client")
    app.credentials = {}
    basic = base64.b64encode(f"{client_id}:{secret}".encode()).decode()
    assert (await app.refresh(tokens, headers={"Authorization": f"Basic {basic}"})).status == 200


async def test_redis_and_the_logs_hold_no_secret_and_everything_expires(world, gateway, key):
    app = await registered(gateway, token_endpoint_auth_method="client_secret_post")
    code = await app.code(key)
    first = (await app.redeem(code)).json()
    second = (await app.refresh(first)).json()
    await eventually(lambda: gateway.logs("signed_in"))
    names = world.redis.keys("xgate:sign-in:*")
    values = world.redis.mget(names)
    kept = b" ".join([*names, *filter(None, values), gateway.log_path.read_bytes()]).decode()
    tokens = [pair[kind] for pair in (first, second) for kind in ("access_token", "refresh_token")]
    assert [s for s in (key, code, app.credentials["client_secret"], *tokens) if s in kept] == []
    assert names and -1 not in map(world.redis.ttl, names)


async def test_a_token_costs_no_more_trips_to_redis_than_a_key(world, x, gateway, app, key):
    token, post = (await app.sign_in(key))["access_token"], x.add()
    await gateway.client(token).call("get_tweet", tweet=post.id)
    with world.redis.monitor() as monitor:
        for _ in range(10):
            await gateway.client(token).call("get_tweet", tweet=post.id)
        world.redis.echo("done")
        commands = list(iter(lambda: monitor.next_command()["command"], "ECHO done"))
    assert [command for command in commands if "sign-in" in command] == []
    assert sum(c.startswith("EVALSHA") and ":revoked:" in c for c in commands) == 10


async def test_while_redis_is_away_reads_go_on_and_nobody_is_signed_out(world, x, key, own_redis):
    gateway, unaware = await world.start(), await world.start()
    app = await registered(gateway)
    tokens, browser = await app.sign_in(key), await app.consent_page()
    assert await status_with(tokens, gateway, x) == 200

    own_redis.freeze()
    assert await status_with(tokens, gateway, x) == 200
    assert await status_with(tokens, unaware, x) == 503
    described = await unaware.client(tokens["access_token"]).send("GET", "/openapi.json")
    assert (described.status, described.json()["error"]["code"]) == (503, "unavailable")
    assert error_of(await app.refresh(tokens)) == (503, "temporarily_unavailable")
    for page in (await app.authorize(), await browser.submit(key=key)):
        assert page.status == 503 and "Try again" in text_of(page)

    own_redis.thaw()
    await eventually(lambda: gateway.logs("store_back"))
    assert (await app.refresh(tokens)).status == 200


async def test_revocation_ignores_a_hint_that_it_does_not_know(x, gateway, app, key):
    tokens = await app.sign_in(key)
    answer = await app.post("/revoke", token=tokens["refresh_token"], token_type_hint="other")
    assert (answer.status, await status_with(tokens, gateway, x)) == (200, 401)
