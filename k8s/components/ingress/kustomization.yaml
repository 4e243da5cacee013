# An Ingress with TLS. overlays/full shows how to give it your host name.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - ingress.yaml
