# Test with: promtool test rules infra/alerts.test.yml
groups:
  - name: tenuto
    rules:
      - alert: TenutoDown
        expr: up{job="tenuto"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "Tenuto does not answer at {{ $labels.instance }}"
          runbook: docs/runbook.md#tenutodown
      - alert: TenutoErrors
        expr: >-
          sum by (instance) (increase(tenuto_requests_total{code=~"5.."}[30m]))
          > 0.05 * sum by (instance) (increase(tenuto_requests_total[30m]))
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "Over 5% of requests fail"
          runbook: docs/runbook.md#tenutoerrors
      - alert: TenutoVersionRefused
        expr: tenuto_champion_version unless tenuto_champion_version == tenuto_model_version
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.model }} version {{ $value }} is the champion, and is not being served"
          runbook: docs/runbook.md#tenutoversionrefused
      - alert: TenutoDrift
        expr: tenuto_alarm_began_timestamp_seconds{kind="drift", acknowledged="false"}
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.model }}: {{ $labels.signal }} is {{ $labels.direction }} since {{ $value | humanizeTimestamp }}"
          runbook: docs/runbook.md#tenutodrift
      - alert: TenutoCalibration
        expr: tenuto_alarm_began_timestamp_seconds{kind="calibration", acknowledged="false"}
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.model }}: {{ $labels.signal }} {{ $labels.direction }} since {{ $value | humanizeTimestamp }}"
          runbook: docs/runbook.md#tenutocalibration
      - alert: TenutoMonitorSilent
        expr: >-
          time() - tenuto_heartbeat_timestamp_seconds{service="monitor"} > 300
          or ignoring (service) tenuto_monitor_lag_seconds > 900
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "The monitor has stopped or is behind, so no alarm can be raised"
          runbook: docs/runbook.md#tenutomonitorsilent
      - alert: TenutoNotEnoughData
        expr: tenuto_monitor_state{state="not_enough_data"} == 1
        for: 14d
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.model }} has too little recent data to judge its {{ $labels.kind }}"
          runbook: docs/runbook.md#tenutonotenoughdata
      - alert: TenutoLabelsNotRetained
        expr: tenuto_labels_not_retained > 0 unless tenuto_labels_not_retained <= tenuto_labels_not_retained offset 7d
        labels: {severity: info}
        annotations:
          summary: "{{ $value }} labels of {{ $labels.model }} cannot be trained on, since their inputs were not retained"
          runbook: docs/runbook.md#tenutolabelsnotretained
      - alert: TenutoRetrainingFailed
        expr: tenuto_retraining_failed == 1
        labels: {severity: warning}
        annotations:
          summary: "The latest retraining failed"
          runbook: docs/runbook.md#tenutoretrainingfailed
      - alert: TenutoSchedulerSilent
        expr: time() - tenuto_heartbeat_timestamp_seconds{service="scheduler"} > 300
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "The scheduler has stopped, so nothing is retrained"
          runbook: docs/runbook.md#tenutoschedulersilent
