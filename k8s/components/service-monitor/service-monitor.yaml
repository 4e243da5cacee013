apiVersion: v1
kind: Service
metadata:
  name: xgate-metrics
  labels:
    app.kubernetes.io/name: xgate
    app.kubernetes.io/component: metrics
spec:
  clusterIP: None
  selector:
    app.kubernetes.io/name: xgate
  ports:
    - {name: metrics, port: 9464, targetPort: metrics}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: xgate
spec:
  # The alerts and the dashboard look for job="xgate".
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels:
      app.kubernetes.io/name: xgate
      app.kubernetes.io/component: metrics
  endpoints:
    # The operator adds a `service` label of its own, which must not displace xgate's.
    - {port: metrics, interval: 15s, honorLabels: true}
