#!/bin/sh
# Makes the first tenant and its key, unless there is a tenants file already.
set -eu

tenants=$XGATE_TENANTS_FILE
key_file=$HOME/first-key

# What these commands say of the draft would mislead, so it is shown only if they fail.
quietly() {
    { said=$("$@" 2>&1 >&3); } 3>&1 || { echo "$said" >&2 && exit 1; }
}

if [ ! -e "$tenants" ]; then
    # Work on a draft, so that a start which is cut short leaves no tenant without a key.
    export XGATE_TENANTS_FILE="$tenants.draft"
    rm -f "$XGATE_TENANTS_FILE"
    quietly xgate tenant add team
    key=$(quietly xgate key add team first)
    (umask 077 && echo "$key" >"$key_file")
    mv "$XGATE_TENANTS_FILE" "$tenants"
    rm -f "$XGATE_TENANTS_FILE.lock"
    echo "Made the tenant 'team' and its key 'first'."
fi

# The key itself stays out of the log, which is kept and often shipped elsewhere.
if [ -e "$key_file" ]; then
    echo "To see the first key:  docker compose exec xgate cat $key_file"
    echo "Then, to delete it:    docker compose exec xgate rm $key_file"
fi
echo "To make another:       docker compose run --rm xgate key add TENANT NAME"
