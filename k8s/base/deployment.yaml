apiVersion: apps/v1
kind: Deployment
metadata:
  name: xgate
  labels:
    app.kubernetes.io/name: xgate
spec:
  # No replica count: the autoscaler owns it, and an apply must not reset it.
  minReadySeconds: 5
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels:
      app.kubernetes.io/name: xgate
  template:
    metadata:
      labels:
        app.kubernetes.io/name: xgate
    spec:
      automountServiceAccountToken: false
      # Service links are variables named XGATE_..., which would pass for settings.
      enableServiceLinks: false
      # The pause below, a Grok run (180 s), and the check of its citations.
      terminationGracePeriodSeconds: 255
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: xgate
        - topologyKey: topology.kubernetes.io/zone
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: xgate
      containers:
        - name: xgate
          image: xgate
          ports:
            - {name: http, containerPort: 8080}
            - {name: metrics, containerPort: 9464}
          envFrom:
            - configMapRef: {name: xgate-settings}
            - secretRef: {name: xgate-env, optional: true}
          env:
            # Required: without a shared Redis, each pod would count limits by itself.
            - name: XGATE_REDIS_URL
              valueFrom:
                secretKeyRef: {name: xgate-env, key: XGATE_REDIS_URL}
          # Neither probe depends on Redis or a source: their outage must not take pods away.
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 1
            failureThreshold: 60
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 3
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 10
            timeoutSeconds: 5
          lifecycle:
            # Keep serving while balancers learn that this pod is leaving.
            preStop:
              exec:
                command: [sleep, "15"]
          resources:
            # No CPU limit: a replica uses one core at most, and throttling only adds latency.
            requests: {cpu: 500m, memory: 256Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            # The directory, with no subPath, so that a changed Secret reaches running pods.
            - {name: tenants, mountPath: /etc/xgate, readOnly: true}
            - {name: home, mountPath: /var/lib/xgate}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: tenants
          secret: {secretName: xgate-tenants}
        - name: home
          emptyDir: {sizeLimit: 256Mi}
        - name: tmp
          emptyDir: {sizeLimit: 256Mi}
