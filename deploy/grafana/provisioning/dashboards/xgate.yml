apiVersion: 1
providers:
  - name: xgate
    type: file
    options: {path: /etc/grafana/dashboards}
