# Run with: promtool test rules alerts.test.yaml
rule_files: [alerts.yaml]
tests:
  - name: A healthy Spillway raises nothing, even with old failures on its counters
    interval: 1m
    input_series:
      - { series: 'up{job="spillway"}', values: 1+0x30 }
      - { series: spillway_last_pass_timestamp_seconds, values: 0+60x30 }
      - { series: 'spillway_failed_scale_ups_total{kind="quota"}', values: 3+0x30 }
      - { series: 'spillway_failed_scale_ups_total{kind="capacity"}', values: 0+1x30 }
      - { series: 'spillway_pending_pods{reason="node-on-its-way"}', values: 5+0x30 }
      - { series: 'spillway_holds_unmet{source="api"}', values: 0+0x30 }
    promql_expr_test:
      - { expr: ALERTS, eval_time: 30m, exp_samples: [] }

  - name: Passes that stop raise an alert, but not at once
    interval: 1m
    input_series:
      - { series: 'up{job="spillway"}', values: 1+0x30 }
      - { series: spillway_last_pass_timestamp_seconds, values: 0+60x10 600+0x20 }
    promql_expr_test:
      - { expr: ALERTS, eval_time: 15m, exp_samples: [] }
      - expr: &firing count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 18m
        exp_samples: [{ labels: '{alertname="SpillwayNotPassing"}', value: 1 }]

  - name: A scrape job that is missing raises an alert
    interval: 1m
    input_series: []
    promql_expr_test:
      - { expr: *firing, eval_time: 6m, exp_samples: [{ labels: '{alertname="SpillwayUnreachable"}', value: 1 }] }

  - name: The first quota failure raises an alert, which ends by itself
    interval: 1m
    input_series:
      - { series: 'up{job="spillway"}', values: 1+0x60 }
      - { series: 'spillway_failed_scale_ups_total{kind="quota"}', values: 0+0x5 1+0x55 }
    promql_expr_test:
      - { expr: *firing, eval_time: 7m, exp_samples: [{ labels: '{alertname="SpillwayQuotaExceeded"}', value: 1 }] }
      - { expr: ALERTS, eval_time: 50m, exp_samples: [] }

  - name: Lasting trouble raises its alerts
    interval: 1m
    input_series:
      - { series: 'up{job="spillway"}', values: 1+0x20 }
      - { series: 'spillway_failed_scale_ups_total{kind="denied"}', values: 0+1x20 }
      - { series: 'spillway_pending_pods{reason="no-pool-helps"}', values: 2+0x20 }
      - { series: 'spillway_pods_refused{reason="quota"}', values: 2+0x20 }
      - { series: 'spillway_holds_unmet{source="api"}', values: 1+0x20 }
      - { series: 'spillway_problems{reason="misconfigured"}', values: 1+0x20 }
    promql_expr_test:
      - expr: *firing
        eval_time: 16m
        exp_samples:
          - { labels: '{alertname="SpillwayDenied"}', value: 1 }
          - { labels: '{alertname="SpillwayPodsStuck"}', value: 1 }
          - { labels: '{alertname="SpillwayQuotaExceeded"}', value: 1 }
          - { labels: '{alertname="SpillwayHoldUnmet"}', value: 1 }
          - { labels: '{alertname="SpillwayNeedsAttention"}', value: 1 }
