# A state Redis and a cache Redis, one pod each. Their password is the key `password` of the
# Secret xgate-redis. It goes into an address, so use letters and digits only.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - state.yaml
  - cache.yaml
  - network-policy.yaml
patches:
  - path: use-redis.yaml
