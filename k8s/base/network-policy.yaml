apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: xgate
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: xgate
  policyTypes: [Ingress, Egress]
  ingress:
    # Calls need a key, wherever they come from.
    - ports:
        - {port: 8080}
    # Metrics need none, and name tenants.
    - ports:
        - {port: 9464}
      from:
        - namespaceSelector:
            matchLabels:
              kubernetes.io/metadata.name: monitoring
  egress:
    - ports:
        - {port: 53, protocol: UDP}
        - {port: 53, protocol: TCP}
    # Redis: plain, over TLS, and Sentinel.
    - ports:
        - {port: 6379}
        - {port: 6380}
        - {port: 26379}
    # The sources, which are all public. A private proxy or sign-in issuer needs its own rule.
    - ports:
        - {port: 443}
      to:
        - ipBlock:
            cidr: 0.0.0.0/0
            except: [10.0.0.0/8, 100.64.0.0/10, 169.254.0.0/16, 172.16.0.0/12, 192.168.0.0/16]
        - ipBlock:
            cidr: 2000::/3
