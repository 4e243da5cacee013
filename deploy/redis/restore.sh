#!/bin/sh
# Replaces the data of a stopped state Redis with the backup on stdin.
# usage: restore.sh DATA_DIRECTORY < backup.rdb
set -eu
cd "$1"

draft=$(mktemp -d restoring.XXXXXX)
trap 'rm -rf "$draft"' EXIT
cat >"$draft/backup.rdb"
if ! redis-check-rdb "$draft/backup.rdb" >/dev/null; then
    echo "That is not a whole Redis backup. Nothing was changed." >&2
    exit 1
fi

# With an append-only file Redis ignores dump.rdb, so the backup becomes that file's base.
echo "file backup.rdb seq 1 type b" >"$draft/appendonly.aof.manifest"
if [ -e appendonlydir ]; then
    kept=$(mktemp -d before-restore.XXXXXX)
    mv appendonlydir "$kept"
    echo "The data that was here is kept in $1/$kept."
fi
mv "$draft" appendonlydir
echo "Restored. Start Redis now."
