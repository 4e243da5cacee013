#!/bin/sh
# Replaces the running replicas with ones built from this checkout and the current .env.
# `docker compose up` would stop the old ones first; here they stop once the new ones are ready.
set -eu
cd "$(dirname "$0")/../.."

old=$(docker compose ps --quiet xgate)
if [ -z "$old" ]; then
    echo "No replica is running. Start with: docker compose up -d --wait" >&2
    exit 1
fi
count=$(echo "$old" | wc -l)

docker compose build xgate first-start
if ! docker compose up --detach --wait --wait-timeout 120 --no-deps --no-recreate \
    --scale "xgate=$((count * 2))" xgate; then
    for new in $(docker compose ps --all --quiet xgate | grep -vxF "$old"); do
        docker logs --tail 20 "$new"
        docker rm --force "$new"
    done
    echo "The new replicas did not become healthy. The old ones are still serving." >&2
    exit 1
fi

# Each finishes its calls and Grok runs first, which can take a few minutes.
echo "$old" | xargs docker stop
echo "$old" | xargs docker rm
