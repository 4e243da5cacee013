#!/bin/sh
# Brings the running services into line with this checkout and the current .env.
# `docker compose up` would stop the old replicas first; here they stop once new ones are ready.
set -eu
cd "$(dirname "$0")/../.."

old=$(docker compose ps --quiet xgate)
if [ -z "$old" ]; then
    echo "No replica is running. Start with: docker compose up -d --wait" >&2
    exit 1
fi
config=$(docker compose config xgate)
wanted=$(echo "$config" | sed -n 's/^      replicas: //p')
count=$(($(echo "$old" | wc -l) + wanted))

docker compose build xgate first-start
if ! docker compose up --detach --wait --wait-timeout 120 --no-deps --no-recreate \
    --scale "xgate=$count" xgate; then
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

# Of the other services, Compose replaces only those whose settings changed.
others=$(docker compose config --services | grep -vxE 'xgate|first-start')
echo "$others" | grep -qx proxy-tls || docker compose --profile tls rm --stop --force proxy-tls
echo "$others" | xargs docker compose up --detach --wait --no-deps
