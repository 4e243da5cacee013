"""Backup and restore, by the commands that the scripts in deploy/compose run."""

import subprocess

from tests.deploy.programs import DEPLOY


def back_up(server):
    command = ["redis-cli", "-s", server.socket_url.removeprefix("unix://"), "--rdb", "-"]
    return subprocess.run(command, capture_output=True, check=True).stdout


def restore(server, backup):
    """Gives the script's exit code."""
    server.stop()
    command = ["sh", DEPLOY / "redis/restore.sh", server.folder]
    done = subprocess.run(command, input=backup, capture_output=True)
    server.start()
    return done.returncode
