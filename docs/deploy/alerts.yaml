# Prometheus rules for a scrape job named larkpal, which has each node as a target.
groups:
  - name: larkpal
    rules:
      - alert: LarkPalNodeDown
        expr: up{job="larkpal"} == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} does not answer, or refuses the scrape's secret."

      - alert: LarkPalDatabaseDown
        expr: larkpal_database_up == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} cannot read its database, so prompts are refused."

      - alert: LarkPalServerErrors
        expr: sum by (instance) (increase(larkpal_http_responses_total{status=~"500|503"}[5m])) > 10
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} is failing requests. Its log has the cause; a full disk is one."

      - alert: LarkPalRunsFailing
        expr: |
          sum(increase(larkpal_runs_total{status="error"}[10m])) > 5
          and sum(rate(larkpal_runs_total{status="error"}[10m])) / sum(rate(larkpal_runs_total[10m])) > 0.1
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: Over a tenth of runs fail. larkpal_run_errors_total has their codes.

      - alert: LarkPalRedisDown
        expr: larkpal_redis_up == 0
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} has no Redis, so answers reach other nodes seconds late."

      - alert: LarkPalNodeFull
        expr: histogram_quantile(0.99, rate(larkpal_flush_lag_seconds_bucket[5m])) > 0.04
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} sends tokens late. Add a node, or cores."

      - alert: LarkPalSlowFirstToken
        expr: histogram_quantile(0.9, sum by (le) (rate(larkpal_time_to_first_token_seconds_bucket[10m]))) > 20
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: A tenth of answers take over 20 s to begin. Look at the model's provider.

      - alert: LarkPalToolsFailing
        expr: |
          sum(increase(larkpal_tool_calls_total{result="error"}[15m])) > 10
          and sum(rate(larkpal_tool_calls_total{result="error"}[15m])) / sum(rate(larkpal_tool_calls_total[15m])) > 0.5
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: Over half of tool calls fail or are denied. Look at the MCP servers and HTTP tools.

      - alert: LarkPalWorkIsStuck
        expr: max by (kind) (larkpal_backlog_oldest_seconds) > 3600
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "Work of the kind {{ $labels.kind }} has waited for over an hour."

      - alert: LarkPalOutOfFiles
        expr: process_open_fds{job="larkpal"} / process_max_fds{job="larkpal"} > 0.8
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} is near its limit on open files, and each connection is one."
