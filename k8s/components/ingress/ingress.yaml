# The controller must wait 60 s for a reply, and drop idle connections to pods within 650 s.
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: xgate
spec:
  tls:
    - hosts: [xgate.example.org]
      secretName: xgate-tls
  rules:
    - host: xgate.example.org
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service:
                name: xgate
                port: {name: http}
