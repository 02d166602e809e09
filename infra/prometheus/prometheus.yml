global:
  scrape_interval: 30s
  evaluation_interval: 30s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: mailpane
    scrape_timeout: 25s
    authorization:
      credentials_file: /run/secrets/metrics_key
    # Any node answers for all of them. Scraping each would count everything several times.
    static_configs:
      - targets: ["nodes:8000"]
