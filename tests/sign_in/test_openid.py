"""What an honest provider never sends: ID tokens, claims and addresses that must be refused."""

import contextlib
import json
import re
import time

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import ec
from hypothesis import given
from hypothesis import strategies as st

from xgate.model.faults import SourceChanged
from xgate.model.grant import SignInRefused
from xgate.sources import openid
from xgate.upstream.exchange import Reply

ISSUER = "https://id.example.org"
CONFIGURATION = {
    "issuer": ISSUER,
    **{
        name: f"{ISSUER}/{name}"
        for name in ("authorization_endpoint", "token_endpoint", "jwks_uri")
    },
}
KEY, OTHER_KEY = (ec.generate_private_key(ec.SECP256R1()) for _ in range(2))


def published(key, kid):
    return jwt.algorithms.ECAlgorithm.to_jwk(key.public_key(), as_dict=True) | {"kid": kid}


def verify(key=KEY, algorithm="ES256", kid="new", **changes):
    now = int(time.time())
    claims = {"iss": ISSUER, "aud": "xgate", "sub": "1", "nonce": "n", "iat": now, "exp": now + 60}
    claims = {name: value for name, value in (claims | changes).items() if value is not None}
    return openid.verified_claims(
        jwt.encode(claims, key, algorithm, {"kid": kid}),
        {"keys": [published(OTHER_KEY, "old"), published(KEY, "new")]},
        openid.Provider(**CONFIGURATION),
        openid.Credentials("xgate", None, "https://xgate.example.org/sso/callback"),
        openid.Visit("s", "n", "v"),
    )


def test_a_good_id_token_is_accepted():
    assert verify()["sub"] == "1"


@pytest.mark.parametrize(
    "changes",
    [
        {"key": OTHER_KEY},
        {"kid": "unknown"},
        {"key": None, "algorithm": "none"},
        {"key": "s" * 32, "algorithm": "HS256"},
        {"iss": "https://other.example.org"},
        {"aud": "another-app"},
        {"aud": ["xgate", "another-app"], "azp": "another-app"},
        {"nonce": "another"},
        {"nonce": None},
        {"exp": 1_700_000_000},
        {"exp": None},
        {"sub": None},
    ],
)
def test_any_other_is_refused(changes):
    with pytest.raises(SourceChanged):
        verify(**changes)


@pytest.mark.parametrize(
    "changes",
    [
        {"issuer": "https://other.example.org"},
        {"token_endpoint": "http://id.example.org/token"},
        {"authorization_endpoint": "javascript://localhost/"},
    ],
)
def test_a_configuration_for_another_issuer_or_without_https_is_refused(changes):
    with pytest.raises(SourceChanged):
        openid.parse_provider(Reply(200, json.dumps(CONFIGURATION | changes).encode()), ISSUER)


def test_userinfo_about_someone_else_is_refused():
    with pytest.raises(SourceChanged):
        openid.parse_person({"sub": "1"}, {"sub": "2", "groups": ["research"]})


@pytest.mark.parametrize(
    ("claims", "userinfo", "domain"),
    [
        ({"email": "a@Example.org", "email_verified": "true"}, {}, "example.org"),
        ({"email": "a@example.org"}, {"email": "a@b.example", "email_verified": True}, "b.example"),
        ({"email": "a@example.org"}, {"email_verified": True}, None),
        ({"email": "example.org", "email_verified": True}, {}, None),
        ({"email": "a@example.org@b.example", "email_verified": True}, {}, "b.example"),
        ({"email": "a@\u212a.example", "email_verified": True}, {}, "%e2%84%aa.example"),
    ],
)
def test_a_domain_counts_only_when_that_very_email_is_verified(claims, userinfo, domain):
    assert openid.parse_person({"sub": "1"} | claims, {"sub": "1"} | userinfo).domain == domain


@pytest.mark.parametrize("word", [False, "false", 0, None])
def test_anything_but_true_is_not_verified(word):
    with pytest.raises(SignInRefused):
        openid.parse_person({"sub": "1", "email": "a@example.org", "email_verified": word}, {})


VALUES = st.recursive(st.none() | st.booleans() | st.integers() | st.text(), st.lists, max_leaves=4)
CLAIMS = st.sampled_from(["email", "email_verified", "groups", "preferred_username"])


@given(st.text(min_size=1), st.dictionaries(CLAIMS, VALUES))
def test_whatever_the_claims_a_persons_name_is_plain(subject, claims):
    with contextlib.suppress(SignInRefused):
        person = openid.parse_person({"sub": subject} | claims, {})
        assert re.fullmatch(r"[A-Za-z0-9_.~%@+#'|-]+", person.name)
        assert all(isinstance(group, str) for group in person.groups)
