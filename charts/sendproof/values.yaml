nameOverride: ""
fullnameOverride: ""

image:
  # No image is published: build the Dockerfile and push it to your own registry.
  repository: sendproof
  # The chart's appVersion by default. A digest wins over the tag.
  tag: ""
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# A Secret of yours with the keys `database-url` and `amqp-url`.
# Each is used only where `config` gives no such URL. `config.databases` needs no `database-url`, and `run` no `amqp-url`.
existingSecret: sendproof

# sendproof.toml, as YAML. A secret is {secretKeyRef: {name: SECRET, key: KEY}}, {env: NAME} or {file: PATH}.
config:
  database: {}
  # In the place of `database`.
  databases: {}
  #   shop:
  #     url: {secretKeyRef: {name: shop-app, key: uri}}
  broker: {}
  routes: {}
  #   orders:
  #     url: https://api.example.com/orders
  #     headers:
  #       Authorization: {secretKeyRef: {name: orders, key: authorization}}

logLevel: info

# Serves /metrics and the probes. On an IPv6 cluster, the address is "[::]".
metrics:
  address: 0.0.0.0
  port: 9464

# For every pod, the migration's too. A role's `env`, `sidecars`, `podLabels` and `podAnnotations` add to these;
# its `nodeSelector`, `tolerations`, `affinity` and `priorityClassName` replace them.
env: []
envFrom: []
# Containers beside sendproof's, such as a database proxy. They get `securityContext` unless they have their own.
sidecars: []
extraVolumes: []
extraVolumeMounts: []
podLabels: {}
podAnnotations: {}
nodeSelector: {}
tolerations: []
affinity: {}
priorityClassName: ""
# An account of yours. sendproof never calls the Kubernetes API, so no token is mounted.
serviceAccountName: ""
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  seccompProfile: {type: RuntimeDefault}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}

# More objects for the release, such as an ExternalSecret. A string is a Helm template, and a map is taken as it is.
extraObjects: []

# The small mode: one Deployment of `sendproof run` in the place of the relays, the workers and the API's pods.
# It uses a broker only if config.broker.url is given.
run:
  enabled: false
  replicas: 1
  # As for `worker`.
  resources:
    requests: {cpu: 250m, memory: 256Mi}
  terminationGracePeriodSeconds: 0
  podDisruptionBudget: {enabled: true, maxUnavailable: 1}
  topologySpreadConstraints: []
  egress: []

relay:
  replicas: 2
  resources:
    requests: {cpu: 100m, memory: 64Mi}
  podDisruptionBudget: {enabled: true, maxUnavailable: 1}
  # Empty spreads the pods over nodes and zones where it can.
  topologySpreadConstraints: []
  # NetworkPolicy rules for this role, beside networkPolicy.egress.
  egress: []

worker:
  replicas: 2
  # No memory limit: a worker that is killed leaves its requests in doubt.
  resources:
    requests: {cpu: 250m, memory: 256Mi}
  # 0 means the longest route timeout plus 15 s. Less than that is refused.
  terminationGracePeriodSeconds: 0
  podDisruptionBudget: {enabled: true, maxUnavailable: 1}
  topologySpreadConstraints: []
  egress: []
  # Needs KEDA, and a Prometheus that scrapes the relays.
  autoscaling:
    enabled: false
    minReplicas: 2
    maxReplicas: 10
    prometheusUrl: ""
    # Queued and attempted intents for each worker.
    backlogPerWorker: 200
    # Replaces the query, which relies on the labels that the PodMonitor sets.
    query: ""

# The HTTP API, callbacks and the console. Its tokens go in config.api.tokens.
api:
  enabled: false
  replicas: 2
  # On metrics.address.
  port: 8464
  resources:
    requests: {cpu: 100m, memory: 64Mi}
  podDisruptionBudget: {enabled: true, maxUnavailable: 1}
  topologySpreadConstraints: []
  egress: []
  service: {type: ClusterIP, port: 80, annotations: {}}
  ingress:
    enabled: false
    className: ""
    host: ""
    # The pods speak plain HTTP, so give a certificate here unless TLS ends in front of the Ingress.
    tlsSecret: ""
    # [/v1/evidence] exposes only callbacks.
    paths: [/]
    annotations: {}
  # Needs the Gateway API. TLS ends at the Gateway.
  httpRoute:
    enabled: false
    parentRefs: []
    hostnames: []
    paths: [/]
    annotations: {}

migrations:
  enabled: true
  # Whether `helm upgrade` may migrate in a hook, before it changes anything. Otherwise an ordinary Job does it.
  hook: true
  # `url` and `password` of the schema's owner, where the pods use a lesser user.
  database: {}
  # The same for any of config.databases, by name.
  databases: {}
  backoffLimit: 3
  resources:
    requests: {cpu: 50m, memory: 32Mi}

# These two need the Prometheus operator. `labels` are what your Prometheus selects by.
podMonitor:
  enabled: false
  interval: 15s
  labels: {}
prometheusRule:
  enabled: false
  labels: {}
  # Added to every alert, for Alertmanager to route by. An alert keeps its own `severity`.
  alertLabels: {}
  # Where you publish docs/runbook.md.
  runbookUrl: https://runbook.example/sendproof

# A ConfigMap for Grafana's sidecar.
dashboard:
  enabled: false
  labels: {grafana_dashboard: "1"}
  annotations: {}

networkPolicy:
  enabled: false
  # Who may reach the metrics port. Empty admits the pods of this namespace.
  metricsFrom: []
  # The same for the API's port.
  apiFrom: []
  # Rules for PostgreSQL and RabbitMQ. With none here or in a role, that role's egress stays open.
  egress: []
