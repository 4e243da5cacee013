# Everything, for a cluster that has an Ingress controller and the Prometheus Operator.
# Copy this directory, change the image and the address, and drop the components you don't need.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: xgate
resources:
  - ../../base
components:
  - ../../components/ingress
  - ../../components/service-monitor
  - ../../components/redis
images:
  - name: xgate
    newName: registry.example.org/xgate
    newTag: 0.1.0
configMapGenerator:
  - name: xgate-settings
    behavior: merge
    literals:
      - XGATE_PUBLIC_URL=https://xgate.example.org
      # For company sign-in. XGATE_OIDC_CLIENT_SECRET goes in the Secret xgate-env.
      # - XGATE_OIDC_ISSUER=https://login.example.org
      # - XGATE_OIDC_CLIENT_ID=xgate
# The Ingress takes its host from that address.
replacements:
  - source:
      kind: ConfigMap
      name: xgate-settings
      fieldPath: data.XGATE_PUBLIC_URL
      options: {delimiter: /, index: 2}
    targets:
      - select: {kind: Ingress}
        fieldPaths: [spec.rules.0.host, spec.tls.0.hosts.0]
