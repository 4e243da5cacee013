# promtool test rules deploy/prometheus/alerts.test.yml
rule_files: [alerts.yml]

tests:
  - name: a healthy gateway raises nothing, whatever its callers get wrong
    interval: 1m
    input_series:
      - {series: 'up{job="xgate", instance="a"}', values: 1+0x30}
      - {series: 'xgate_calls_total{outcome="ok"}', values: 0+1000x30}
      - {series: 'xgate_calls_total{outcome="rate_limited"}', values: 0+9000x30}
      - {series: 'xgate_calls_total{outcome="not_found"}', values: 0+500x30}
      - {series: 'xgate_calls_total{outcome="unavailable"}', values: 0+10x30}
      - {series: 'xgate_call_duration_seconds_bucket{tool="get_tweet", le="5"}', values: 0+10x30}
      - {series: 'xgate_call_duration_seconds_bucket{tool="get_tweet", le="60"}', values: 0+10x30}
      - {series: 'xgate_call_duration_seconds_bucket{tool="get_tweet", le="+Inf"}', values: 0+10x30}
      - {series: 'xgate_call_duration_seconds_bucket{tool="grok_x_search", le="5"}', values: 0+0x30}
      - {series: 'xgate_call_duration_seconds_bucket{tool="grok_x_search", le="60"}', values: 0+9x30}
      - {series: 'xgate_call_duration_seconds_bucket{tool="grok_x_search", le="+Inf"}', values: 0+9x30}
      - {series: 'xgate_source_requests_total{source="syndication", outcome="ok"}', values: 0+100x30}
      - {series: 'xgate_source_requests_total{source="syndication", outcome="down"}', values: 0+5x30}
      - {series: 'xgate_source_requests_total{source="syndication", outcome="changed"}', values: 0+1x30}
      - {series: 'xgate_source_requests_total{source="ddg", outcome="skipped"}', values: 0+50x30}
      - {series: 'xgate_store_up{store="state"}', values: 1+0x30}
      - {series: xgate_tenants_file_ok, values: 1+0x30}
      - {series: 'xgate_budget_spent_usd{tenant="acme", service="grok", instance="a"}', values: 30+0x30}
      - {series: 'xgate_budget_spent_usd{tenant="acme", service="grok", instance="b"}', values: 30+0x30}
      - {series: 'xgate_budget_cap_usd{tenant="acme", service="grok", instance="a"}', values: 50+0x30}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 25m, exp_samples: []}

  - name: one failure on a quiet gateway raises nothing
    interval: 1m
    input_series:
      - {series: 'up{job="xgate", instance="a"}', values: 1+0x30}
      - {series: 'xgate_calls_total{outcome="unavailable"}', values: 0 0 1+0x28}
      - {series: 'xgate_source_requests_total{source="exa", outcome="down"}', values: 0 0 1+0x28}
      - {series: 'xgate_source_requests_total{source="ddg", outcome="changed"}', values: 0 0 1+0x28}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 4m, exp_samples: []}

  - name: one replica is lost, and later every replica vanishes from discovery
    interval: 1m
    input_series:
      - {series: 'up{job="xgate", instance="a"}', values: 1+0x10 stale}
      - {series: 'up{job="xgate", instance="b"}', values: 0+0x10 stale}
    alert_rule_test:
      - {alertname: XgateReplicaDown, eval_time: 4m}
      - alertname: XgateReplicaDown
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, job: xgate, instance: b}
            exp_annotations: {summary: The replica at b does not answer.}
      - {alertname: XgateDown, eval_time: 10m}
      - alertname: XgateDown
        eval_time: 13m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: No xgate replica answers.}

  - name: an upgrade raises nothing, and a replica that later drops out of DNS does
    interval: 1m
    input_series:
      - {series: "xgate:replicas_wanted", values: 2+0x40}
      - {series: 'up{job="xgate", instance="a"}', values: 1+0x5 stale}
      - {series: 'up{job="xgate", instance="b"}', values: 1+0x5 stale}
      - {series: 'up{job="xgate", instance="c"}', values: _x3 1+0x37}
      - {series: 'up{job="xgate", instance="d"}', values: _x3 1+0x17 stale}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 15m, exp_samples: []}
    alert_rule_test:
      - alertname: XgateReplicaMissing
        eval_time: 27m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: Fewer replicas are running than XGATE_REPLICAS asks for.}

  - name: one replica restarts once, and another again and again
    interval: 1m
    input_series:
      - {series: 'process_start_time_seconds{job="xgate", instance="a"}', values: 0 0 90+0x8}
      - {series: 'process_start_time_seconds{job="xgate", instance="b"}', values: 0+60x10}
    alert_rule_test:
      - alertname: XgateReplicaRestarting
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: warning, job: xgate, instance: b}
            exp_annotations: {summary: The replica at b keeps restarting.}

  - name: errors are not hidden by a tenant that hammers its limit
    interval: 1m
    input_series:
      - {series: 'xgate_calls_total{outcome="ok"}', values: 0+90x30}
      - {series: 'xgate_calls_total{outcome="timeout"}', values: 0+10x30}
      - {series: 'xgate_calls_total{outcome="rate_limited"}', values: 0+9000x30}
    alert_rule_test:
      - {alertname: XgateErrors, eval_time: 4m}
      - alertname: XgateErrors
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: 10% of calls fail.}

  - name: slow reads
    interval: 1m
    input_series:
      - {series: 'xgate_call_duration_seconds_bucket{tool="get_tweet", le="5"}', values: 0+80x30}
      - {series: 'xgate_call_duration_seconds_bucket{tool="get_tweet", le="10"}', values: 0+100x30}
      - {series: 'xgate_call_duration_seconds_bucket{tool="get_tweet", le="+Inf"}', values: 0+100x30}
    alert_rule_test:
      - alertname: XgateSlow
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: One read in twenty takes over 5 seconds.}

  - name: a source that blocks us and so is asked only every five minutes
    interval: 1m
    input_series:
      - {series: 'xgate_source_requests_total{source="ddg", outcome="blocked"}', values: 0+0x4 1+0x4 2+0x4 3+0x4 4+0x4}
      - {series: 'xgate_source_requests_total{source="ddg", outcome="skipped"}', values: 0+20x24}
      - {series: 'xgate_source_requests_total{source="exa", outcome="ok"}', values: 0+20x24}
    alert_rule_test:
      - alertname: XgateSourceDown
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, source: ddg}
            exp_annotations: {summary: The source ddg fails or refuses most requests.}

  - name: a source changes the shape of some of its replies
    interval: 1m
    input_series:
      - {series: 'xgate_source_requests_total{source="fxtwitter", outcome="ok"}', values: 0+80x30}
      - {series: 'xgate_source_requests_total{source="fxtwitter", outcome="changed"}', values: 0+20x30}
    alert_rule_test:
      - {alertname: XgateSourceDown, eval_time: 20m}
      - alertname: XgateSourceChanged
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, source: fxtwitter}
            exp_annotations:
              summary: The source fxtwitter answers in a shape that xgate does not know.

  - name: one replica loses Redis, and gets it back
    interval: 1m
    input_series:
      - {series: 'xgate_store_up{store="state", instance="a"}', values: 1 0 0 0 1 1}
      - {series: 'xgate_store_up{store="state", instance="b"}', values: 1+0x5}
    alert_rule_test:
      - alertname: XgateRedisAway
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: critical, store: state}
            exp_annotations: {summary: "The state Redis is stopped, frozen or full."}
      - {alertname: XgateRedisAway, eval_time: 5m}

  - name: a budget nearly spent, beside one that is set to nothing
    interval: 1m
    input_series:
      - {series: 'xgate_budget_spent_usd{tenant="acme", service="grok", instance="a"}', values: 45+0x5}
      - {series: 'xgate_budget_spent_usd{tenant="acme", service="grok", instance="b"}', values: 45+0x5}
      - {series: 'xgate_budget_cap_usd{tenant="acme", service="grok", instance="a"}', values: 50+0x5}
      - {series: 'xgate_budget_cap_usd{tenant="acme", service="grok", instance="b"}', values: 50+0x5}
      - {series: 'xgate_budget_spent_usd{tenant="globex", service="grok"}', values: 3+0x5}
      - {series: 'xgate_budget_cap_usd{tenant="globex", service="grok"}', values: 0+0x5}
    alert_rule_test:
      - alertname: XgateBudgetNearlySpent
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: warning, tenant: acme, service: grok}
            exp_annotations: {summary: acme has spent 90% of this month's grok budget.}

  - name: a broken tenants file
    interval: 1m
    input_series:
      - {series: 'xgate_tenants_file_ok{instance="a"}', values: 1 0 0 0}
      - {series: 'xgate_tenants_file_ok{instance="b"}', values: 1 1 1 0}
    alert_rule_test:
      - {alertname: XgateTenantsFileBroken, eval_time: 1m}
      - alertname: XgateTenantsFileBroken
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: The tenants file is broken. Edits have no effect, and no replica can start.
