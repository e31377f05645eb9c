global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yaml]

scrape_configs:
  - job_name: sendproof
    # A service's name resolves to every one of its replicas.
    dns_sd_configs:
      - {names: [relay, worker, api], type: A, port: 9464, refresh_interval: 10s}
