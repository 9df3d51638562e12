# Trains in a fresh clone, on a Ray cluster that lasts as long as the job.
apiVersion: ray.io/v1
kind: RayJob
metadata: {name: train}
spec:
  # `tenuto sweep NAME` or `tenuto retrain` fits in place of `tenuto train`. The push keeps the new dvc.lock.
  entrypoint: cd /workspace/clone && dvc pull --allow-missing && tenuto train && git push
  submissionMode: HTTPMode
  activeDeadlineSeconds: 43200
  shutdownAfterJobFinishes: true
  ttlSecondsAfterFinished: 600  # to read the logs in
  rayClusterSpec:
    rayVersion: 2.61.0
    authOptions: {mode: token}  # KubeRay draws a token for this cluster
    headGroupSpec:
      rayStartParams: {num-cpus: "0", dashboard-host: 0.0.0.0}
      template:
        metadata: &metadata
          labels: {tenuto/ray: training}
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
          initContainers:
            - <<: &container
                image: tenuto
                securityContext:
                  allowPrivilegeEscalation: false
                  readOnlyRootFilesystem: true
                  capabilities: {drop: [ALL]}
                volumeMounts:
                  - {name: cache, mountPath: /cache}
                  - {name: tmp, mountPath: /tmp}
                  - {name: workspace, mountPath: /workspace}
              name: clone
              command: [sh, -ec, 'rm -rf clone; git clone "$WORKSPACE_URL" clone']
              envFrom: [{configMapRef: {name: git}}, {secretRef: {name: git}}]
              resources:
                requests: {cpu: 100m, memory: 128Mi}
                limits: {cpu: "1", memory: 512Mi}
          containers:
            - <<: *container
              name: ray
              envFrom:
                - configMapRef: {name: stores}
                - configMapRef: {name: git}
                - secretRef: {name: stores}
                - secretRef: {name: git}
              ports:
                - {name: gcs-server, containerPort: 6379}
                - {name: dashboard, containerPort: 8265}
              startupProbe: &started {httpGet: &health {path: /api/healthz, port: 52365}, failureThreshold: 30}
              livenessProbe: &alive {httpGet: *health, timeoutSeconds: 5, failureThreshold: 12}
              readinessProbe: &ready {httpGet: *health, timeoutSeconds: 5}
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
              - <<: *container
                name: ray
                envFrom: [{configMapRef: {name: stores}}, {secretRef: {name: stores}}]
                startupProbe: *started
                livenessProbe: *alive
                readinessProbe: *ready
                resources:
                  requests: {cpu: "4", memory: 8Gi}
                  limits: {cpu: "4", memory: 8Gi}
