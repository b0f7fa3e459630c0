rule_files:
  - ../../integrations/prometheus/alerts.yml
tests:
  - interval: 1m
    input_series:
      - {series: 'emberlens_application_failed{app_id="1",app_name="bad"}', values: 1x10}
      - {series: 'emberlens_application_failed{app_id="2",app_name="good"}', values: 0x10}
      - {series: 'emberlens_utilization_ratio{app_name="large"}', values: 0.1x10}
      - {series: 'emberlens_core_available_seconds{app_name="large"}', values: 50000x10}
      - {series: 'emberlens_utilization_ratio{app_name="small"}', values: 0.1x10}
      - {series: 'emberlens_core_available_seconds{app_name="small"}', values: 500x10}
    alert_rule_test:
      - eval_time: 10m
        alertname: SparkApplicationFailed
        exp_alerts:
          - exp_labels: {severity: critical, app_id: "1", app_name: bad}
            exp_annotations: {summary: bad (1) failed}
      - eval_time: 10m
        alertname: SparkCoresIdle
        exp_alerts:
          - exp_labels: {severity: info, app_name: large}
            exp_annotations: {summary: large uses 10% of its cores}
