apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: xgate-chrome
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: xgate-chrome
  policyTypes: [Ingress, Egress]
  ingress:
    - ports:
        - {port: 9222}
      from:
        - podSelector:
            matchLabels:
              app.kubernetes.io/name: xgate
  egress:
    - ports:
        - {port: 53, protocol: UDP}
        - {port: 53, protocol: TCP}
    # X, and nothing inside the cluster.
    - ports:
        - {port: 443}
      to:
        - ipBlock:
            cidr: 0.0.0.0/0
            except: [10.0.0.0/8, 100.64.0.0/10, 169.254.0.0/16, 172.16.0.0/12, 192.168.0.0/16]
        - ipBlock:
            cidr: 2000::/3
---
# Adds to the gateway's own policy.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: xgate-to-chrome
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: xgate
  policyTypes: [Egress]
  egress:
    - ports:
        - {port: 9222}
      to:
        - podSelector:
            matchLabels:
              app.kubernetes.io/name: xgate-chrome
