"""How a client finds the authorization server, and what it may register."""

import pytest

from tests.sign_in.flow import CALLBACK, PUBLIC, App, error_of, query_of, registered, text_of

DAY = 24 * 3600
CHALLENGE = (
    f'Bearer resource_metadata="{PUBLIC}/.well-known/oauth-protected-resource/mcp", scope="mcp"'
)


@pytest.mark.parametrize("path", ["/mcp", "/api/v1/get_tweet"])
async def test_a_401_says_where_to_sign_in(gateway, path):
    without = await gateway.client().send("POST", path, json={})
    assert (without.status, without.headers["WWW-Authenticate"]) == (401, CHALLENGE)
    for bearer in ("wrong", "xgat_wrong", "xgat_é"):
        wrong = await gateway.client(bearer).send("POST", path, json={})
        assert wrong.status == 401
        assert wrong.headers["WWW-Authenticate"] == f'{CHALLENGE}, error="invalid_token"'


async def test_the_metadata_comes_from_the_settings_and_never_from_the_host(gateway):
    async def get(path):
        return (await gateway.client().send("GET", f"/.well-known/{path}")).json()

    for tail in ("", "/mcp", "/mcp/"):
        resource = await get(f"oauth-protected-resource{tail}")
        assert resource["resource"] == f"{PUBLIC}/mcp"
        assert resource["authorization_servers"] == [PUBLIC]
        assert resource["scopes_supported"] == ["mcp"]
    server = await get("oauth-authorization-server")
    assert server["issuer"] == PUBLIC
    assert server["registration_endpoint"] == f"{PUBLIC}/register"
    assert server["revocation_endpoint"] == f"{PUBLIC}/revoke"
    assert server["code_challenge_methods_supported"] == ["S256"]
    assert server["authorization_response_iss_parameter_supported"] is True
    assert "none" in server["token_endpoint_auth_methods_supported"]
    assert "client_id_metadata_document_supported" not in server


async def test_without_a_public_url_there_is_no_sign_in(client):
    assert (await client.send("GET", "/.well-known/oauth-authorization-server")).status == 404
    assert (await client.send("POST", "/register", json={})).status == 404


async def test_a_client_on_another_origin_may_register_but_that_opens_nothing_else(gateway, key):
    origin = {"Origin": "https://app.example.org"}
    asking = origin | {"Access-Control-Request-Method": "POST"}
    assert (await gateway.client().send("OPTIONS", "/token", asking)).status == 200
    response = await App(gateway).register(origin)
    assert (response.status, response.headers["Access-Control-Allow-Origin"]) == (201, "*")
    assert (await gateway.client(key).send("POST", "/mcp", origin, json={})).status == 403


async def test_the_redirect_uris_of_real_clients_are_accepted(gateway, key):
    uris = [
        "https://claude.ai/api/mcp/auth_callback",
        "https://chatgpt.com/connector_platform_oauth_redirect",
        "cursor://anysphere.cursor-mcp/oauth/callback",
        "http://localhost:8787/callback",
        "http://127.0.0.1:33418",
        "http://[::1]/callback",
        "com.example.app:/callback",
        "https://app.example.org/callback?team=a%20b&blank=",
    ]
    app = await registered(gateway, redirect_uris=uris)
    for uri in uris:
        answer = await (await app.consent_page(redirect_uri=uri)).submit(key=key)
        assert answer.headers["Location"].startswith(uri)
        assert (await app.redeem(query_of(answer)["code"], redirect_uri=uri)).status == 200


async def test_an_unsafe_redirect_uri_cannot_be_registered(gateway):
    for uri in (
        "http://app.example.org/callback",
        "http://localhost.example.org/callback",
        "http://127.0.0.1@example.org/",
        "https://app.example.org@example.net/",
        "https://app.example.org/#fragment",
        " JavaScript:alert(1)",
        "data:text/html,hello",
        "file:///etc/hostname",
        "https://app.example.org/" + "a" * 2000,
    ):
        refused = await App(gateway).register(redirect_uris=[CALLBACK, uri])
        assert error_of(refused) == (400, "invalid_redirect_uri"), uri


@pytest.mark.parametrize("body", [b"", b"[]", b"\xff", b"{}", b'{"redirect_uris": null}'])
async def test_a_registration_with_nowhere_to_redirect_to_is_refused(gateway, body):
    status, error = error_of(await gateway.client().send("POST", "/register", data=body))
    assert status == 400 and error in ("invalid_client_metadata", "invalid_redirect_uri")


async def test_a_loopback_redirect_may_change_its_port_and_nothing_else(gateway):
    app = await registered(gateway, redirect_uris=["http://localhost/callback", CALLBACK])
    assert (await app.authorize(redirect_uri="http://localhost:53211/callback")).status == 302
    for changed in (
        "http://127.0.0.1:53211/callback",
        "http://localhost:53211/other",
        "http://localhost:53211/callback?next=1",
        "http://user@localhost:53211/callback",
        "https://app.example.org:8443/callback",
        "https://example.net/callback",
        "not a URI",
        None,
    ):
        page = await app.authorize(redirect_uri=changed)
        assert page.status == 400 and "did not register" in text_of(page), changed


async def test_whatever_scope_a_client_asks_for_it_gets_the_one_there_is(gateway, key):
    app = await registered(gateway, scope="claudeai", grant_types=["authorization_code"])
    tokens = (await app.redeem(await app.code(key, scope="mcp offline_access"))).json()
    assert tokens["scope"] == "mcp"
    assert (await app.refresh(tokens, scope="mcp offline_access")).json()["scope"] == "mcp"


