# Serving, the services and MLflow, on a PostgreSQL and an S3 of your own: see docs/containers.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: tenuto

resources:
  - namespace.yaml
  - network-policies.yaml
  - mlflow.yaml
  - rayservice.yaml
  - services.yaml

images:  # give each a `newName` in your own registry
  - {name: tenuto, newTag: 0.1.0}
  - {name: tenuto-transcriber, newTag: 0.1.0}

configMapGenerator:
  - name: stores
    options: {disableNameSuffixHash: true}  # Ray's pods name it too, where kustomize does not look
    literals:
      - TENUTO_LEDGER_URL=postgresql://tenuto@postgres.invalid/tenuto?sslmode=require
      - TENUTO_STORAGE_URL=s3://tenuto/workspace
      - AWS_ENDPOINT_URL=https://s3.invalid
      - AWS_DEFAULT_REGION=us-east-1
      - AWS_EC2_METADATA_DISABLED=true
      - MLFLOW_TRACKING_URI=http://mlflow:5000
  - name: mlflow
    literals:
      - MLFLOW_BACKEND_STORE_URI=postgresql+psycopg://mlflow@postgres.invalid/mlflow?sslmode=require
      - MLFLOW_ARTIFACTS_DESTINATION=s3://tenuto/mlflow
      - MLFLOW_SERVER_ENABLE_JOB_EXECUTION=false
  - name: git
    options: {disableNameSuffixHash: true}
    literals:
      - WORKSPACE_URL=https://git.invalid/clinic.git
      # Git reads the Secret's values when asked, so they stay out of the clone's files.
      - GIT_CONFIG_COUNT=1
      - GIT_CONFIG_KEY_0=credential.helper
      - GIT_CONFIG_VALUE_0=!printf 'username=%s\npassword=%s\n' "$GIT_USERNAME" "$GIT_PASSWORD"; true
  # Your workspace's params.yaml, and what `tenuto serve-config --host 0.0.0.0` prints there: put both in this folder.
  - name: params
    files: [params.yaml]
  - name: serve
    options: {annotations: {config.kubernetes.io/local-config: "true"}}
    files: [config=serve.yaml]

replacements:
  - source: {kind: ConfigMap, name: serve, fieldPath: data.config}
    targets:
      - select: {kind: RayService}
        fieldPaths: [spec.serveConfigV2]

patches:
  - path: confined.yaml
    target: {group: apps}
