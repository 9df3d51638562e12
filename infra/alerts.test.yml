# Each rule is seen quiet, and then firing.
rule_files: [alerts.yml]
evaluation_interval: 5m

tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="tenuto"}', values: 1x10 0x20}
      - {series: 'tenuto_requests_total{code="200"}', values: 0+10x30}
      - {series: 'tenuto_requests_total{code="503"}', values: 0x10 0+10x20}
      - {series: 'tenuto_champion_version{model="risk"}', values: 1x10 2x20}
      - {series: 'tenuto_model_version{model="risk"}', values: 1x30}
      - {series: 'tenuto_heartbeat_timestamp_seconds{service="monitor"}', values: 0+60x10 600x20}
      - {series: 'tenuto_heartbeat_timestamp_seconds{service="scheduler"}', values: 0+60x10 600x20}
      - {series: tenuto_monitor_lag_seconds, values: 0x30}
      - {series: tenuto_retraining_failed, values: 0x10 1x20}
      - {series: 'tenuto_labels_not_retained{model="risk"}', values: 0x10 3x20}
      - {series: 'tenuto_alarm_began_timestamp_seconds{kind="drift", acknowledged="true"}', values: 0x30}
      - {series: 'tenuto_alarm_began_timestamp_seconds{kind="calibration", acknowledged="false"}', values: _x11 0x19}
      - series: 'tenuto_alarm_began_timestamp_seconds{model="risk", kind="drift", signal="entropy", direction="down", acknowledged="false"}'
        values: _x11 1798761600x19
    promql_expr_test:
      - {eval_time: 10m, expr: ALERTS, exp_samples: []}
      - eval_time: 30m
        expr: count by (alertname) (ALERTS{alertstate="firing"})
        exp_samples:
          - {labels: '{alertname="TenutoDown"}', value: 1}
          - {labels: '{alertname="TenutoErrors"}', value: 1}
          - {labels: '{alertname="TenutoVersionRefused"}', value: 1}
          - {labels: '{alertname="TenutoDrift"}', value: 1}
          - {labels: '{alertname="TenutoCalibration"}', value: 1}
          - {labels: '{alertname="TenutoMonitorSilent"}', value: 1}
          - {labels: '{alertname="TenutoLabelsNotRetained"}', value: 1}
          - {labels: '{alertname="TenutoRetrainingFailed"}', value: 1}
          - {labels: '{alertname="TenutoSchedulerSilent"}', value: 1}
    alert_rule_test:
      - eval_time: 30m
        alertname: TenutoDrift
        exp_alerts:
          - exp_labels: {severity: warning, model: risk, kind: drift, signal: entropy, direction: down, acknowledged: "false"}
            exp_annotations:
              summary: "risk: entropy is down since 2027-01-01 00:00:00 +0000 UTC"
              runbook: docs/runbook.md#tenutodrift

  # A champion with nothing served at all, and a monitor that runs but is behind.
  - interval: 1m
    input_series:
      - {series: 'tenuto_champion_version{model="risk"}', values: 1x30}
      - {series: 'tenuto_heartbeat_timestamp_seconds{service="monitor"}', values: 0+60x30}
      - {series: tenuto_monitor_lag_seconds, values: 0+60x30}
    promql_expr_test:
      - eval_time: 30m
        expr: count by (alertname) (ALERTS{alertstate="firing"})
        exp_samples:
          - {labels: '{alertname="TenutoVersionRefused"}', value: 1}
          - {labels: '{alertname="TenutoMonitorSilent"}', value: 1}

  # Too little data is told after two weeks. Labels that were not retained are told for one.
  - interval: 5m
    input_series:
      - {series: 'tenuto_monitor_state{state="not_enough_data"}', values: 1x4400}
      - {series: 'tenuto_labels_not_retained{model="risk"}', values: 3x4400}
    promql_expr_test:
      - {eval_time: 13d, expr: 'ALERTS{alertstate="firing"}', exp_samples: []}
      - eval_time: 15d
        expr: count by (alertname) (ALERTS{alertstate="firing"})
        exp_samples:
          - {labels: '{alertname="TenutoNotEnoughData"}', value: 1}
