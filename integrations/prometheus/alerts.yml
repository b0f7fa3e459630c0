# Alert rules for `emberlens watch`, scraped as the job `emberlens`.
# An alert about a finished application ends when the application leaves the watcher (--keep).
groups:
  - name: emberlens-applications
    rules:
      - alert: SparkApplicationFailed
        expr: emberlens_application_failed == 1
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.app_name }} ({{ $labels.app_id }}) failed"
      - alert: SparkDriverLost
        expr: emberlens_application_lost == 1
        labels: {severity: warning}
        annotations:
          summary: "The event log of {{ $labels.app_name }} ({{ $labels.app_id }}) stopped without an end"
      - alert: SparkTasksFailing
        expr: increase(emberlens_tasks_total{status="failed"}[10m]) > 20
        labels: {severity: warning}
        annotations:
          summary: "More than 20 tasks of {{ $labels.app_name }} failed in 10 minutes"
      - alert: SparkExecutorsLost
        expr: increase(emberlens_executors_lost_total[15m]) > 2
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.app_name }} keeps losing executors"
      - alert: SparkHeavyGarbageCollection
        expr: emberlens_gc_ratio > 0.2 and emberlens_task_run_seconds_total > 600
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.app_name }} spends {{ $value | humanizePercentage }} of its task time collecting garbage"
      - alert: SparkCoresIdle
        # Ten core-hours, so that small jobs do not page anyone.
        expr: emberlens_utilization_ratio < 0.25 and emberlens_core_available_seconds > 36000
        for: 5m
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.app_name }} uses {{ $value | humanizePercentage }} of its cores"
  - name: emberlens-watch
    rules:
      - alert: EmberlensDown
        expr: up{job="emberlens"} == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: emberlens watch does not answer
      - alert: EmberlensNotReading
        expr: time() - emberlens_watch_last_success_timestamp_seconds > 900
        labels: {severity: warning}
        annotations:
          summary: emberlens watch has not read the log directory for 15 minutes
      - alert: EmberlensErrors
        expr: increase(emberlens_watch_errors_total[10m]) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "emberlens watch keeps failing to {{ $labels.step }}"
