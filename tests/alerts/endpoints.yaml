rule_files: [../../charts/sendproof/files/alerts.yaml]
evaluation_interval: 1m

tests:
  - name: customers' endpoints hang, refuse and fall behind
    interval: 1m
    input_series:
      - series: sendproof_endpoints{route="hooks", health="healthy"}
        values: 90+0x40
      - series: sendproof_endpoints{route="hooks", health="failing"}
        values: 0+1x40
      - series: sendproof_intents{route="hooks", state="unresolved"}
        values: 50+0x40
      - series: sendproof_oldest_intent_age_seconds{route="hooks", state="unresolved"}
        values: 3600+60x40
      - series: sendproof_oldest_intent_age_seconds{route="hooks", state="pending"}
        values: 3600+60x40
      - series: sendproof_breakers_open{route="hooks"}
        values: 8+0x40
      - series: sendproof_intents_waiting{route="hooks", cause="destination_rate"}
        values: 9+0x40
      - series: sendproof_intents_waiting{route="hooks", cause="slow_destination"}
        values: 9+0x40
      - series: sendproof_attempts_total{route="hooks", verdict="acknowledged"}
        values: 0+10x40
      - series: sendproof_attempts_total{route="hooks", verdict="not_accepted"}
        values: 0+90x40
      - series: sendproof_transitions_total{route="hooks", state="failed"}
        values: 0+10x40
      - series: sendproof_route_paused{route="hooks"}
        values: 0+0x40
    alert_rule_test:
      - eval_time: 40m
        alertname: SendproofIntentsUnresolved
        exp_alerts: []
      - eval_time: 40m
        alertname: SendproofUnresolvedTooLong
        exp_alerts: []
      - eval_time: 40m
        alertname: SendproofBacklogAging
        exp_alerts: []
      - eval_time: 40m
        alertname: SendproofBreakerOpen
        exp_alerts: []
      - eval_time: 40m
        alertname: SendproofIntentsWaiting
        exp_alerts: []
      - eval_time: 40m
        alertname: SendproofAttemptsFailing
        exp_alerts: []
      - eval_time: 40m
        alertname: SendproofIntentsFailing
        exp_alerts: []
      - eval_time: 40m
        alertname: SendproofEndpointsUnreachable
        exp_alerts: []
      - eval_time: 40m
        alertname: SendproofEndpointsPaused
        exp_alerts: []

  - name: a route of another kind has the same name in another installation
    interval: 1m
    input_series:
      - series: sendproof_endpoints{namespace="a", route="hooks", health="healthy"}
        values: 0+0x5
      - series: sendproof_intents{namespace="a", route="hooks", state="unresolved"}
        values: 50+0x5
      - series: sendproof_intents{namespace="b", route="hooks", state="unresolved"}
        values: 1+0x5
    alert_rule_test:
      - eval_time: 5m
        alertname: SendproofIntentsUnresolved
        exp_alerts:
          - exp_labels: { severity: warning, namespace: b, route: hooks }
            exp_annotations:
              summary: "Route hooks has 1 unresolved."
              runbook_url: https://runbook.example/sendproof#sendproofintentsunresolved

  - name: the route has no worker
    interval: 1m
    input_series:
      - series: sendproof_endpoints{route="hooks", health="healthy"}
        values: 90+0x40
      - series: sendproof_route_workers{route="hooks"}
        values: 0+0x10
    alert_rule_test:
      - eval_time: 6m
        alertname: SendproofRouteWithoutWorker
        exp_alerts:
          - exp_labels: { severity: critical, route: hooks }
            exp_annotations:
              summary: "No worker serves route hooks."
              runbook_url: https://runbook.example/sendproof#sendproofroutewithoutworker

  - name: the route's own rate is too low
    interval: 1m
    input_series:
      - series: sendproof_endpoints{route="hooks", health="healthy"}
        values: 90+0x40
      - series: sendproof_intents_waiting{route="hooks", cause="rate"}
        values: 9+0x10
      - series: sendproof_intents_waiting{route="hooks", cause="retry_after"}
        values: 4+0x10
      - series: sendproof_oldest_intent_age_seconds{route="hooks", state="pending"}
        values: 3600+60x10
    alert_rule_test:
      - eval_time: 6m
        alertname: SendproofIntentsWaiting
        exp_alerts:
          - exp_labels: { severity: info, route: hooks, cause: rate }
            exp_annotations:
              summary: "Route hooks has 9 waiting for rate."
              runbook_url: https://runbook.example/sendproof#sendproofintentswaiting

  - name: it stays paused, as does a route of another kind
    interval: 1m
    input_series:
      - series: sendproof_endpoints{route="hooks", health="healthy"}
        values: 90+0x40
      - series: sendproof_route_paused{route="hooks"}
        values: 1+0x20
      - series: sendproof_route_paused{route="orders"}
        values: 1+0x20
    alert_rule_test:
      - eval_time: 14m
        alertname: SendproofEndpointsPaused
        exp_alerts: []
      - eval_time: 16m
        alertname: SendproofEndpointsPaused
        exp_alerts:
          - exp_labels: { severity: warning, route: hooks }
            exp_annotations:
              summary: "Route hooks is paused, so no customer gets its webhooks."
              runbook_url: https://runbook.example/sendproof#sendproofendpointspaused

  - name: a key is dropped too soon, and put back
    interval: 1m
    input_series:
      - series: sendproof_endpoints_unreadable_total{route="hooks"}
        values: 0+0x4 20+20x4 100+0x10
    alert_rule_test:
      - eval_time: 4m
        alertname: SendproofEndpointsUnreadable
        exp_alerts: []
      - eval_time: 6m
        alertname: SendproofEndpointsUnreadable
        exp_alerts:
          - exp_labels: { severity: critical, route: hooks }
            exp_annotations:
              summary: "A worker lacks the secrets_key of some endpoints of route hooks, and sends them nothing."
              runbook_url: https://runbook.example/sendproof#sendproofendpointsunreadable
      - eval_time: 16m
        alertname: SendproofEndpointsUnreadable
        exp_alerts: []

  - name: the workers lose their way out, while a quiet route has long had dead endpoints
    interval: 1m
    input_series:
      - series: sendproof_endpoints{route="hooks", health="failing"}
        values: 5+0x9 45+0x30
      - series: sendproof_attempts_total{route="hooks", verdict="acknowledged"}
        values: 0+10x9 90+0x30
      - series: sendproof_endpoints{route="quiet", health="failing"}
        values: 30+0x40
      - series: sendproof_attempts_total{route="quiet", verdict="acknowledged"}
        values: 7+0x40
    alert_rule_test:
      - eval_time: 15m
        alertname: SendproofEndpointsUnreachable
        exp_alerts: []
      - eval_time: 30m
        alertname: SendproofEndpointsUnreachable
        exp_alerts:
          - exp_labels: { severity: critical, route: hooks }
            exp_annotations:
              summary: "40 more endpoints of route hooks are failing, and none accepts anything."
              runbook_url: https://runbook.example/sendproof#sendproofendpointsunreachable
