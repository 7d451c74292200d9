# Alerts for hosts that run snapship with metrics.listen. Add this file to rule_files in
# prometheus.yml, and name the scrape job snapship. docs/operations.md says what to do about each alert.
groups:
  - name: snapship
    rules:
      - alert: SnapshipDown
        expr: up{job="snapship"} == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: snapship on {{ $labels.instance }} does not answer.
      - alert: SnapshipSourceOverdue
        expr: snapship_overdue == 1
        labels: {severity: critical}
        annotations:
          summary: Source {{ $labels.source }} on {{ $labels.instance }} has missed its deadline. See snapship status --summary.
      - alert: SnapshipFilesWaiting
        expr: snapship_oldest_waiting_seconds > 3600
        labels: {severity: warning}
        annotations:
          summary: A file on {{ $labels.instance }} has waited for over an hour. See snapship status --state waiting.
      - alert: SnapshipFilesFailed
        expr: snapship_open_problems{problem="failed"} > 0
        labels: {severity: warning}
        annotations:
          summary: Files on {{ $labels.instance }} have failed. See snapship status --state failed.
      - alert: SnapshipRejects
        expr: snapship_open_problems{problem="rejects"} > 0
        labels: {severity: warning}
        annotations:
          summary: Files on {{ $labels.instance }} have rejects. See snapship status --rejects.
      - alert: SnapshipSinkFailing
        expr: >-
          increase(snapship_requests_total{outcome="failed"}[15m]) > 0
          unless ignoring (outcome) increase(snapship_requests_total{outcome="accepted"}[15m]) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Sink {{ $labels.sink }} accepts nothing from {{ $labels.instance }}.
