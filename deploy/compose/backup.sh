#!/bin/sh
# Saves the tenants file, the state Redis and .env in a new private folder under backups/.
set -eu
cd "$(dirname "$0")/../.."
umask 077

# The folder gets its name only once it is whole, and no earlier backup is touched.
mkdir -p backups
draft=$(mktemp -d "backups/.$(date -u +%Y-%m-%dT%H%M%SZ)-XXXXXX")
trap 'rm -rf "$draft"' EXIT

docker compose exec -T xgate cat xgate.toml >"$draft/xgate.toml"
docker compose exec -T redis redis-cli -s /run/redis/state.sock --rdb - >"$draft/state.rdb"
if [ -e .env ]; then
    cp .env "$draft/env"
fi

backup=backups/${draft#backups/.}
mv "$draft" "$backup"
echo "$PWD/$backup"