@pytest.mark.parametrize(
    ("changes", "error"),
    [
        ({"resource": "https://other.example.org/mcp"}, "invalid_target"),
        ({"resource": f"{PUBLIC}/other"}, "invalid_target"),
        ({"resource": "http://["}, "invalid_target"),
        ({"code_challenge": None}, "invalid_request"),
        ({"code_challenge": ""}, "invalid_request"),
        ({"code_challenge_method": "plain"}, "invalid_request"),
        ({"code_challenge_method": None}, "invalid_request"),
        ({"response_type": "token"}, "unsupported_response_type"),
        ({"state": "s" * 4097}, "invalid_request"),
    ],
)
async def test_a_bad_request_goes_back_to_the_client_with_the_issuer(app, changes, error):
    response = await app.authorize(**{"state": "s"} | changes)
    assert response.headers["Location"].startswith(f"{CALLBACK}?")
    answer = query_of(response)
    assert (answer["error"], answer["iss"]) == (error, PUBLIC)
    assert answer["state"] == changes.get("state", "s")


async def test_the_resource_may_be_spelt_as_its_user_typed_it(app, key):
    for resource in (None, PUBLIC, f"{PUBLIC}/mcp/", "HTTPS://XGate.Example.org:443/mcp"):
        code = await app.code(key, resource=resource)
        assert (await app.redeem(code, resource=resource)).status == 200


async def test_an_unused_registration_expires_and_a_used_one_stays(world, gateway, app, key):
    unused = await registered(gateway)
    await app.sign_in(key)
    world.advance(DAY + 1)
    assert "registration has expired" in text_of(await unused.authorize())
    world.advance(200 * DAY)
    assert (await app.authorize()).status == 302


async def test_registration_is_limited_for_each_address_over_all_replicas(world, gateway):
    apps = [App(gateway), App(await world.start())]
    statuses = [(await apps[n % 2].register()).status for n in range(70)]
    assert statuses[:60] == [201] * 60 and 429 in statuses
    refused = await apps[0].register()
    assert error_of(refused) == (429, "temporarily_unavailable")
    assert int(refused.headers["Retry-After"]) >= 1
    # The proxy's own entry is the last; what comes before it is the client's to make up.
    assert (await apps[0].register({"X-Forwarded-For": "192.0.2.1, 127.0.0.1"})).status == 429
    assert (await apps[0].register({"X-Forwarded-For": "192.0.2.1"})).status == 201
    world.advance(60)
    assert (await apps[0].register()).status == 201


@pytest.mark.parametrize(
    ("first", "same", "other"),
    [
        ("198.51.100.2:5000", "198.51.100.2", "198.51.100.3:5000"),
        ("[2001:db8:1::1]:5000", "2001:db8:1::2", "[2001:db8:2::1]:5000"),
        ("[2001:db8:1::1]", "[2001:db8:1::1]:6000", "[2001:db8:2::1]"),
    ],
)
async def test_a_forwarded_address_may_come_with_a_port(gateway, first, same, other):
    async def status(address):
        return (await App(gateway).register({"X-Forwarded-For": address})).status

    assert 429 in [await status(first) for _ in range(70)]
    assert 429 in [await status(same) for _ in range(3)]
    assert await status(other) == 201


async def test_someone_who_opens_the_mcp_url_is_told_how_to_get_in(gateway):
    response = await gateway.client().send("GET", "/mcp")
    assert (response.status, response.headers["WWW-Authenticate"]) == (401, CHALLENGE)
    message = response.json()["error"]["message"]
    assert "Sign in" in message and f"{PUBLIC}/ " in message


async def test_errors_name_the_field_in_plain_words(gateway, app):
    async def register(body):
        return await gateway.client().send("POST", "/register", data=body)

    for response, description in [
        (await app.post("/token"), "grant_type is missing."),
        (await app.post("/token", grant_type=""), "grant_type is missing."),
        (await app.post("/token", grant_type="refresh_token"), "refresh_token is missing."),
        (await app.redeem(None, redirect_uri="?"), "code is missing. redirect_uri is not valid."),
        (await app.post("/revoke"), "token is missing."),
        (await register(b"{"), "Send a JSON object."),
        (await register(b"[]"), "Send a JSON object."),
        (await register(b'{"redirect_uris": ["a", "b"]}'), "redirect_uris is not valid."),
    ]:
        assert (response.status, response.json()["error_description"]) == (400, description)
    answer = query_of(await app.authorize(code_challenge_method=None))
    assert answer["error_description"] == "code_challenge_method must be 'S256'."


async def test_many_addresses_together_cannot_fill_the_store(gateway):
    app = App(gateway)
    answers = [await app.register({"X-Forwarded-For": f"192.0.2.{n}"}) for n in range(250)]
    assert 429 in [answer.status for answer in answers]


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"oidc_client_id": None}, "XGATE_OIDC_CLIENT_ID"),
        ({"oidc_issuer": None}, "XGATE_OIDC_ISSUER"),
        ({"public_url": None}, "XGATE_PUBLIC_URL"),
    ],
)
async def test_half_a_company_set_up_stops_start_up(world, key, settings, named):
    await world.environment()
    world.settings |= {"oidc_issuer": f"{world.x.url}/issuer", "oidc_client_id": "xgate"}
    finished = await world.run("serve", "--port", "0", metrics_port=0, **settings)
    assert finished.code == 1 and f"needs {named}" in finished.stderr
