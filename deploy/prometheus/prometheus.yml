global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - alerts.yml
  - /run/prometheus/replicas*.yml # written by start.sh

scrape_configs:
  - job_name: xgate
    # Docker's DNS lists the running replicas, so each one is scraped however many there are.
    dns_sd_configs:
      - {names: [xgate], type: A, port: 9464, refresh_interval: 10s}

# To be told of alerts, name your Alertmanager:
# alerting:
#   alertmanagers:
#     - static_configs:
#         - targets: ["alertmanager.example.org:9093"]
