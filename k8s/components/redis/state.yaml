apiVersion: v1
kind: Service
metadata:
  name: xgate-redis
spec:
  selector:
    app.kubernetes.io/name: xgate-redis
    app.kubernetes.io/component: state
  ports:
    - {name: redis, port: 6379}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: xgate-redis
spec:
  serviceName: xgate-redis
  selector:
    matchLabels:
      app.kubernetes.io/name: xgate-redis
      app.kubernetes.io/component: state
  template:
    metadata:
      labels:
        app.kubernetes.io/name: xgate-redis
        app.kubernetes.io/component: state
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 999
        runAsGroup: 1000
        fsGroup: 1000
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: redis
          image: redis:8.8-alpine
          command: [redis-server, --requirepass, $(REDISCLI_AUTH)]
          args: [--dir, /data, --appendonly, "yes", --maxmemory, 512mb, --maxmemory-policy, noeviction]
          env:
            - name: REDISCLI_AUTH
              valueFrom:
                secretKeyRef: {name: xgate-redis, key: password}
          ports:
            - {name: redis, containerPort: 6379}
          readinessProbe:
            exec:
              command: [sh, -c, redis-cli ping | grep -q PONG]
            periodSeconds: 2
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 1280Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: data, mountPath: /data}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 4Gi}
