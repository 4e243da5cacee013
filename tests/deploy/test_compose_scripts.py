"""The operator's scripts. A stand-in for `docker` runs on this machine what a container would."""

# ruff: noqa: F811 - `clone` is an imported fixture

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.deploy.programs import ROOT, need, run
from tests.deploy.stack import shipped_redis
from tests.deploy.test_compose import clone  # noqa: F401

# Records its calls, and knows two old replicas and the two new ones that `up` adds.
DOCKER = """#!/bin/sh
echo "$*" >> calls
case "$*" in
  *"$FAILING"*) exit 1 ;;
  "compose config"*) shift; exec docker-compose "$@" ;;
  "compose ps --all"*) printf 'old1\\nold2\\nnew1\\nnew2\\n' ;;
  "compose ps"*) printf 'old1\\nold2\\n' ;;
  *"xgate cat xgate.toml") cat "$XGATE_TENANTS_FILE" ;;
  *"--rdb -") redis-cli -s "$SOCKET" --rdb - ;;
  *"restore.sh /data") mkdir -p data && sh deploy/redis/restore.sh data ;;
  *put-tenants.sh*) shift 8; sh deploy/compose/put-tenants.sh "$@" ;;
esac
"""


@pytest.fixture
def shell(clone):
    """Runs a command line in the clone."""
    (clone / "docker").write_text(DOCKER)
    (clone / "docker").chmod(0o755)
    env = {
        "PATH": f"{clone}:{Path(sys.executable).parent}:{os.environ['PATH']}",
        "XGATE_TENANTS_FILE": str(clone / "live.toml"),
        "FAILING": "no call",
    }

    def shell(line, status=0):
        done = subprocess.run(line, shell=True, cwd=clone, env=env, capture_output=True, text=True)
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout.strip() if status == 0 else done.stderr

    return shell


@pytest.fixture
def backup(clone, shell):
    need("redis-server", "redis-cli")
    shell("xgate tenant add team && xgate key add team alice && echo A=secret > .env")
    with shipped_redis("state") as state:
        socket = state.socket_url.removeprefix("unix://")
        return Path(shell(f"SOCKET={socket} deploy/compose/backup.sh"))


def calls(clone):
    return (clone / "calls").read_text().splitlines()


def test_a_backup_is_private_and_a_failed_one_touches_nothing(clone, shell, backup):
    files = {file.name: file.read_bytes() for file in backup.iterdir()}
    assert set(files) == {"xgate.toml", "state.rdb", "env"}
    assert not any(path.stat().st_mode & 0o077 for path in [backup, *backup.iterdir()])

    shell("FAILING=--rdb deploy/compose/backup.sh", status=1)
    assert list((clone / "backups").iterdir()) == [backup]
    assert {file.name: file.read_bytes() for file in backup.iterdir()} == files


def test_git_ignores_what_the_manual_has_an_operator_write():
    paths = ["backups/any/env", "edited.toml", "tenants/xgate.toml", "k8s/private/env"]
    assert run("git", "check-ignore", *paths, cwd=ROOT).split() == paths


def test_an_old_tenants_file_revives_a_key_only_when_told_to(clone, shell, backup):
    shell("xgate key revoke team alice && echo A=changed > .env")
    shell(f"deploy/compose/restore.sh {backup}")
    assert (clone / "data/appendonlydir/backup.rdb").exists()
    assert (clone / ".env").read_text() == "A=changed\n"

    put = "sh deploy/compose/put-tenants.sh"
    assert "may have been revoked" in shell(f"{put} < {backup}/xgate.toml", status=1)
    shell(f"echo '[broken' | {put} --add-keys", status=1)
    assert "alice" not in shell("xgate key list")
    assert "alice" in shell(f"{put} --add-keys < {backup}/xgate.toml")
    shell(f"sed 's/^rate.*/rate = \"7\\/minute\"/' live.toml | {put}")
    assert "7/minute" in shell("xgate tenant list")


def test_a_new_host_gets_everything_back_and_serves_nothing_yet(clone, shell, backup):
    shell("rm live.toml .env")
    assert "alice" in shell(f"deploy/compose/restore.sh {backup}")
    assert (clone / "live.toml").read_text() == (backup / "xgate.toml").read_text()
    assert (clone / ".env").read_text() == "A=secret\n"
    assert [call for call in calls(clone) if " up " in call] == ["compose up --detach --wait redis"]


def test_redis_starts_again_after_a_refused_backup(clone, shell, backup):
    (backup / "state.rdb").write_text("rubbish")
    assert "not a whole Redis backup" in shell(f"deploy/compose/restore.sh {backup}", status=1)
    assert calls(clone)[-1] == "compose up --detach --wait redis"


@pytest.mark.parametrize("tls", [True, False])
def test_an_upgrade_applies_the_env_file_and_stops_old_replicas_after_new_ones_start(
    clone, shell, tls
):
    need("docker-compose")
    (clone / ".env").write_text("XGATE_REPLICAS=3\n" + "COMPOSE_PROFILES=tls\n" * tls)
    shell("deploy/compose/upgrade.sh")
    start, stop, remove = (c for c in calls(clone) if "--scale" in c or "old1" in c)
    assert start.endswith("--no-recreate --scale xgate=5 xgate")
    assert (stop, remove) == ("stop old1 old2", "rm old1 old2")
    others = set(calls(clone)[-1].partition("--no-deps")[2].split())
    assert others - {"proxy-tls"} == {"proxy", "redis", "redis-cache", "prometheus", "grafana"}
    assert ("proxy-tls" in others) == tls
    assert calls(clone)[-2].endswith("rm --stop --force proxy-tls") != tls


def test_an_upgrade_whose_replicas_fail_removes_only_those(clone, shell):
    need("docker-compose")
    shell("FAILING=--scale deploy/compose/upgrade.sh", status=1)
    ended = [call for call in calls(clone) if call.startswith(("stop", "rm"))]
    assert ended == ["rm --force new1", "rm --force new2"]
    assert calls(clone)[-1] == ended[-1]
