# The one file to edit: the image, the settings and the components. Then: kubectl apply -k k8s
# It needs two Secrets, which docs/operations.md shows how to make.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: xgate
resources:
  - base
components:
  # - components/ingress
  # - components/service-monitor
  # - components/redis
images:
  - name: xgate
    newName: registry.example.org/xgate # where you pushed the image
    newTag: 0.1.0
configMapGenerator:
  # Settings that are not secret.
  - name: xgate-settings
    behavior: merge
    literals:
      # The public address, which turns sign-in on. The Ingress needs it.
      # - XGATE_PUBLIC_URL=https://xgate.example.org
      # For company sign-in. XGATE_OIDC_CLIENT_SECRET goes in the Secret xgate-env.
      # - XGATE_OIDC_ISSUER=https://login.example.org
      # - XGATE_OIDC_CLIENT_ID=xgate
