# Scrapes `tenuto up` on its default port: prometheus --config.file infra/prometheus.yml
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: tenuto
    static_configs:
      - targets: ["127.0.0.1:8000"]
