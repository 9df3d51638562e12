# The services beside the endpoints. They talk only through the ledger, so none has a Service.
apiVersion: apps/v1
kind: Deployment
metadata: {name: registry}
spec:
  selector:
    matchLabels: {app: registry}
  template:
    metadata:
      labels: {app: registry}
    spec:
      containers:
        - name: main
          image: tenuto
          command: [tenuto, service, registry, --host, 0.0.0.0]
          envFrom: [{configMapRef: {name: stores}}, {secretRef: {name: stores}}]
          ports: [{name: http, containerPort: 8001}]
          startupProbe: {httpGet: {path: /healthz, port: http}, periodSeconds: 5, failureThreshold: 60}
          livenessProbe: {httpGet: {path: /healthz, port: http}, timeoutSeconds: 5, failureThreshold: 6}
          readinessProbe: {httpGet: {path: /readyz, port: http}, timeoutSeconds: 5}
          resources:
            requests: {cpu: 100m, memory: 512Mi}
            limits: {cpu: "1", memory: 2Gi}
          volumeMounts:
            - {name: workspace, mountPath: /workspace}
            - {name: params, mountPath: /workspace/params.yaml, subPath: params.yaml}
      volumes:
        - {name: workspace, emptyDir: {}}
        - {name: params, configMap: {name: params}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: monitor}
spec:
  selector:
    matchLabels: {app: monitor}
  template:
    metadata:
      labels: {app: monitor}
    spec:
      containers:
        - name: main
          image: tenuto
          command: [tenuto, service, monitor, --host, 0.0.0.0]
          envFrom: [{configMapRef: {name: stores}}, {secretRef: {name: stores}}]
          ports: [{name: http, containerPort: 8001}]
          startupProbe: {httpGet: {path: /healthz, port: http}, periodSeconds: 5, failureThreshold: 60}
          livenessProbe: {httpGet: {path: /healthz, port: http}, timeoutSeconds: 5, failureThreshold: 6}
          readinessProbe: {httpGet: {path: /readyz, port: http}, timeoutSeconds: 5}
          resources:
            requests: {cpu: 100m, memory: 512Mi}
            limits: {cpu: "1", memory: 2Gi}
          volumeMounts:
            - {name: workspace, mountPath: /workspace}
            - {name: params, mountPath: /workspace/params.yaml, subPath: params.yaml}
      volumes:
        - {name: workspace, emptyDir: {}}
        - {name: params, configMap: {name: params}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: transcriber}
spec:
  selector:
    matchLabels: {app: transcriber}
  template:
    metadata:
      labels: {app: transcriber}
    spec:
      containers:
        - name: main
          image: tenuto-transcriber
          command: [tenuto, service, transcriber, --host, 0.0.0.0]
          envFrom: [{configMapRef: {name: stores}}, {secretRef: {name: stores}}]
          ports: [{name: http, containerPort: 8001}]
          startupProbe: {httpGet: {path: /healthz, port: http}, periodSeconds: 5, failureThreshold: 60}
          livenessProbe: {httpGet: {path: /healthz, port: http}, timeoutSeconds: 5, failureThreshold: 6}
          readinessProbe: {httpGet: {path: /readyz, port: http}, timeoutSeconds: 5}
          resources:
            requests: {cpu: "1", memory: 4Gi}
            limits: {cpu: "4", memory: 8Gi}
          volumeMounts:
            - {name: workspace, mountPath: /workspace}
            - {name: params, mountPath: /workspace/params.yaml, subPath: params.yaml}
      volumes:
        - {name: workspace, emptyDir: {}}
        - {name: params, configMap: {name: params}}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: scheduler}
spec:
  serviceName: scheduler
  selector:
    matchLabels: {app: scheduler}
  template:
    metadata:
      labels: {app: scheduler, tenuto/ray: serving}  # while it retrains, it is a node of that cluster
    spec:
      initContainers:
        - name: clone
          image: tenuto
          command:
            - sh
            - -ec
            - |
              test -d clone && exit
              umask 077
              rm -rf partial
              git clone "$WORKSPACE_URL" partial
              dvc --cd partial pull data/raw.dvc
              dvc --cd partial pull --allow-missing  # until the first training, the pipeline has no outputs
              mv partial clone
          envFrom: &environment
            - configMapRef: {name: stores}
            - configMapRef: {name: git}
            - secretRef: {name: stores}
            - secretRef: {name: git}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          resources:
            requests: {cpu: 250m, memory: 512Mi}
            limits: {cpu: "2", memory: 2Gi}
          volumeMounts:
            - {name: workspace, mountPath: /workspace}
            - {name: cache, mountPath: /cache}
            - {name: tmp, mountPath: /tmp}
      containers:
        - name: main
          image: tenuto
          workingDir: /workspace/clone
          command: [tenuto, service, scheduler, --host, 0.0.0.0]
          envFrom: *environment
          env:
            - {name: RAY_ADDRESS, value: "tenuto-head-svc:6379"}
            - {name: RAY_AUTH_MODE, value: token}
            - {name: RAY_AUTH_TOKEN, valueFrom: {secretKeyRef: {name: ray, key: auth_token}}}
          ports: [{name: http, containerPort: 8001}]
          startupProbe: {httpGet: {path: /healthz, port: http}, periodSeconds: 5, failureThreshold: 60}
          livenessProbe: {httpGet: {path: /healthz, port: http}, timeoutSeconds: 5, failureThreshold: 6}
          readinessProbe: {httpGet: {path: /readyz, port: http}, timeoutSeconds: 5}
          resources:
            requests: {cpu: 500m, memory: 4Gi}
            limits: {cpu: "2", memory: 8Gi}
          volumeMounts:
            - {name: workspace, mountPath: /workspace}
            - {name: shm, mountPath: /dev/shm}
      volumes:
        - {name: shm, emptyDir: {medium: Memory}}
  volumeClaimTemplates:
    - metadata: {name: workspace}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 100Gi}
