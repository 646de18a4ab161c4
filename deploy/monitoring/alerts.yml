groups:
  - name: qbound
    rules:
      - alert: QboundDown
        expr: up{job="qbound"} == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: The server does not answer, and its plants use their fallbacks.

      - alert: QboundStoreRefuted
        expr: qbound_store_refuted == 1
        labels: {severity: critical}
        annotations:
          summary: The store has lost its certificate. `qbound status` says why.

      - alert: QboundStoreDown
        expr: qbound_store_ready == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The store is damaged, or still loading. `qbound status` says which.

      # Five minutes ago the log was longer than what has been learned by now.
      - alert: QboundStoreLagging
        expr: qbound_store_transitions offset 5m > qbound_store_transitions - qbound_store_lag_transitions
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Learning is over five minutes behind. Add cores, or a shard.

      - alert: QboundDiskNearlyFull
        expr: qbound_disk_free_bytes < 2^30 or predict_linear(qbound_disk_free_bytes[1h], 24 * 3600) < 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Under 1 GiB is free, or the disk will be full in a day. It would then refuse transitions.

      - alert: QboundStoreProblem
        expr: qbound_store_problems > 0 and qbound_store_ready == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The store reports a problem, such as a failing disk. `qbound status` lists it.
