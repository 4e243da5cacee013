#!/bin/sh
# Replaces the data of a stopped state Redis with the backup on stdin.
# usage: restore.sh DATA_DIRECTORY < backup.rdb
set -eu
cd "$1"

draft=$(mktemp -d restoring.XXXXXX)
trap 'rm -rf "$draft"' EXIT
backup=$draft/backup.rdb
cat >"$backup"

# `redis-cli --rdb -` cannot take its end marker back from a pipe, and Redis will not start on it.
if tail -c 40 "$backup" | grep -qxE '[0-9a-f]{40}'; then
    truncate -s $(($(wc -c <"$backup") - 40)) "$backup"
fi

# With an append-only file Redis ignores dump.rdb, so the backup becomes that file's base.
manifest=$draft/appendonly.aof.manifest
echo "file backup.rdb seq 1 type b" >"$manifest"
if ! { redis-check-rdb "$backup" && redis-check-aof "$manifest"; } >/dev/null; then
    echo "That is not a whole Redis backup. Nothing was changed." >&2
    exit 1
fi

if [ -e appendonlydir ]; then
    kept=$(mktemp -d before-restore.XXXXXX)
    mv appendonlydir "$kept"
    echo "The data that was here is kept in $1/$kept."
fi
mv "$draft" appendonlydir
echo "The state Redis is restored."
