# The API serves every service's figures from the ledger, so there is one target.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [../alerts.yml]

scrape_configs:
  - job_name: tenuto
    static_configs:
      - targets: ["ray-head:8000"]
