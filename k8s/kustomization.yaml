# The gateway alone. It needs two Secrets, which docs/operations.md shows how to make.
# overlays/full adds an Ingress, a ServiceMonitor and Redis.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: xgate
resources:
  - base
images:
  - name: xgate
    newName: registry.example.org/xgate # where you pushed the image
    newTag: 0.1.0
