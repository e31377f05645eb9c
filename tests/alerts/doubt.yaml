rule_files: [../../charts/sendproof/files/alerts.yaml]
evaluation_interval: 1m

tests:
  - name: three relays report two unresolved intents, which are then settled
    interval: 1m
    input_series:
      - series: sendproof_intents{route="orders", state="unresolved", pod="a"}
        values: 0 0 2 2 0
      - series: sendproof_intents{route="orders", state="unresolved", pod="b"}
        values: 0 0 2 2 0
      - series: sendproof_intents{route="orders", state="unresolved", pod="c"}
        values: 0 0 2 2 0
      - series: sendproof_intents{route="orders", state="pending", pod="a"}
        values: 9+0x4
    alert_rule_test:
      - eval_time: 1m
        alertname: SendproofIntentsUnresolved
        exp_alerts: []
      - eval_time: 2m
        alertname: SendproofIntentsUnresolved
        exp_alerts:
          - exp_labels: { severity: warning, route: orders }
            exp_annotations:
              summary: "Route orders has 2 unresolved."
              runbook_url: https://runbook.example/sendproof#sendproofintentsunresolved
      - eval_time: 4m
        alertname: SendproofIntentsUnresolved
        exp_alerts: []

  - name: two installations have a route of the same name
    interval: 1m
    input_series:
      - series: sendproof_intents{route="orders", state="unresolved", namespace="live"}
        values: 1 1
      - series: sendproof_intents{route="orders", state="unresolved", namespace="staging"}
        values: 7 7
    alert_rule_test:
      - eval_time: 1m
        alertname: SendproofIntentsUnresolved
        exp_alerts:
          - exp_labels: { severity: warning, route: orders, namespace: live }
            exp_annotations:
              summary: "Route orders has 1 unresolved."
              runbook_url: https://runbook.example/sendproof#sendproofintentsunresolved
          - exp_labels: { severity: warning, route: orders, namespace: staging }
            exp_annotations:
              summary: "Route orders has 7 unresolved."
              runbook_url: https://runbook.example/sendproof#sendproofintentsunresolved

  - name: one doubt stays, while those of another route are each settled in minutes
    interval: 1m
    input_series:
      - series: sendproof_oldest_intent_age_seconds{route="orders", state="unresolved", pod="a"}
        values: 0+60x30
      - series: sendproof_oldest_intent_age_seconds{route="orders", state="unresolved", pod="b"}
        values: 0+60x30
      - series: sendproof_oldest_intent_age_seconds{route="mail", state="unresolved"}
        values: 120+0x30
      - series: sendproof_oldest_intent_age_seconds{route="mail", state="pending"}
        values: 5000+0x30
    alert_rule_test:
      - eval_time: 20m
        alertname: SendproofUnresolvedTooLong
        exp_alerts: []
      - eval_time: 21m
        alertname: SendproofUnresolvedTooLong
        exp_alerts:
          - exp_labels: { severity: critical, route: orders }
            exp_annotations:
              summary: "An unresolved intent of route orders was due 21m 0s ago."
              runbook_url: https://runbook.example/sendproof#sendproofunresolvedtoolong

  - name: old contradictions are not news, and a new one is for an hour
    interval: 1m
    input_series:
      - series: sendproof_contradictions_total{route="orders", pod="a"}
        values: 4+0x9 5+0x70
      - series: sendproof_contradictions_total{route="orders", pod="b"}
        values: 4+0x9 5+0x70
    alert_rule_test:
      - eval_time: 9m
        alertname: SendproofContradiction
        exp_alerts: []
      - eval_time: 10m
        alertname: SendproofContradiction
        exp_alerts:
          - exp_labels: { severity: critical, route: orders }
            exp_annotations:
              summary: "Evidence went against the record of route orders: 1 in the last hour."
              runbook_url: https://runbook.example/sendproof#sendproofcontradiction
      - eval_time: 71m
        alertname: SendproofContradiction
        exp_alerts: []

  - name: a contradiction comes between one relay and the next
    interval: 1m
    input_series:
      - series: sendproof_contradictions_total{route="orders", pod="old"}
        values: 0 0 stale
      - series: sendproof_contradictions_total{route="orders", pod="new"}
        values: _ _ _ 1 1
    alert_rule_test:
      - eval_time: 4m
        alertname: SendproofContradiction
        exp_alerts:
          - exp_labels: { severity: critical, route: orders }
            exp_annotations:
              summary: "Evidence went against the record of route orders: 1 in the last hour."
              runbook_url: https://runbook.example/sendproof#sendproofcontradiction

  - name: a restore lowers the count
    interval: 1m
    input_series:
      - series: sendproof_contradictions_total{route="orders"}
        values: 5 5 3 3
    alert_rule_test:
      - eval_time: 3m
        alertname: SendproofContradiction
        exp_alerts: []
