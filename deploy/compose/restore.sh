#!/bin/sh
# Restores the state Redis from a folder that backup.sh made. The tenants file and .env come back
# only where there is none, as on a new host: the present ones know what was revoked since.
set -eu
if [ ! -s "${1:-}/state.rdb" ] || [ ! -s "${1:-}/xgate.toml" ]; then
    echo "usage: $0 FOLDER, which holds state.rdb and xgate.toml" >&2
    exit 2
fi
backup=$(CDPATH='' cd "$1" && pwd)
cd "$(dirname "$0")/../.."

if [ ! -e .env ] && [ -e "$backup/env" ]; then
    (umask 077 && cp "$backup/env" .env)
fi

# Redis starts again even if the backup is refused.
trap 'docker compose up --detach --wait redis' EXIT
docker compose stop redis
docker compose run --rm -T redis sh /etc/redis/restore.sh /data <"$backup/state.rdb"
docker compose run --rm -T --entrypoint sh first-start /opt/compose/put-tenants.sh --if-missing \
    <"$backup/xgate.toml"
