apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: xgate
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: xgate
