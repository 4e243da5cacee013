#!/bin/sh
# Runs in a container. Replaces the tenants file with stdin, if that is valid and revives no key.
# usage: put-tenants.sh [--if-missing | --add-keys] < FILE
set -eu

tenants=$XGATE_TENANTS_FILE
if [ "${1:-}" = --if-missing ] && [ -e "$tenants" ]; then
    echo "The present tenants file is kept, so revoked keys stay revoked."
    exit
fi

draft=$(mktemp "$tenants.XXXXXX")
trap 'rm -f "$draft"' EXIT
cat >"$draft"
keys=$(XGATE_TENANTS_FILE=$draft xgate key list)

if [ -e "$tenants" ] && [ "${1:-}" != --add-keys ]; then
    # Read as text, since the present file may be broken. A key that is commented out is revoked.
    digests() { sed 's/#.*//' "$1" | grep -oiE '[0-9a-f]{64}'; }
    if extra=$(digests "$draft" | grep -vixF "$(digests "$tenants")"); then
        echo "Nothing was changed. The present file lacks these keys, which may have been revoked:" >&2
        grep -nF "$extra" "$draft" >&2
        echo "Remove their tables or, to let them in, add --add-keys." >&2
        exit 1
    fi
fi

chmod 644 "$draft"
mv "$draft" "$tenants"
printf 'The tenants file is in place. Revoke any of its keys that should not work:\n%s\n' "$keys"
