# Scrapes `tenuto up` on its default port: prometheus --config.file infra/prometheus.yml
scrape_configs:
  - job_name: tenuto
    scrape_interval: 15s
    static_configs:
      - targets: ["127.0.0.1:8000"]
