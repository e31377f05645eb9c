# Two databases share each route. Only `shop` has the trouble, and `billing` must neither hide it nor be blamed.
rule_files: [../../charts/sendproof/files/alerts.yaml]
evaluation_interval: 1m

tests:
  - name: doubt, and a contradiction beside a higher count that stands still
    interval: 1m
    input_series:
      - series: sendproof_intents{database="shop", route="orders", state="unresolved"}
        values: 2+0x20
      - series: sendproof_intents{database="billing", route="orders", state="unresolved"}
        values: 0+0x20
      - series: sendproof_oldest_intent_age_seconds{database="shop", route="orders", state="unresolved"}
        values: 1200+0x20
      - series: sendproof_oldest_intent_age_seconds{database="billing", route="orders", state="unresolved"}
        values: 0+0x20
      - series: sendproof_contradictions_total{database="shop", route="orders"}
        values: 0 0 1+0x18
      - series: sendproof_contradictions_total{database="billing", route="orders"}
        values: 7+0x20
    alert_rule_test:
      - eval_time: 6m
        alertname: SendproofIntentsUnresolved
        exp_alerts:
          - exp_labels: { severity: warning, database: shop, route: orders }
            exp_annotations:
              summary: "Database shop: Route orders has 2 unresolved."
              runbook_url: https://runbook.example/sendproof#sendproofintentsunresolved
      - eval_time: 6m
        alertname: SendproofUnresolvedTooLong
        exp_alerts:
          - exp_labels: { severity: critical, database: shop, route: orders }
            exp_annotations:
              summary: "Database shop: An unresolved intent of route orders was due 20m 0s ago."
              runbook_url: https://runbook.example/sendproof#sendproofunresolvedtoolong
      - eval_time: 1m
        alertname: SendproofContradiction
        exp_alerts: []
      - eval_time: 6m
        alertname: SendproofContradiction
        exp_alerts:
          - exp_labels: { severity: critical, database: shop, route: orders }
            exp_annotations:
              summary: "Database shop: Evidence went against the record of route orders: 1 in the last hour."
              runbook_url: https://runbook.example/sendproof#sendproofcontradiction

  - name: a pause in one database does not excuse the backlog of the other
    interval: 1m
    input_series:
      - series: sendproof_oldest_intent_age_seconds{database="shop", route="orders", state="pending"}
        values: 1200+0x20
      - series: sendproof_oldest_intent_age_seconds{database="billing", route="orders", state="pending"}
        values: 1800+0x20
      - series: sendproof_route_paused{database="shop", route="orders"}
        values: 0+0x20
      - series: sendproof_route_paused{database="billing", route="orders"}
        values: 1+0x20
    alert_rule_test:
      - eval_time: 6m
        alertname: SendproofBacklogAging
        exp_alerts:
          - exp_labels: { severity: warning, database: shop, route: orders }
            exp_annotations:
              summary: "Database shop: An intent of route orders has waited for 20m 0s."
              runbook_url: https://runbook.example/sendproof#sendproofbacklogaging

  - name: both wait for a rate, and only one has waited long
    interval: 1m
    input_series:
      - series: sendproof_oldest_intent_age_seconds{database="shop", route="orders", state="pending"}
        values: 1200+0x20
      - series: sendproof_oldest_intent_age_seconds{database="billing", route="orders", state="pending"}
        values: 5+0x20
      - series: sendproof_intents_waiting{database="shop", route="orders", cause="rate"}
        values: 3+0x20
      - series: sendproof_intents_waiting{database="billing", route="orders", cause="rate"}
        values: 9+0x20
    alert_rule_test:
      - eval_time: 6m
        alertname: SendproofIntentsWaiting
        exp_alerts:
          - exp_labels: { severity: info, database: shop, route: orders, cause: rate }
            exp_annotations:
              summary: "Database shop: Route orders has 3 waiting for rate."
              runbook_url: https://runbook.example/sendproof#sendproofintentswaiting

  - name: gauges of one database
    interval: 1m
    input_series:
      - series: sendproof_intents{database="shop", route="orders", state="held"}
        values: 4+0x20
      - series: sendproof_intents{database="billing", route="orders", state="held"}
        values: 0+0x20
      - series: sendproof_breakers_open{database="shop", route="orders"}
        values: 1+0x20
      - series: sendproof_breakers_open{database="billing", route="orders"}
        values: 0+0x20
      - series: sendproof_account_refused{database="shop", route="orders"}
        values: 1+0x20
      - series: sendproof_account_refused{database="billing", route="orders"}
        values: 0+0x20
      - series: sendproof_credential_failing{database="shop", route="orders"}
        values: 1+0x20
      - series: sendproof_credential_failing{database="billing", route="orders"}
        values: 0+0x20
      - series: sendproof_intents_waiting{database="shop", route="orders", cause="max_unresolved"}
        values: 8+0x20
      - series: sendproof_intents_waiting{database="billing", route="orders", cause="max_unresolved"}
        values: 0+0x20
      - series: sendproof_oldest_snapshot_age_seconds{database="shop"}
        values: 2400+0x20
      - series: sendproof_oldest_snapshot_age_seconds{database="billing"}
        values: 1+0x20
      - series: sendproof_route_workers{database="shop", route="orders"}
        values: 0+0x20
      - series: sendproof_route_workers{database="billing", route="orders"}
        values: 2+0x20
    alert_rule_test:
      - eval_time: 16m
        alertname: SendproofIntentsHeld
        exp_alerts:
          - exp_labels: { severity: warning, database: shop, route: orders }
            exp_annotations:
              summary: "Database shop: Policy holds 4 of route orders."
              runbook_url: https://runbook.example/sendproof#sendproofintentsheld
      - eval_time: 16m
        alertname: SendproofBreakerOpen
        exp_alerts:
          - exp_labels: { severity: warning, database: shop, route: orders }
            exp_annotations:
              summary: "Database shop: Route orders has open breakers: 1."
              runbook_url: https://runbook.example/sendproof#sendproofbreakeropen
      - eval_time: 16m
        alertname: SendproofAccountRefused
        exp_alerts:
          - exp_labels: { severity: critical, database: shop, route: orders }
            exp_annotations:
              summary: "Database shop: The provider refuses the credential, quota or account of route orders."
              runbook_url: https://runbook.example/sendproof#sendproofaccountrefused
      - eval_time: 16m
        alertname: SendproofCredentialFailing
        exp_alerts:
          - exp_labels: { severity: critical, database: shop, route: orders }
            exp_annotations:
              summary: "Database shop: A worker cannot get a token or keys for route orders, and sends nothing on it."
              runbook_url: https://runbook.example/sendproof#sendproofcredentialfailing
      - eval_time: 16m
        alertname: SendproofDoubtCapReached
        exp_alerts:
          - exp_labels: { severity: critical, database: shop, route: orders }
            exp_annotations:
              summary: "Database shop: Route orders is at its max_unresolved, and 8 wait."
              runbook_url: https://runbook.example/sendproof#sendproofdoubtcapreached
      - eval_time: 16m
        alertname: SendproofOldSnapshot
        exp_alerts:
          - exp_labels: { severity: warning, database: shop }
            exp_annotations:
              summary: "Database shop: A transaction has held back vacuum for 40m 0s."
              runbook_url: https://runbook.example/sendproof#sendproofoldsnapshot
      - eval_time: 16m
        alertname: SendproofRouteWithoutWorker
        exp_alerts:
          - exp_labels: { severity: critical, database: shop, route: orders }
            exp_annotations:
              summary: "Database shop: No worker serves route orders."
              runbook_url: https://runbook.example/sendproof#sendproofroutewithoutworker

  - name: errors stop one database, while another attempts and a third only waits
    interval: 1m
    input_series:
      - series: sendproof_oldest_intent_age_seconds{database="shop", route="orders", state="pending"}
        values: 300+0x20
      - series: sendproof_oldest_intent_age_seconds{database="billing", route="orders", state="pending"}
        values: 300+0x20
      - series: sendproof_oldest_intent_age_seconds{database="crm", route="orders", state="pending"}
        values: 300+0x20
      - series: sendproof_errors_total{database="shop", task="worker"}
        values: 0+60x20
      - series: sendproof_errors_total{database="billing", task="worker"}
        values: 0+0x20
      - series: sendproof_attempts_total{database="shop", route="orders", verdict="acknowledged"}
        values: 0+0x20
      - series: sendproof_attempts_total{database="billing", route="orders", verdict="acknowledged"}
        values: 0+600x20
      - series: sendproof_foreign_tickets_total{database="shop", route="orders"}
        values: 0+1x20
      - series: sendproof_foreign_tickets_total{database="billing", route="orders"}
        values: 0+0x20
    alert_rule_test:
      - eval_time: 12m
        alertname: SendproofDispatchStopped
        exp_alerts:
          - exp_labels: { severity: critical, database: shop, route: orders }
            exp_annotations:
              summary: "Database shop: Route orders has intents waiting, and errors keep it from making any attempt."
              runbook_url: https://runbook.example/sendproof#sendproofdispatchstopped
      - eval_time: 12m
        alertname: SendproofTaskFailing
        exp_alerts:
          - exp_labels: { severity: warning, database: shop, task: worker }
            exp_annotations:
              summary: "Database shop: The worker task keeps failing to use PostgreSQL or RabbitMQ."
              runbook_url: https://runbook.example/sendproof#sendprooftaskfailing
      - eval_time: 12m
        alertname: SendproofForeignTickets
        exp_alerts:
          - exp_labels: { severity: warning, database: shop, route: orders }
            exp_annotations:
              summary: "Database shop: Route orders gets tickets from another installation."
              runbook_url: https://runbook.example/sendproof#sendproofforeigntickets

  - name: a busy database does not thin out a quiet one's failures
    interval: 1m
    input_series:
      - series: sendproof_attempts_total{database="shop", route="orders", verdict="acknowledged"}
        values: 0+6x20
      - series: sendproof_attempts_total{database="billing", route="orders", verdict="acknowledged"}
        values: 0+6000x20
      - series: sendproof_attempts_total{database="shop", route="orders", verdict="not_accepted"}
        values: 0+6x20
      - series: sendproof_attempts_total{database="billing", route="orders", verdict="not_accepted"}
        values: 0+0x20
      - series: sendproof_transitions_total{database="shop", route="orders", state="acknowledged"}
        values: 0+6x20
      - series: sendproof_transitions_total{database="billing", route="orders", state="acknowledged"}
        values: 0+6000x20
      - series: sendproof_transitions_total{database="shop", route="orders", state="failed"}
        values: 0+6x20
      - series: sendproof_transitions_total{database="billing", route="orders", state="failed"}
        values: 0+0x20
    alert_rule_test:
      - eval_time: 15m
        alertname: SendproofAttemptsFailing
        exp_alerts:
          - exp_labels: { severity: warning, database: shop, route: orders }
            exp_annotations:
              summary: "Database shop: 50% of the attempts of route orders are not acknowledged."
              runbook_url: https://runbook.example/sendproof#sendproofattemptsfailing
      - eval_time: 15m
        alertname: SendproofIntentsFailing
        exp_alerts:
          - exp_labels: { severity: warning, database: shop, route: orders }
            exp_annotations:
              summary: "Database shop: 50% of the intents of route orders end as failed."
              runbook_url: https://runbook.example/sendproof#sendproofintentsfailing

  - name: endpoints of one database
    interval: 1m
    input_series:
      - series: sendproof_endpoints{database="shop", route="hooks", health="failing"}
        values: 0 12+0x19
      - series: sendproof_endpoints{database="billing", route="hooks", health="failing"}
        values: 40+0x20
      - series: sendproof_attempts_total{database="shop", route="hooks", verdict="acknowledged"}
        values: 0+0x20
      - series: sendproof_attempts_total{database="billing", route="hooks", verdict="acknowledged"}
        values: 0+60x20
      - series: sendproof_route_paused{database="shop", route="hooks"}
        values: 1+0x20
      - series: sendproof_route_paused{database="billing", route="hooks"}
        values: 0+0x20
      - series: sendproof_endpoints_unreadable_total{database="shop", route="hooks"}
        values: 0+1x20
      - series: sendproof_endpoints_unreadable_total{database="billing", route="hooks"}
        values: 0+0x20
    alert_rule_test:
      - eval_time: 16m
        alertname: SendproofEndpointsUnreachable
        exp_alerts:
          - exp_labels: { severity: critical, database: shop, route: hooks }
            exp_annotations:
              summary: "Database shop: 12 more endpoints of route hooks are failing, and none accepts anything."
              runbook_url: https://runbook.example/sendproof#sendproofendpointsunreachable
      - eval_time: 16m
        alertname: SendproofEndpointsPaused
        exp_alerts:
          - exp_labels: { severity: warning, database: shop, route: hooks }
            exp_annotations:
              summary: "Database shop: Route hooks is paused, so no customer gets its webhooks."
              runbook_url: https://runbook.example/sendproof#sendproofendpointspaused
      - eval_time: 16m
        alertname: SendproofEndpointsUnreadable
        exp_alerts:
          - exp_labels: { severity: critical, database: shop, route: hooks }
            exp_annotations:
              summary: "Database shop: A worker lacks the secrets_key of some endpoints of route hooks, and sends them nothing."
              runbook_url: https://runbook.example/sendproof#sendproofendpointsunreadable

  - name: a failover, then one relay loses a database, and then both
    interval: 1m
    input_series:
      - series: sendproof_database_up{database="shop", pod="a"}
        values: 1 0 1 0+0x17
      - series: sendproof_database_up{database="billing", pod="a"}
        values: 1+0x20
      - series: sendproof_database_up{database="shop", pod="b"}
        values: 1 0 1+0x7 0+0x10
      - series: sendproof_database_up{database="billing", pod="b"}
        values: 1+0x20
      - series: sendproof_build_info
        values: 1+0x20
      - series: sendproof_intents{database="billing", route="orders", state="held"}
        values: 0+0x20
    alert_rule_test:
      - eval_time: 1m
        alertname: SendproofDatabaseDown
        exp_alerts: []
      - eval_time: 9m
        alertname: SendproofDatabaseDown
        exp_alerts: []
      - eval_time: 12m
        alertname: SendproofDatabaseDown
        exp_alerts:
          - exp_labels: { severity: critical, database: shop }
            exp_annotations:
              summary: "Database shop: No relay can read the database."
              runbook_url: https://runbook.example/sendproof#sendproofdatabasedown
      - eval_time: 20m
        alertname: SendproofGaugesAbsent
        exp_alerts: []

  - name: the broker is one, so its alarm is one alert
    interval: 1m
    input_series:
      - series: sendproof_broker_blocked{database="shop"}
        values: 1+0x20
      - series: sendproof_broker_blocked{database="billing"}
        values: 1+0x20
    alert_rule_test:
      - eval_time: 5m
        alertname: SendproofBrokerBlocked
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations:
              summary: "RabbitMQ has a memory or disk alarm, and takes no tickets."
              runbook_url: https://runbook.example/sendproof#sendproofbrokerblocked
