# For docs/tutorial.md, which copies alerts.yaml here. The intervals are short so that nobody waits.
global:
  scrape_interval: 1s
  evaluation_interval: 1s
rule_files: [alerts.yaml]
scrape_configs:
  - job_name: sendproof
    static_configs:
      - targets: ["127.0.0.1:9464"]
