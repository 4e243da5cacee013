apiVersion: v1
kind: Service
metadata:
  name: xgate
  labels:
    app.kubernetes.io/name: xgate
spec:
  selector:
    app.kubernetes.io/name: xgate
  # Metrics name tenants, so their port is left out: no change of type can publish it.
  ports:
    - {name: http, port: 80, targetPort: http}
