apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - namespace.yaml
  - deployment.yaml
  - service.yaml
  - autoscaler.yaml
  - disruption-budget.yaml
  - network-policy.yaml
configMapGenerator:
  # Settings that are not secret. A change here renames the map, which restarts the pods.
  - name: xgate-settings
    literals:
      - XGATE_TENANTS_FILE=/etc/xgate/xgate.toml
      # Every call needs a key, so the Service may go by any name.
      - XGATE_ALLOWED_HOSTS=*
