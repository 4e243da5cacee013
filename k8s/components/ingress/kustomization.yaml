# An Ingress with TLS, at the host of the setting XGATE_PUBLIC_URL.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - ingress.yaml
replacements:
  - source:
      kind: ConfigMap
      name: xgate-settings
      fieldPath: data.XGATE_PUBLIC_URL
      options: {delimiter: /, index: 2}
    targets:
      - select: {kind: Ingress}
        fieldPaths: [spec.rules.0.host, spec.tls.0.hosts.0]
