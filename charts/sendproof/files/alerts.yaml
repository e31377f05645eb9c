# sendproof's alerts: a plain Prometheus rule file, which the chart also wraps in a PrometheusRule.
#
# Every relay reports the same database gauges, so those take `max`. Each process counts its own work, so
# those counters take `sum`. `namespace` keeps installations apart, and may be absent.
# So may `database`. Each database is judged by itself, but they share the broker, the configuration and a route's kind.
#
# Only routes of the `webhooks` kind have `sendproof_endpoints`. Rules leave those out where the trouble is a customer's.
groups:
  - name: sendproof.doubt
    rules:
      - alert: SendproofIntentsUnresolved
        expr: |
          max by (namespace, database, route) (sendproof_intents{state="unresolved"}) > 0
          unless on (namespace, route) sendproof_endpoints
        labels:
          severity: warning
        annotations:
          summary: "{{ with $labels.database }}Database {{ . }}: {{ end }}Route {{ $labels.route }} has {{ $value | humanize }} unresolved."
          runbook_url: https://runbook.example/sendproof#sendproofintentsunresolved

      - alert: SendproofUnresolvedTooLong
        expr: |
          max by (namespace, database, route) (sendproof_oldest_intent_age_seconds{state="unresolved"}) > 15 * 60
          unless on (namespace, route) sendproof_endpoints
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "{{ with $labels.database }}Database {{ . }}: {{ end }}An unresolved intent of route {{ $labels.route }} was due {{ $value | humanizeDuration }} ago."
          runbook_url: https://runbook.example/sendproof#sendproofunresolvedtoolong

      # Not `increase`, which follows each relay apart and would miss a rise between one pod and the next.
      - alert: SendproofContradiction
        expr: |
          max by (namespace, database, route) (sendproof_contradictions_total)
            - min by (namespace, database, route) (min_over_time(sendproof_contradictions_total[1h]))
          > 0
        labels:
          severity: critical
        annotations:
          summary: "{{ with $labels.database }}Database {{ . }}: {{ end }}Evidence went against the record of route {{ $labels.route }}: {{ $value | humanize }} in the last hour."
          runbook_url: https://runbook.example/sendproof#sendproofcontradiction

  - name: sendproof.flow
    rules:
      # An intent moves between these two states, so they are judged as one.
      - alert: SendproofBacklogAging
        expr: |
          max by (namespace, database, route) (sendproof_oldest_intent_age_seconds{state=~"pending|queued"}) > 15 * 60
          unless max by (namespace, database, route) (sendproof_route_paused) == 1
          unless on (namespace, route) sendproof_endpoints
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ with $labels.database }}Database {{ . }}: {{ end }}An intent of route {{ $labels.route }} has waited for {{ $value | humanizeDuration }}."
          runbook_url: https://runbook.example/sendproof#sendproofbacklogaging

      - alert: SendproofIntentsHeld
        expr: max by (namespace, database, route) (sendproof_intents{state="held"}) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ with $labels.database }}Database {{ . }}: {{ end }}Policy holds {{ $value | humanize }} of route {{ $labels.route }}."
          runbook_url: https://runbook.example/sendproof#sendproofintentsheld

      - alert: SendproofBreakerOpen
        expr: |
          max by (namespace, database, route) (sendproof_breakers_open) > 0
          unless on (namespace, route) sendproof_endpoints
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ with $labels.database }}Database {{ . }}: {{ end }}Route {{ $labels.route }} has open breakers: {{ $value | humanize }}."
          runbook_url: https://runbook.example/sendproof#sendproofbreakeropen

      - alert: SendproofAccountRefused
        expr: max by (namespace, database, route) (sendproof_account_refused) == 1
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: "{{ with $labels.database }}Database {{ . }}: {{ end }}The provider refuses the credential, quota or account of route {{ $labels.route }}."
          runbook_url: https://runbook.example/sendproof#sendproofaccountrefused

      - alert: SendproofCredentialFailing
        expr: max by (namespace, database, route) (sendproof_credential_failing) == 1
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: "{{ with $labels.database }}Database {{ . }}: {{ end }}A worker cannot get a token or keys for route {{ $labels.route }}, and sends nothing on it."
          runbook_url: https://runbook.example/sendproof#sendproofcredentialfailing

      - alert: SendproofDispatchStopped
        expr: |
          max by (namespace, database, route) (sendproof_oldest_intent_age_seconds{state=~"pending|queued"}) > 60
          and on (namespace, database) sum by (namespace, database) (rate(sendproof_errors_total{task=~"dispatch|publish|intake|worker"}[2m])) > 0
          unless sum by (namespace, database, route) (rate(sendproof_attempts_total[2m])) > 0
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: "{{ with $labels.database }}Database {{ . }}: {{ end }}Route {{ $labels.route }} has intents waiting, and errors keep it from making any attempt."
          runbook_url: https://runbook.example/sendproof#sendproofdispatchstopped

      - alert: SendproofDoubtCapReached
        expr: max by (namespace, database, route) (sendproof_intents_waiting{cause="max_unresolved"}) > 0
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: "{{ with $labels.database }}Database {{ . }}: {{ end }}Route {{ $labels.route }} is at its max_unresolved, and {{ $value | humanize }} wait."
          runbook_url: https://runbook.example/sendproof#sendproofdoubtcapreached

      # On a `webhooks` route, only the route's own rate is the operator's to mend.
      - alert: SendproofIntentsWaiting
        expr: |
          max by (namespace, database, route, cause) (sendproof_intents_waiting{cause!~"account|breaker|max_unresolved"}) > 0
          and on (namespace, database, route) sendproof_oldest_intent_age_seconds{state=~"pending|queued"} > 15 * 60
          unless on (namespace, database, route, cause)
            (sendproof_intents_waiting{cause!="rate"} and on (namespace, route) sendproof_endpoints)
        for: 5m
        labels:
          severity: info
        annotations:
          summary: "{{ with $labels.database }}Database {{ . }}: {{ end }}Route {{ $labels.route }} has {{ $value | humanize }} waiting for {{ $labels.cause }}."
          runbook_url: https://runbook.example/sendproof#sendproofintentswaiting

      - alert: SendproofOldSnapshot
        expr: max by (namespace, database) (sendproof_oldest_snapshot_age_seconds) > 30 * 60
        labels:
          severity: warning
        annotations:
          summary: "{{ with $labels.database }}Database {{ . }}: {{ end }}A transaction has held back vacuum for {{ $value | humanizeDuration }}."
          runbook_url: https://runbook.example/sendproof#sendproofoldsnapshot

      - alert: SendproofAttemptsFailing
        expr: |
          sum by (namespace, database, route) (rate(sendproof_attempts_total{verdict!="acknowledged"}[10m]))
            / sum by (namespace, database, route) (rate(sendproof_attempts_total[10m]))
          > 0.25
          and sum by (namespace, database, route) (increase(sendproof_attempts_total{verdict!="acknowledged"}[10m])) >= 5
          unless on (namespace, route) sendproof_endpoints
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ with $labels.database }}Database {{ . }}: {{ end }}{{ $value | humanizePercentage }} of the attempts of route {{ $labels.route }} are not acknowledged."
          runbook_url: https://runbook.example/sendproof#sendproofattemptsfailing

      # No floor on the count: on a quiet route, one failed intent is worth hearing of.
      - alert: SendproofIntentsFailing
        expr: |
          sum by (namespace, database, route) (rate(sendproof_transitions_total{state="failed"}[30m]))
            / sum by (namespace, database, route) (rate(sendproof_transitions_total{state=~"failed|acknowledged"}[30m]))
          > 0.05
          unless on (namespace, route) sendproof_endpoints
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ with $labels.database }}Database {{ . }}: {{ end }}{{ $value | humanizePercentage }} of the intents of route {{ $labels.route }} end as failed."
          runbook_url: https://runbook.example/sendproof#sendproofintentsfailing

      # A route that no process has any longer has no worker gauge, and shows only by what waits for it.
      - alert: SendproofRouteWithoutWorker
        expr: |
          max by (namespace, database, route) (sendproof_route_workers) == 0
          or (
            max by (namespace, database, route) (sendproof_intents{state=~"pending|queued|held"}) > 0
            unless max by (namespace, database, route) (sendproof_route_workers)
          )
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "{{ with $labels.database }}Database {{ . }}: {{ end }}No worker serves route {{ $labels.route }}."
          runbook_url: https://runbook.example/sendproof#sendproofroutewithoutworker

  - name: sendproof.endpoints
    rules:
      - alert: SendproofEndpointsUnreadable
        expr: sum by (namespace, database, route) (increase(sendproof_endpoints_unreadable_total[5m])) > 0
        labels:
          severity: critical
        annotations:
          summary: "{{ with $labels.database }}Database {{ . }}: {{ end }}A worker lacks the secrets_key of some endpoints of route {{ $labels.route }}, and sends them nothing."
          runbook_url: https://runbook.example/sendproof#sendproofendpointsunreadable

      # Customers cannot see a pause, and cannot end it.
      - alert: SendproofEndpointsPaused
        expr: |
          max by (namespace, database, route) (sendproof_route_paused) == 1
          and on (namespace, route) sendproof_endpoints
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ with $labels.database }}Database {{ . }}: {{ end }}Route {{ $labels.route }} is paused, so no customer gets its webhooks."
          runbook_url: https://runbook.example/sendproof#sendproofendpointspaused

      # Customers do not all break at once. It takes a rise, since some endpoints are always failing.
      - alert: SendproofEndpointsUnreachable
        expr: |
          max by (namespace, database, route) (sendproof_endpoints{health="failing"})
            - min by (namespace, database, route) (min_over_time(sendproof_endpoints{health="failing"}[6h]))
          >= 10
          unless sum by (namespace, database, route) (rate(sendproof_attempts_total{verdict="acknowledged"}[10m])) > 0
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "{{ with $labels.database }}Database {{ . }}: {{ end }}{{ $value | humanize }} more endpoints of route {{ $labels.route }} are failing, and none accepts anything."
          runbook_url: https://runbook.example/sendproof#sendproofendpointsunreachable

  - name: sendproof.servers
    rules:
      # A failover takes less. One relay that is cut off by itself raises SendproofTaskFailing.
      - alert: SendproofDatabaseDown
        expr: max by (namespace, database) (sendproof_database_up) == 0
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: "{{ with $labels.database }}Database {{ . }}: {{ end }}No relay can read the database."
          runbook_url: https://runbook.example/sendproof#sendproofdatabasedown

      - alert: SendproofBrokerBlocked
        expr: max by (namespace) (sendproof_broker_blocked) == 1
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: RabbitMQ has a memory or disk alarm, and takes no tickets.
          runbook_url: https://runbook.example/sendproof#sendproofbrokerblocked

      - alert: SendproofBrokerUnreachable
        expr: min by (namespace, role) (sendproof_broker_connected) == 0
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "A {{ $labels.role }} cannot reach RabbitMQ."
          runbook_url: https://runbook.example/sendproof#sendproofbrokerunreachable

      # One such ticket may only have outlived its record.
      - alert: SendproofForeignTickets
        expr: sum by (namespace, database, route) (increase(sendproof_foreign_tickets_total[10m])) > 2
        labels:
          severity: warning
        annotations:
          summary: "{{ with $labels.database }}Database {{ . }}: {{ end }}Route {{ $labels.route }} gets tickets from another installation."
          runbook_url: https://runbook.example/sendproof#sendproofforeigntickets

      - alert: SendproofTaskFailing
        expr: sum by (namespace, database, task) (rate(sendproof_errors_total{task!="credential"}[5m])) > 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ with $labels.database }}Database {{ . }}: {{ end }}The {{ $labels.task }} task keeps failing to use PostgreSQL or RabbitMQ."
          runbook_url: https://runbook.example/sendproof#sendprooftaskfailing

      # `absent` alone would let one healthy installation hide another.
      - alert: SendproofGaugesAbsent
        expr: |
          (
            count by (namespace) (count_over_time(sendproof_build_info[6h]))
            unless count by (namespace) (sendproof_intents)
          )
          or on () absent(sendproof_intents)
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: No relay reports the database's gauges, so unresolved intents would go unseen.
          runbook_url: https://runbook.example/sendproof#sendproofgaugesabsent

  # While a rollout lasts, old pods read a file that was written for the new ones.
  - name: sendproof.configuration
    rules:
      - alert: SendproofConfigFaulty
        expr: min by (namespace) (sendproof_config_valid) == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: A process refuses its changed configuration, and could not start again with it.
          runbook_url: https://runbook.example/sendproof#sendproofconfigfaulty

      - alert: SendproofConfigNeedsRestart
        expr: max by (namespace) (sendproof_config_needs_restart) == 1
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: A process has a changed setting that takes effect only after a restart.
          runbook_url: https://runbook.example/sendproof#sendproofconfigneedsrestart
