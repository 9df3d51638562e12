# All of Tenuto on one Docker host: see docs/containers.md. The secrets come from infra/.env, and have no defaults.
name: tenuto

x-confined: &confined
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  read_only: true
  tmpfs: ["/tmp:mode=1777"]
  init: true
  restart: unless-stopped

x-tenuto: &tenuto
  <<: *confined
  image: tenuto:0.1.0
  pull_policy: never  # `docker compose build` makes it
  user: "10001:10001"

x-s3-keys: &s3-keys
  AWS_ACCESS_KEY_ID: ${S3_ACCESS_KEY:?set it in infra/.env}
  AWS_SECRET_ACCESS_KEY: ${S3_SECRET_KEY:?set it in infra/.env}

x-s3: &s3
  <<: *s3-keys
  AWS_ENDPOINT_URL: http://s3:8333
  AWS_DEFAULT_REGION: us-east-1
  AWS_EC2_METADATA_DISABLED: "true"

x-stores: &stores
  <<: *s3
  TENUTO_LEDGER_URL: postgresql://tenuto@postgres:5432/tenuto
  PGPASSWORD: ${LEDGER_PASSWORD:?set it in infra/.env}
  TENUTO_STORAGE_URL: s3://tenuto/workspace
  MLFLOW_TRACKING_URI: http://mlflow:5000

x-ray: &ray
  RAY_AUTH_MODE: token
  RAY_AUTH_TOKEN: ${RAY_TOKEN:?set it in infra/.env}
  RAY_USAGE_STATS_ENABLED: "0"

x-ray-node: &ray-node
  <<: *tenuto
  environment:
    <<: [*stores, *ray]
  shm_size: 2gb
  tmpfs: []
  volumes: ["cache:/cache", /tmp]  # Ray's logs and spilled objects are too large for memory

x-health: &health
  interval: 10s
  timeout: 5s
  retries: 6
  start_period: 2m

x-healthy: &healthy {condition: service_healthy}
x-done: &done {condition: service_completed_successfully}

