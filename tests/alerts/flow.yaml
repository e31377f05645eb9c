rule_files: [../../charts/sendproof/files/alerts.yaml]
evaluation_interval: 1m

tests:
  - name: a backlog ages as its intent moves from pending to queued
    interval: 1m
    input_series:
      - series: sendproof_oldest_intent_age_seconds{route="orders", state="pending"}
        values: 0+60x18 0+0x10
      - series: sendproof_oldest_intent_age_seconds{route="orders", state="queued"}
        values: 0+0x18 1140+60x10
      - series: sendproof_route_paused{route="orders"}
        values: 0+0x30
    alert_rule_test:
      - eval_time: 20m
        alertname: SendproofBacklogAging
        exp_alerts: []
      - eval_time: 21m
        alertname: SendproofBacklogAging
        exp_alerts:
          - exp_labels: { severity: warning, route: orders }
            exp_annotations:
              summary: "An intent of route orders has waited for 21m 0s."
              runbook_url: https://runbook.example/sendproof#sendproofbacklogaging

  - name: a paused route ages, and a large backlog moves
    interval: 1m
    input_series:
      - series: sendproof_oldest_intent_age_seconds{route="orders", state="pending"}
        values: 0+60x30
      - series: sendproof_route_paused{route="orders"}
        values: 1+0x30
      - series: sendproof_oldest_intent_age_seconds{route="mail", state="pending"}
        values: 60+0x30
      - series: sendproof_intents{route="mail", state="pending"}
        values: 100000+0x30
    alert_rule_test:
      - eval_time: 30m
        alertname: SendproofBacklogAging
        exp_alerts: []

  - name: half of all attempts fail, on two workers
    interval: 1m
    input_series:
      - series: sendproof_attempts_total{route="orders", verdict="acknowledged", pod="a"}
        values: 0+20x30
      - series: sendproof_attempts_total{route="orders", verdict="not_accepted", pod="a"}
        values: 0+10x30
      - series: sendproof_attempts_total{route="orders", verdict="unknown", pod="b"}
        values: 0+10x30
    alert_rule_test:
      - eval_time: 9m
        alertname: SendproofAttemptsFailing
        exp_alerts: []
      - eval_time: 25m
        alertname: SendproofAttemptsFailing
        exp_alerts:
          - exp_labels: { severity: warning, route: orders }
            exp_annotations:
              summary: "50% of the attempts of route orders are not acknowledged."
              runbook_url: https://runbook.example/sendproof#sendproofattemptsfailing

  - name: a small share fails, a quiet route has a few refusals, and another is idle
    interval: 1m
    input_series:
      - series: sendproof_attempts_total{route="orders", verdict="acknowledged"}
        values: 0+90x30
      - series: sendproof_attempts_total{route="orders", verdict="not_accepted"}
        values: 0+10x30
      - series: sendproof_attempts_total{route="mail", verdict="not_accepted"}
        values: 0+0.25x30
      - series: sendproof_attempts_total{route="idle", verdict="unknown"}
        values: 50+0x30
    alert_rule_test:
      - eval_time: 25m
        alertname: SendproofAttemptsFailing
        exp_alerts: []

  - name: a tenth of one route is rejected, and a hundredth of another
    interval: 1m
    input_series:
      - series: sendproof_transitions_total{route="orders", state="acknowledged"}
        values: 0+9x40
      - series: sendproof_transitions_total{route="orders", state="failed"}
        values: 0+1x40
      - series: sendproof_transitions_total{route="orders", state="attempted"}
        values: 0+10x40
      - series: sendproof_transitions_total{route="mail", state="acknowledged"}
        values: 0+99x40
      - series: sendproof_transitions_total{route="mail", state="failed"}
        values: 0+1x40
    alert_rule_test:
      - eval_time: 4m
        alertname: SendproofIntentsFailing
        exp_alerts: []
      - eval_time: 35m
        alertname: SendproofIntentsFailing
        exp_alerts:
          - exp_labels: { severity: warning, route: orders }
            exp_annotations:
              summary: "10% of the intents of route orders end as failed."
              runbook_url: https://runbook.example/sendproof#sendproofintentsfailing

  - name: the only intent of a quiet route fails
    interval: 1m
    input_series:
      - series: sendproof_transitions_total{route="orders", state="acknowledged"}
        values: 0+0x50
      - series: sendproof_transitions_total{route="orders", state="failed"}
        values: 0+0x9 1+0x40
    alert_rule_test:
      - eval_time: 16m
        alertname: SendproofIntentsFailing
        exp_alerts:
          - exp_labels: { severity: warning, route: orders }
            exp_annotations:
              summary: "100% of the intents of route orders end as failed."
              runbook_url: https://runbook.example/sendproof#sendproofintentsfailing
      - eval_time: 45m
        alertname: SendproofIntentsFailing
        exp_alerts: []

  - name: workers are away for a rollout, and later for good
    interval: 1m
    input_series:
      - series: sendproof_route_workers{route="orders", pod="a"}
        values: 2 0 0 2 2 0+0x10
      - series: sendproof_route_workers{route="orders", pod="b"}
        values: 2 0 0 2 2 0+0x10
      - series: sendproof_intents{route="orders", state="queued", pod="a"}
        values: 3+0x15
    alert_rule_test:
      - eval_time: 2m
        alertname: SendproofRouteWithoutWorker
        exp_alerts: []
      - eval_time: 9m
        alertname: SendproofRouteWithoutWorker
        exp_alerts: []
      - eval_time: 10m
        alertname: SendproofRouteWithoutWorker
        exp_alerts:
          - exp_labels: { severity: critical, route: orders }
            exp_annotations:
              summary: "No worker serves route orders."
              runbook_url: https://runbook.example/sendproof#sendproofroutewithoutworker

  - name: of the routes that no process has, only those with waiting intents count
    interval: 1m
    input_series:
      - series: sendproof_intents{route="_unknown", state="held"}
        values: 0+0x9 1+0x10
      - series: sendproof_intents{route="retired", state="unresolved"}
        values: 1+0x20
      - series: sendproof_intents{route="orders", state="held"}
        values: 1+0x20
      - series: sendproof_route_workers{route="orders"}
        values: 1+0x20
    alert_rule_test:
      - eval_time: 9m
        alertname: SendproofRouteWithoutWorker
        exp_alerts: []
      - eval_time: 15m
        alertname: SendproofRouteWithoutWorker
        exp_alerts:
          - exp_labels: { severity: critical, route: _unknown }
            exp_annotations:
              summary: "No worker serves route _unknown."
              runbook_url: https://runbook.example/sendproof#sendproofroutewithoutworker

  - name: one hold is approved in time, and another is left
    interval: 1m
    input_series:
      - series: sendproof_intents{route="chat", state="held", pod="a"}
        values: 1+0x10 0 3+0x20
      - series: sendproof_intents{route="chat", state="held", pod="b"}
        values: 1+0x10 0 3+0x20
    alert_rule_test:
      - eval_time: 20m
        alertname: SendproofIntentsHeld
        exp_alerts: []
      - eval_time: 28m
        alertname: SendproofIntentsHeld
        exp_alerts:
          - exp_labels: { severity: warning, route: chat }
            exp_annotations:
              summary: "Policy holds 3 of route chat."
              runbook_url: https://runbook.example/sendproof#sendproofintentsheld
