#!/bin/sh
# Starts Prometheus with a rule that records XGATE_REPLICAS, since rules cannot read variables.
set -eu
cat >/run/prometheus/replicas.yml <<END
groups:
  - name: xgate-replicas
    rules:
      - {record: "xgate:replicas_wanted", expr: "vector($XGATE_REPLICAS)"}
END
exec prometheus "$@"
