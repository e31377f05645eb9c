rule_files: [../../charts/sendproof/files/alerts.yaml]
evaluation_interval: 1m

tests:
  - name: a brief alarm, and then one that lasts
    interval: 1m
    input_series:
      - series: sendproof_broker_blocked{pod="a"}
        values: 0 1 0 1 1 1 0
      - series: sendproof_broker_blocked{pod="b"}
        values: 0 1 0 1 1 1 0
    alert_rule_test:
      - eval_time: 1m
        alertname: SendproofBrokerBlocked
        exp_alerts: []
      - eval_time: 5m
        alertname: SendproofBrokerBlocked
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations:
              summary: "RabbitMQ has a memory or disk alarm, and takes no tickets."
              runbook_url: https://runbook.example/sendproof#sendproofbrokerblocked
      - eval_time: 6m
        alertname: SendproofBrokerBlocked
        exp_alerts: []

  - name: the broker restarts, and later one worker of two loses it
    interval: 1m
    input_series:
      - series: sendproof_broker_connected{role="relay", pod="a"}
        values: 1 0 0 1+0x12
      - series: sendproof_broker_connected{role="worker", pod="b"}
        values: 1 0 0 1+0x12
      - series: sendproof_broker_connected{role="worker", pod="c"}
        values: 1 0 0 1 1 0+0x10
    alert_rule_test:
      - eval_time: 2m
        alertname: SendproofBrokerUnreachable
        exp_alerts: []
      - eval_time: 10m
        alertname: SendproofBrokerUnreachable
        exp_alerts:
          - exp_labels: { severity: critical, role: worker }
            exp_annotations:
              summary: "A worker cannot reach RabbitMQ."
              runbook_url: https://runbook.example/sendproof#sendproofbrokerunreachable

  - name: one task fails during a failover, and another for good
    interval: 1m
    input_series:
      - series: sendproof_errors_total{task="sweep"}
        values: 0 0 30+0x20
      - series: sendproof_errors_total{task="worker"}
        values: 0+60x22
    alert_rule_test:
      - eval_time: 9m
        alertname: SendproofTaskFailing
        exp_alerts: []
      - eval_time: 13m
        alertname: SendproofTaskFailing
        exp_alerts:
          - exp_labels: { severity: warning, task: worker }
            exp_annotations:
              summary: "The worker task keeps failing to use PostgreSQL or RabbitMQ."
              runbook_url: https://runbook.example/sendproof#sendprooftaskfailing

  - name: one relay loses the database, and then the other
    interval: 1m
    input_series:
      - series: sendproof_build_info{pod="a"}
        values: 1+0x30
      - series: sendproof_build_info{pod="b"}
        values: 1+0x30
      - series: sendproof_intents{route="orders", state="unresolved", pod="a"}
        values: 0 stale
      - series: sendproof_intents{route="orders", state="unresolved", pod="b"}
        values: 0+0x14 stale
    alert_rule_test:
      - eval_time: 14m
        alertname: SendproofGaugesAbsent
        exp_alerts: []
      - eval_time: 20m
        alertname: SendproofGaugesAbsent
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations:
              summary: "No relay reports the database's gauges, so unresolved intents would go unseen."
              runbook_url: https://runbook.example/sendproof#sendproofgaugesabsent

  - name: nothing was ever scraped
    interval: 1m
    input_series: []
    alert_rule_test:
      - eval_time: 5m
        alertname: SendproofGaugesAbsent
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations:
              summary: "No relay reports the database's gauges, so unresolved intents would go unseen."
              runbook_url: https://runbook.example/sendproof#sendproofgaugesabsent

  - name: one installation vanishes beside a healthy one, and then that one too
    interval: 1m
    input_series:
      - series: sendproof_build_info{namespace="live"}
        values: 1 stale
      - series: sendproof_intents{route="orders", state="unresolved", namespace="live"}
        values: 0 stale
      - series: sendproof_build_info{namespace="staging"}
        values: 1+0x10 stale
      - series: sendproof_intents{route="orders", state="unresolved", namespace="staging"}
        values: 0+0x10 stale
    alert_rule_test:
      - eval_time: 10m
        alertname: SendproofGaugesAbsent
        exp_alerts:
          - exp_labels: { severity: critical, namespace: live }
            exp_annotations:
              summary: "No relay reports the database's gauges, so unresolved intents would go unseen."
              runbook_url: https://runbook.example/sendproof#sendproofgaugesabsent
      - eval_time: 20m
        alertname: SendproofGaugesAbsent
        exp_alerts:
          - exp_labels: { severity: critical, namespace: live }
            exp_annotations:
              summary: "No relay reports the database's gauges, so unresolved intents would go unseen."
              runbook_url: https://runbook.example/sendproof#sendproofgaugesabsent
          - exp_labels: { severity: critical, namespace: staging }
            exp_annotations:
              summary: "No relay reports the database's gauges, so unresolved intents would go unseen."
              runbook_url: https://runbook.example/sendproof#sendproofgaugesabsent

  - name: dispatch fails, and after a while no attempt is made
    interval: 1m
    input_series:
      - series: sendproof_oldest_intent_age_seconds{route="mail", state="pending"}
        values: 100+60x20
      - series: sendproof_errors_total{task="dispatch"}
        values: 0+50x20
      - series: sendproof_attempts_total{route="mail", verdict="acknowledged"}
        values: 0+5x8 40+0x12
    alert_rule_test:
      - eval_time: 7m
        alertname: SendproofDispatchStopped
        exp_alerts: []
      - eval_time: 15m
        alertname: SendproofDispatchStopped
        exp_alerts:
          - exp_labels: { severity: critical, route: mail }
            exp_annotations:
              summary: "Route mail has intents waiting, and errors keep it from making any attempt."
              runbook_url: https://runbook.example/sendproof#sendproofdispatchstopped

  - name: one ticket outlives its record, and then another installation shares the prefix
    interval: 1m
    input_series:
      - series: sendproof_foreign_tickets_total{route="mail"}
        values: 0 0 1+0x8 2+2x10
    alert_rule_test:
      - eval_time: 8m
        alertname: SendproofForeignTickets
        exp_alerts: []
      - eval_time: 18m
        alertname: SendproofForeignTickets
        exp_alerts:
          - exp_labels: { severity: warning, route: mail }
            exp_annotations:
              summary: "Route mail gets tickets from another installation."
              runbook_url: https://runbook.example/sendproof#sendproofforeigntickets

  - name: a token server has a hiccup, and later stays down
    interval: 1m
    input_series:
      - series: sendproof_credential_failing{route="bank"}
        values: 0 1 0 0 1+0x20
      - series: sendproof_errors_total{task="credential"}
        values: 0 3 3 3 10+7x20
    alert_rule_test:
      - eval_time: 3m
        alertname: SendproofCredentialFailing
        exp_alerts: []
      - eval_time: 8m
        alertname: SendproofCredentialFailing
        exp_alerts:
          - exp_labels: { severity: critical, route: bank }
            exp_annotations:
              summary: "A worker cannot get a token or keys for route bank, and sends nothing on it."
              runbook_url: https://runbook.example/sendproof#sendproofcredentialfailing
      - eval_time: 20m
        alertname: SendproofTaskFailing
        exp_alerts: []

  - name: the only database has no name
    interval: 1m
    input_series:
      - series: sendproof_database_up
        values: 1 0 0 0 1
    alert_rule_test:
      - eval_time: 3m
        alertname: SendproofDatabaseDown
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations:
              summary: "No relay can read the database."
              runbook_url: https://runbook.example/sendproof#sendproofdatabasedown
      - eval_time: 4m
        alertname: SendproofDatabaseDown
        exp_alerts: []