services:
  postgres:
    <<: *confined
    image: postgres:15.18-bookworm
    user: "999:999"
    command: [postgres]  # on an empty volume, the image's entrypoint first runs initdb and databases.sql
    environment:
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in infra/.env}
      POSTGRES_INITDB_ARGS: --auth-host=scram-sha-256 --encoding=UTF8
      LEDGER_PASSWORD: ${LEDGER_PASSWORD:?set it in infra/.env}
      MLFLOW_PASSWORD: ${MLFLOW_PASSWORD:?set it in infra/.env}
    shm_size: 256mb
    tmpfs: ["/tmp:mode=1777", "/var/run/postgresql:mode=1777"]
    volumes:
      - postgres:/var/lib/postgresql/data
      - ./compose/databases.sql:/docker-entrypoint-initdb.d/databases.sql:ro
    healthcheck:
      <<: *health
      test: [CMD, pg_isready, --host=127.0.0.1, --username=postgres]

  s3:
    <<: *confined
    image: chrislusf/seaweedfs:4.18
    user: "1000:1000"
    working_dir: /data
    entrypoint: []
    # The master, volume server and filer ask for no keys, so they stay on the container's loopback.
    command:
      - weed
      - server
      - -dir=.
      - -ip=127.0.0.1
      - -master.volumeSizeLimitMB=1024
      - -volume.max=0
      - -s3
      - -s3.ip.bind=0.0.0.0
      - -s3.port=8333
      - -s3.port.iceberg=0
    environment: *s3-keys
    volumes: ["s3:/data"]
    healthcheck:
      <<: *health
      test: [CMD, curl, -fsS, "http://127.0.0.1:8333/healthz"]

  bucket:
    <<: *tenuto
    command: [python, -c, "import s3fs; s3fs.S3FileSystem().makedirs('tenuto', exist_ok=True)"]
    environment: *s3
    restart: "no"
    depends_on: {s3: *healthy}

  # Makes a workspace if its volume has none, and hands params.yaml to the services that need nothing else of it.
  workspace:
    <<: *tenuto
    build: {context: .., dockerfile: infra/Dockerfile, target: tenuto}
    working_dir: /workspace
    command: [sh, -ec, "test -e params.yaml || tenuto init .; cp params.yaml ../settings/"]
    environment: *stores
    volumes: ["workspace:/workspace", "settings:/settings", "cache:/cache"]
    restart: "no"
    depends_on: {postgres: *healthy, bucket: *done}

  mlflow:
    <<: *tenuto
    command:
      - mlflow
      - server
      - --host=0.0.0.0
      - --port=5000
      - --workers=2
      - --backend-store-uri=postgresql+psycopg://mlflow@postgres:5432/mlflow
      - --artifacts-destination=s3://tenuto/mlflow
      - --allowed-hosts=mlflow:5000,localhost:5000,127.0.0.1:5000
    environment:
      <<: *s3
      PGPASSWORD: ${MLFLOW_PASSWORD:?set it in infra/.env}
      MLFLOW_DISABLE_TELEMETRY: "true"
      MLFLOW_SERVER_ENABLE_JOB_EXECUTION: "false"
    tmpfs: ["/tmp:mode=1777", "/cache:mode=1777"]
    ports: ["127.0.0.1:5000:5000"]
    depends_on: {postgres: *healthy, bucket: *done}
    healthcheck:
      <<: *health
      test: [CMD, curl, -fsS, "http://127.0.0.1:5000/health"]

  ray-head:
    <<: *ray-node
    command:
      - ray
      - start
      - --block
      - --head
      - --port=6379
      - --num-cpus=0
      - --object-store-memory=500000000
      - --dashboard-host=0.0.0.0
      - --dashboard-agent-listen-port=52365
    ports: ["127.0.0.1:8000:8000", "127.0.0.1:8265:8265"]
    healthcheck:
      <<: *health
      test: [CMD, curl, -fsS, "http://127.0.0.1:52365/api/healthz"]

  ray-worker:
    <<: *ray-node
    command:
      - ray
      - start
      - --block
      - --address=ray-head:6379
      - --object-store-memory=1500000000
      - --dashboard-agent-listen-port=52366
    depends_on: {ray-head: *healthy}
    healthcheck:
      <<: *health
      test: [CMD, curl, -fsS, "http://127.0.0.1:52366/api/healthz"]

  # Ray forgets its applications when its head restarts, so this deploys again whenever the API is gone.
  serve:
    <<: *tenuto
    working_dir: /settings
    command:
      - sh
      - -ec
      - |
        tenuto serve-config --host 0.0.0.0 --port 8000 > serve.yaml
        while true; do
          serve deploy --address http://ray-head:8265 serve.yaml
          sleep 30
          while curl -fsS --max-time 10 http://ray-head:8000/healthz > /dev/null; do sleep 10; done
        done
    environment:
      <<: [*stores, *ray]
    volumes: ["settings:/settings", "cache:/cache"]
    depends_on: {workspace: *done, ray-worker: *healthy}
    healthcheck:
      <<: *health
      test: [CMD, curl, -fsS, "http://ray-head:8000/healthz"]  # /readyz waits for a champion

  registry:
    <<: *tenuto
    working_dir: /settings
    command: [tenuto, service, registry, --port, "8001"]
    environment: *stores
    volumes: ["settings:/settings", "cache:/cache"]
    depends_on: {workspace: *done, mlflow: *healthy}
    healthcheck:
      <<: *health
      test: [CMD, curl, -fsS, "http://127.0.0.1:8001/readyz"]

  monitor:
    <<: *tenuto
    working_dir: /settings
    command: [tenuto, service, monitor, --port, "8002"]
    environment: *stores
    volumes: ["settings:/settings", "cache:/cache"]
    depends_on: {workspace: *done}
    healthcheck:
      <<: *health
      test: [CMD, curl, -fsS, "http://127.0.0.1:8002/readyz"]

  scheduler: &driver
    <<: *ray-node
    working_dir: /workspace
    command: [tenuto, service, scheduler, --port, "8003"]
    environment:
      <<: [*stores, *ray]
      RAY_ADDRESS: ray-head:6379
    volumes: ["workspace:/workspace", "cache:/cache", /tmp]
    depends_on: {workspace: *done, mlflow: *healthy, ray-worker: *healthy}
    healthcheck:
      <<: *health
      test: [CMD, curl, -fsS, "http://127.0.0.1:8003/readyz"]

  transcriber:
    <<: *tenuto
    image: tenuto-transcriber:0.1.0
    build: {context: .., dockerfile: infra/Dockerfile, target: transcriber}
    working_dir: /settings
    command: [tenuto, service, transcriber, --port, "8004"]
    environment: *stores
    volumes: ["settings:/settings", "cache:/cache"]
    depends_on: {workspace: *done}
    healthcheck:
      <<: *health
      test: [CMD, curl, -fsS, "http://127.0.0.1:8004/readyz"]

  # The command line, in the scheduler's workspace: docker compose run --rm cli tenuto train
  cli:
    <<: *driver
    profiles: [cli]
    command: [tenuto, --help]
    restart: "no"
    healthcheck: {disable: true}

  prometheus:
    <<: *confined
    image: prom/prometheus:v3.5.0
    user: "65534:65534"
    working_dir: /prometheus
    entrypoint: []
    command:
      - prometheus
      - --config.file=/etc/prometheus/compose/prometheus.yml
      - --storage.tsdb.path=.
      - --storage.tsdb.retention.time=90d
    volumes:
      - prometheus:/prometheus
      - ./compose/prometheus.yml:/etc/prometheus/compose/prometheus.yml:ro
      - ./alerts.yml:/etc/prometheus/alerts.yml:ro
    networks: [default, dashboards]
    ports: ["127.0.0.1:9090:9090"]
    healthcheck:
      <<: *health
      test: [CMD, wget, -qO-, "http://127.0.0.1:9090/-/ready"]

  grafana:
    <<: *confined
    image: grafana/grafana:12.2.0
    user: "472"
    entrypoint: []
    command: [/run.sh]
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?set it in infra/.env}
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: "false"
      GF_NEWS_NEWS_FEED_ENABLED: "false"
      GF_PLUGINS_PREINSTALL_DISABLED: "true"
      GF_SECURITY_DISABLE_GRAVATAR: "true"
    volumes:
      - grafana:/var/lib/grafana
      - ./compose/grafana-datasource.yml:/etc/grafana/provisioning/datasources/tenuto.yml:ro
      - ./compose/grafana-dashboards.yml:/etc/grafana/provisioning/dashboards/tenuto.yml:ro
      - ./dashboard.json:/etc/grafana/dashboards/tenuto.json:ro
    networks: [dashboards]
    ports: ["127.0.0.1:3000:3000"]
    depends_on: {prometheus: *healthy}
    healthcheck:
      <<: *health
      test: [CMD, wget, -qO-, "http://127.0.0.1:3000/api/health"]

networks:
  dashboards:

volumes:
  cache:
  grafana:
  postgres:
  prometheus:
  s3:
  settings:
  workspace:
