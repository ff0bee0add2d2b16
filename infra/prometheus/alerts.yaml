groups:
  - name: spillway
    rules:
      - alert: SpillwayNotPassing
        expr: time() - spillway_last_pass_timestamp_seconds > 300
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: No pass has finished for five minutes, so pending pods get no nodes.
          description: Check that the reconcile function runs, read its log, and run `spillway doctor`.

      # The rule above is silent when nothing can be scraped. This one needs the scrape job's name to start with spillway.
      - alert: SpillwayUnreachable
        expr: up{job=~"spillway.*"} == 0 or absent(up{job=~"spillway.*"})
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: Spillway's metrics cannot be read.
          description: Check the webhook function, the scrape job's token, and the way to the API server.

      - alert: SpillwayQuotaExceeded
        expr: increase(spillway_failed_scale_ups_total{kind="quota"}[35m]) > 0 or spillway_pods_refused{reason="quota"} > 0
        labels: { severity: warning }
        annotations:
          summary: A cloud's quota is keeping nodes from being added.
          description: Run `spillway status` to see the pool and the cloud's message, then ask for a higher quota.

      - alert: SpillwayDenied
        expr: increase(spillway_failed_scale_ups_total{kind="denied"}[35m]) > 0
        labels: { severity: critical }
        annotations:
          summary: A cloud refused a resize for lack of a credential or a right.
          description: Run `spillway doctor`, which names the right that is missing.

      - alert: SpillwayPodsStuck
        expr: spillway_pending_pods{reason="no-pool-helps"} > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: Pods have waited for 15 minutes with no pool that can help.
          description: Run `spillway explain pod/NAME` to see each pool's reason.

      - alert: SpillwayHoldUnmet
        expr: spillway_holds_unmet > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: A hold has asked for more than the pools can give for 15 minutes.
          description: Run `spillway status`, and check the hold's pool, the bounds and the limits.

      - alert: SpillwayNeedsAttention
        expr: spillway_problems > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: Spillway has found something that needs a person.
          description: Run `spillway status` for the finding and its fix.
