# It has no keys, and can move an alias: the network policies let only the registry, scheduler and training reach it.
apiVersion: apps/v1
kind: Deployment
metadata: {name: mlflow}
spec:
  selector:
    matchLabels: {app: mlflow}
  template:
    metadata:
      labels: {app: mlflow}
    spec:
      containers:
        - name: main
          image: tenuto
          workingDir: /tmp
          command:
            - mlflow
            - server
            - --host=0.0.0.0
            - --port=5000
            - --workers=2
            - --allowed-hosts=mlflow:5000,localhost:5000,127.0.0.1:5000
          envFrom:
            - configMapRef: {name: stores}
            - configMapRef: {name: mlflow}
            - secretRef: {name: mlflow}
          ports: [{name: http, containerPort: 5000}]
          startupProbe: {httpGet: {path: /health, port: http}, periodSeconds: 5, failureThreshold: 60}
          livenessProbe: {httpGet: {path: /health, port: http}, timeoutSeconds: 5, failureThreshold: 6}
          readinessProbe: {httpGet: {path: /health, port: http}, timeoutSeconds: 5}
          resources:
            requests: {cpu: 250m, memory: 1Gi}
            limits: {cpu: "2", memory: 2Gi}
---
apiVersion: v1
kind: Service
metadata: {name: mlflow}
spec:
  selector: {app: mlflow}
  ports: [{name: http, port: 5000, targetPort: http}]
