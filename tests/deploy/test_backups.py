"""The restore script against a real Redis that has the shipped configuration."""

from pathlib import Path

import pytest

from tests.deploy.backups import back_up, restore
from tests.deploy.programs import need
from tests.deploy.stack import shipped_redis


@pytest.fixture
def state():
    need("redis-server", "redis-cli")
    with shipped_redis("state") as server:
        server.client.set("spent", "1")
        yield server


def test_a_restore_brings_the_backup_back_and_later_writes_outlive_a_restart(state):
    backup = back_up(state)
    state.client.set("spent", "2")
    assert restore(state, backup) == 0
    assert state.client.get("spent") == b"1"
    assert list(Path(state.folder).glob("before-restore.*/appendonlydir/*.aof"))

    state.client.set("spent", "3")
    state.stop()
    state.start()
    assert state.client.get("spent") == b"3"


@pytest.mark.parametrize("length", [0, -12, -52], ids=["empty", "end marker cut", "data cut"])
def test_a_damaged_backup_changes_nothing(state, length):
    backup = back_up(state)
    state.client.set("spent", "2")
    assert restore(state, backup[:length]) == 1
    assert state.client.get("spent") == b"2"


def test_a_snapshot_file_restores_as_well_as_a_piped_backup(state):
    state.client.save()
    snapshot = Path(state.folder, "dump.rdb").read_bytes()
    state.client.set("spent", "2")
    assert restore(state, snapshot) == 0
    assert state.client.get("spent") == b"1"
