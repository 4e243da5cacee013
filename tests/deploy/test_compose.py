"""compose.yaml as Compose itself reads it. Starting it would need a Docker engine."""

import json
import os
import shutil
from pathlib import Path

import pytest

from tests.deploy.programs import DEPLOY, ROOT, need, run
from xgate.config.settings import Settings


@pytest.fixture
def clone(tmp_path):
    shutil.copy(ROOT / "compose.yaml", tmp_path)
    shutil.copytree(DEPLOY, tmp_path / "deploy")
    return tmp_path


def services(clone, dotenv=None):
    need("docker-compose")
    if dotenv is not None:
        (clone / ".env").write_text(dotenv)
    bare = {"PATH": os.environ["PATH"]}
    text = run("docker-compose", "config", "--format", "json", cwd=clone, env=bare)
    return json.loads(text)["services"]


def open_to_the_world(found):
    return {
        (name, port["published"])
        for name, service in found.items()
        for port in service.get("ports", [])
        if port.get("host_ip") != "127.0.0.1"
    }


def settings_of(service, monkeypatch):
    for name, value in service["environment"].items():
        monkeypatch.setenv(name, value)
    return Settings()


def test_a_fresh_clone_needs_no_file_written_first(clone, monkeypatch):
    found = services(clone)
    mounts = [mount for service in found.values() for mount in service["volumes"]]
    assert all(Path(mount["source"]).is_dir() for mount in mounts if mount["type"] == "bind")
    assert found["xgate"]["deploy"]["replicas"] == 2
    settings = settings_of(found["xgate"], monkeypatch)
    assert settings.public_url is None
    assert settings.redis_url != settings.cache_redis_url
    assert str(settings.tenants_file.parent) in {m["target"] for m in found["xgate"]["volumes"]}
    assert found["xgate"]["stop_grace_period"] == "4m0s"
    assert settings.grok_timeout + settings.call_deadline <= 240


def test_only_the_proxy_is_reachable_and_nothing_has_a_password(clone):
    found = services(clone)
    assert open_to_the_world(found) == {("proxy", "8080")}
    assert found["redis"]["network_mode"] == found["redis-cache"]["network_mode"] == "none"
    assert "password" not in json.dumps([s.get("environment") for s in found.values()]).lower()
    assert found["grafana"]["environment"]["GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION"] == "true"
    assert all(service["read_only"] for service in found.values())


def test_a_public_name_turns_on_tls_and_sign_in_and_closes_the_plain_port(clone, monkeypatch):
    found = services(clone, "COMPOSE_PROFILES=tls\nXGATE_DOMAIN=x.example.org\n")
    assert open_to_the_world(found) == {("proxy-tls", "80"), ("proxy-tls", "443")}
    assert found["proxy-tls"]["environment"]["SITE"] == "x.example.org"
    assert settings_of(found["xgate"], monkeypatch).public_url == "https://x.example.org"


@pytest.mark.parametrize("name", ["XGATE_PUBLIC_URL=https://x.test", "XGATE_DOMAIN=x.test"])
def test_behind_the_operators_proxy_the_plain_port_is_closed_and_that_proxy_believed(clone, name):
    assert not services(clone)["proxy"]["environment"]["BEHIND_A_PROXY"]
    found = services(clone, name)
    assert open_to_the_world(found) == set()
    assert found["proxy"]["environment"]["BEHIND_A_PROXY"]
    (port,) = services(clone, f"{name}\nXGATE_BIND=10.0.0.5")["proxy"]["ports"]
    assert port["host_ip"] == "10.0.0.5"


def test_two_public_names_are_refused(clone):
    with pytest.raises(AssertionError, match="set only one of XGATE_DOMAIN and XGATE_PUBLIC_URL"):
        services(clone, "XGATE_PUBLIC_URL=https://x.test\nXGATE_DOMAIN=y.test")


@pytest.mark.parametrize("variable", ["ACME_XAI_KEY", "XGATE_OIDC_CLIENT_SECRET"])
def test_secrets_in_the_env_file_reach_the_replicas_alone(clone, variable):
    found = services(clone, f"{variable}=CANARY-123\n")
    assert [name for name in found if "CANARY-123" in json.dumps(found[name])] == ["xgate"]
