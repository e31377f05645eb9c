# A stack for trying sendproof out: its passwords are no secret, and its ports are open on loopback only.
name: sendproof

x-sendproof: &sendproof
  build: ../..
  environment:
    SENDPROOF_DATABASE_URL: postgres://sendproof:sendproof@postgres/sendproof
    SENDPROOF_AMQP_URL: amqp://sendproof:sendproof@rabbitmq
    ORDERS_URL: ${ORDERS_URL:?set ORDERS_URL to the endpoint of the route "orders"}
  volumes:
    # The folder: an editor replaces the file, which a mount of the file alone would not follow.
    - .:/etc/sendproof:ro
  extra_hosts: ["host.docker.internal:host-gateway"]
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-serving: &serving
  <<: *sendproof
  restart: unless-stopped
  depends_on:
    migrate: {condition: service_completed_successfully}
    rabbitmq: {condition: service_started}

services:
  postgres:
    image: docker.io/library/postgres:18
    environment: {POSTGRES_USER: sendproof, POSTGRES_PASSWORD: sendproof}
    ports: ["127.0.0.1:5432:5432"]
    volumes: ["postgres:/var/lib/postgresql"]
    restart: unless-stopped
    healthcheck:
      # Over TCP, which the server that runs during the first start does not answer.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, sendproof]
      interval: 2s
      retries: 30

  rabbitmq:
    image: docker.io/library/rabbitmq:4.2
    # Its data is kept under its host name.
    hostname: rabbitmq
    environment: {RABBITMQ_DEFAULT_USER: sendproof, RABBITMQ_DEFAULT_PASS: sendproof}
    volumes: ["rabbitmq:/var/lib/rabbitmq"]
    restart: unless-stopped

  migrate:
    <<: *sendproof
    command: [migrate]
    depends_on:
      postgres: {condition: service_healthy}

  relay:
    <<: *serving
    command: [relay]

  worker:
    <<: *serving
    command: [worker]
    # The longest timeout in sendproof.toml, plus 15 s.
    stop_grace_period: 45s

  api:
    <<: *serving
    command: [api]
    ports: ["127.0.0.1:8464:8464"]

  prometheus:
    image: docker.io/prom/prometheus:v3.5.0
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./prometheus.yaml:/etc/prometheus/prometheus.yml:ro
      - ../../charts/sendproof/files/alerts.yaml:/etc/prometheus/alerts.yaml:ro
      - prometheus:/prometheus
    restart: unless-stopped

  grafana:
    image: docker.io/grafana/grafana:12.1.0
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/sendproof.json
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./grafana-datasources.yaml:/etc/grafana/provisioning/datasources/sendproof.yaml:ro
      - ./grafana-dashboards.yaml:/etc/grafana/provisioning/dashboards/sendproof.yaml:ro
      - ../../dashboards:/etc/grafana/dashboards:ro
    restart: unless-stopped

volumes:
  postgres:
  rabbitmq:
  prometheus:
