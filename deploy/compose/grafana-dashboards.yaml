apiVersion: 1
providers:
  - name: sendproof
    type: file
    options: {path: /etc/grafana/dashboards}
