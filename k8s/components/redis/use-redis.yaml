apiVersion: apps/v1
kind: Deployment
metadata:
  name: xgate
spec:
  template:
    spec:
      containers:
        - name: xgate
          env:
            - name: REDIS_PASSWORD
              valueFrom:
                secretKeyRef: {name: xgate-redis, key: password}
            - name: XGATE_REDIS_URL
              value: redis://:$(REDIS_PASSWORD)@xgate-redis:6379
              valueFrom: null
            - name: XGATE_CACHE_REDIS_URL
              value: redis://:$(REDIS_PASSWORD)@xgate-redis-cache:6379
