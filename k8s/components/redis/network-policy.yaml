apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: xgate-redis
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: xgate-redis
  policyTypes: [Ingress, Egress]
  ingress:
    - ports:
        - {port: 6379}
      from:
        - podSelector:
            matchLabels:
              app.kubernetes.io/name: xgate
