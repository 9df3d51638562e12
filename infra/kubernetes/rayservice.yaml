# KubeRay puts the API behind the Service tenuto-serve-svc, and the head behind tenuto-head-svc.
apiVersion: ray.io/v1
kind: RayService
metadata: {name: tenuto}
spec:
  serveConfigV2: kustomize puts serve.yaml here
  rayClusterConfig:
    rayVersion: 2.61.0
    authOptions: {mode: token, secretName: ray}  # named, so that the scheduler can join
    headGroupSpec:
      rayStartParams: {num-cpus: "0", dashboard-host: 0.0.0.0}
      template:
        metadata: &metadata
          labels: {tenuto/ray: serving}
        spec:
          <<: &pod
            automountServiceAccountToken: false
            enableServiceLinks: false
            securityContext:
              runAsNonRoot: true
              runAsUser: 10001
              runAsGroup: 10001
              fsGroup: 10001
              seccompProfile: {type: RuntimeDefault}
            volumes:
              - {name: cache, emptyDir: {}}
              - {name: tmp, emptyDir: {}}
              - {name: workspace, emptyDir: {}}
          containers:
            - <<: &node
                name: ray
                image: tenuto
                envFrom: [{configMapRef: {name: stores}}, {secretRef: {name: stores}}]
                securityContext:
                  allowPrivilegeEscalation: false
                  readOnlyRootFilesystem: true
                  capabilities: {drop: [ALL]}
                startupProbe: {httpGet: {path: /api/healthz, port: 52365}, periodSeconds: 5, failureThreshold: 60}
                livenessProbe: {httpGet: {path: /api/healthz, port: 52365}, timeoutSeconds: 5, failureThreshold: 12}
                volumeMounts:
                  - {name: cache, mountPath: /cache}
                  - {name: tmp, mountPath: /tmp}
                  - {name: workspace, mountPath: /workspace}
              ports:
                - {name: gcs-server, containerPort: 6379}
                - {name: dashboard, containerPort: 8265}
                - {name: serve, containerPort: 8000}
              readinessProbe: {httpGet: {path: /api/healthz, port: 52365}, timeoutSeconds: 5}
              resources:
                requests: {cpu: "2", memory: 8Gi}
                limits: {cpu: "2", memory: 8Gi}
    workerGroupSpecs:
      - groupName: cpu
        replicas: 2
        minReplicas: 2
        maxReplicas: 2
        rayStartParams: {}
        template:
          metadata: *metadata
          spec:
            <<: *pod
            containers:
              - <<: *node
                ports: [{name: serve, containerPort: 8000}]
                # Serve's proxy, and not /readyz: that waits for a champion, which needs this cluster to train on.
                # A worker that has no replica has no proxy either, so it is not ready, and gets no requests.
                readinessProbe: {httpGet: {path: /-/healthz, port: serve}, periodSeconds: 5, timeoutSeconds: 5}
                resources:
                  requests: {cpu: "4", memory: 8Gi}
                  limits: {cpu: "4", memory: 8Gi}
