# docs/operations.md says what to do for each alert.
groups:
  - name: xgate
    rules:
      - alert: XgateDown
        expr: absent(up{job="xgate"} == 1)
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: No xgate replica answers.

      - alert: XgateReplicaDown
        # Longer than a replica takes to finish its Grok runs and stop.
        expr: up{job="xgate"} == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The replica at {{ $labels.instance }} does not answer.

      - alert: XgateReplicaMissing
        # Docker's DNS drops a replica that has exited, so it is never seen to be down.
        expr: count(up{job="xgate"}) < max(xgate:replicas_wanted)
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Fewer replicas are running than XGATE_REPLICAS asks for.

      - alert: XgateReplicaRestarting
        # One that crashes and comes back is never away for long enough to raise the two above.
        expr: changes(process_start_time_seconds{job="xgate"}[30m]) >= 3
        labels: {severity: warning}
        annotations:
          summary: The replica at {{ $labels.instance }} keeps restarting.

      - alert: XgateErrors
        # A caller's own mistakes and limits are not errors, and one failed call is not a trend.
        expr: |
          sum(rate(xgate_calls_total{outcome=~"unavailable|timeout|internal"}[5m]))
            / sum(rate(xgate_calls_total{outcome!="rate_limited"}[5m])) > 0.05
          and sum(increase(xgate_calls_total{outcome=~"unavailable|timeout|internal"}[5m])) >= 5
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value | humanizePercentage }} of calls fail."

      - alert: XgateSlow
        # Grok and the signed-in account are slow by nature, so only reads count.
        expr: |
          histogram_quantile(0.95, sum by (le) (rate(xgate_call_duration_seconds_bucket{
            tool!~"grok_.*|get_account_feed|get_notifications|post_tweet|engage_tweet"
          }[5m]))) > 5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: One read in twenty takes over 5 seconds.

      - alert: XgateSourceDown
        # A resting source is seldom asked, so the window is wide.
        expr: |
          sum by (source) (increase(xgate_source_requests_total{outcome=~"down|throttled|blocked"}[10m]))
            / sum by (source) (increase(xgate_source_requests_total{outcome!="skipped"}[10m])) > 0.5
          and sum by (source) (increase(xgate_source_requests_total{outcome=~"down|throttled|blocked|skipped"}[10m])) >= 3
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The source {{ $labels.source }} fails or refuses most requests.

      - alert: XgateSourceChanged
        expr: |
          sum by (source) (increase(xgate_source_requests_total{outcome="changed"}[15m]))
            / sum by (source) (increase(xgate_source_requests_total{outcome!="skipped"}[15m])) > 0.05
          and sum by (source) (increase(xgate_source_requests_total{outcome="changed"}[15m])) >= 3
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The source {{ $labels.source }} answers in a shape that xgate does not know.

      - alert: XgateRedisAway
        expr: min by (store) (xgate_store_up) == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: The {{ $labels.store }} Redis is stopped, frozen or full.

      - alert: XgateBudgetNearlySpent
        # Every replica reports the same ledger, so these are never summed across replicas.
        expr: |
          max by (tenant, service) (xgate_budget_spent_usd)
            / (max by (tenant, service) (xgate_budget_cap_usd) > 0) >= 0.8
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $labels.tenant }} has spent {{ $value | humanizePercentage }} of this month's
            {{ $labels.service }} budget.

      - alert: XgateTenantsFileBroken
        expr: min(xgate_tenants_file_ok) == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: The tenants file is broken. Edits have no effect, and no replica can start.
