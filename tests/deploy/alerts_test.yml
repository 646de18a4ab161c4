# For promtool: each alert fires for the store or server that has the fault, and for no other.
rule_files: [../../deploy/monitoring/alerts.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'qbound_store_refuted{store="false"}', values: 1x90}
      - {series: 'qbound_store_refuted{store="true"}', values: 0x90}
      - {series: 'qbound_store_transitions{store="behind"}', values: 0+600x90}
      - {series: 'qbound_store_lag_transitions{store="behind"}', values: 0+300x90}
      - {series: 'qbound_store_transitions{store="busy"}', values: 0+600x90}
      - {series: 'qbound_store_lag_transitions{store="busy"}', values: 0 500x89}
      - {series: 'qbound_disk_free_bytes{instance="low"}', values: 1000000x90}
      - {series: 'qbound_disk_free_bytes{instance="filling"}', values: 50000000000-100000000x90}
      - {series: 'qbound_disk_free_bytes{instance="roomy"}', values: 50000000000-1000000x90}
    promql_expr_test:
      - expr: count by (alertname, store, instance) (ALERTS{alertstate="firing"})
        eval_time: 80m
        exp_samples:
          - {labels: '{alertname="QboundStoreRefuted", store="false"}', value: 1}
          - {labels: '{alertname="QboundStoreLagging", store="behind"}', value: 1}
          - {labels: '{alertname="QboundDiskNearlyFull", instance="low"}', value: 1}
          - {labels: '{alertname="QboundDiskNearlyFull", instance="filling"}', value: 1}
