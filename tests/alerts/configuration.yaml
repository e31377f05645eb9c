rule_files: [../../charts/sendproof/files/alerts.yaml]
evaluation_interval: 1m

tests:
  - name: a fault that a rollout ends, and then one in a single process that lasts
    interval: 1m
    input_series:
      - series: sendproof_config_valid{pod="a"}
        values: 1 0 0 0 1 0+0x6 1
      - series: sendproof_config_valid{pod="b"}
        values: 1+0x12
    alert_rule_test:
      - eval_time: 3m
        alertname: SendproofConfigFaulty
        exp_alerts: []
      - eval_time: 10m
        alertname: SendproofConfigFaulty
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: "A process refuses its changed configuration, and could not start again with it."
              runbook_url: https://runbook.example/sendproof#sendproofconfigfaulty
      - eval_time: 12m
        alertname: SendproofConfigFaulty
        exp_alerts: []

  - name: one process is restarted in time, and another is forgotten
    interval: 1m
    input_series:
      - series: sendproof_config_needs_restart{pod="a"}
        values: 1+0x10 0+0x30
      - series: sendproof_config_needs_restart{pod="b"}
        values: 1+0x35 0+0x5
    alert_rule_test:
      - eval_time: 10m
        alertname: SendproofConfigNeedsRestart
        exp_alerts: []
      - eval_time: 30m
        alertname: SendproofConfigNeedsRestart
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: "A process has a changed setting that takes effect only after a restart."
              runbook_url: https://runbook.example/sendproof#sendproofconfigneedsrestart
      - eval_time: 36m
        alertname: SendproofConfigNeedsRestart
        exp_alerts: []
