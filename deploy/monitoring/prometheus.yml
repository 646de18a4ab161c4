global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: qbound
    scheme: https
    tls_config:
      ca_file: /credentials/cert.pem
      server_name: qbound
    authorization:
      credentials_file: /credentials/read-only.token
    static_configs:
      - targets: ["qbound:7341"]
