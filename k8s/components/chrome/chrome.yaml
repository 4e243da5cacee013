apiVersion: v1
kind: Service
metadata:
  name: xgate-chrome
spec:
  selector:
    app.kubernetes.io/name: xgate-chrome
  ports:
    - {name: debugging, port: 9222}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: xgate-chrome
spec:
  serviceName: xgate-chrome
  replicas: 1 # a profile serves one Chrome
  selector:
    matchLabels:
      app.kubernetes.io/name: xgate-chrome
  template:
    metadata:
      labels:
        app.kubernetes.io/name: xgate-chrome
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10002
        runAsGroup: 10002
        fsGroup: 10002
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: chrome
          image: xgate-chrome
          env:
            - {name: LISTEN_ON, value: 0.0.0.0}
          ports:
            - {name: debugging, containerPort: 9222}
          readinessProbe:
            tcpSocket: {port: debugging}
            periodSeconds: 5
          resources:
            requests: {cpu: 250m, memory: 768Mi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: profile, mountPath: /profile}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: tmp
          emptyDir: {sizeLimit: 1Gi}
  volumeClaimTemplates:
    - metadata:
        name: profile
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 2Gi}
