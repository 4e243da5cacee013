# One Chrome for one X account, at cdp_url = "http://xgate-chrome:9222". Build its image from
# deploy/chrome, and name it under `images` as xgate-chrome. docs/account.md has the rest.
#
# Whoever reaches that port owns the account, and only the NetworkPolicy keeps others out.
# Do not use this on a cluster that does not enforce such policies.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - chrome.yaml
  - network-policy.yaml
