# The whole system on one machine. Run ./make-secrets.sh once, then `docker compose up --build --wait`.
name: phrasemill

x-app: &app
  image: phrasemill:0.2.0
  pull_policy: never
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging: {driver: local}

x-server: &server
  <<: *app
  read_only: true
  tmpfs: [/tmp]
  stop_grace_period: 45s
  depends_on: {bucket: {condition: service_healthy}}

x-files: &files ./secrets/mounted:/etc/phrasemill:ro

x-patience: &patience {interval: 10s, start_period: 5m}

x-access: &access
  PHRASEMILL_TOKEN: ${PHRASEMILL_TOKEN:?run make-secrets.sh first}
  PHRASEMILL_HOST: 0.0.0.0
  PHRASEMILL_TOKENS_FILE: /etc/phrasemill/tokens.toml
  PHRASEMILL_TLS_KEY: /etc/phrasemill/tls.key
  PHRASEMILL_TLS_CERT: /etc/phrasemill/tls.crt

x-store: &store
  PHRASEMILL_STORE: s3://phrasemill/store
  AWS_ENDPOINT_URL: http://s3:8333
  AWS_REGION: us-east-1
  AWS_ACCESS_KEY_ID: ${AWS_ACCESS_KEY_ID:?}
  AWS_SECRET_ACCESS_KEY: ${AWS_SECRET_ACCESS_KEY:?}

x-ray: &ray
  <<: *store
  RAY_AUTH_TOKEN: ${RAY_AUTH_TOKEN:?}

services:
  cleaning:
    <<: *server
    build: {context: .., dockerfile: deploy/Dockerfile}
    command: phrasemill serve cleaning --http-port 8461
    environment: {<<: [*access, *store]}
    volumes: ["cleaning:/data", *files]
    ports: ["127.0.0.1:7461:7461", "127.0.0.1:8461:8461"]
    healthcheck: {<<: *patience, test: "curl -fsS --cacert /etc/phrasemill/tls.crt https://localhost:8461/healthz"}

  synthesis:
    <<: *server
    command: phrasemill serve synthesis --http-port 8462
    environment:
      <<: [*access, *store]
      # Taken from .env, if they are there.
      OPENAI_BASE_URL:
      OPENAI_API_KEY:
      PHRASEMILL_TEACHERS:
    volumes: ["synthesis:/data", *files]
    ports: ["127.0.0.1:7462:7462", "127.0.0.1:8462:8462"]
    healthcheck: {<<: *patience, test: "curl -fsS --cacert /etc/phrasemill/tls.crt https://localhost:8462/healthz"}

  training:
    <<: *server
    command: phrasemill serve training --http-port 8463
    environment: {<<: [*access, *ray], PHRASEMILL_RAY_ADDRESS: "http://ray-head:8265"}
    volumes: ["training:/data", *files]
    ports: ["127.0.0.1:7463:7463", "127.0.0.1:8463:8463"]
    healthcheck: {<<: *patience, test: "curl -fsS --cacert /etc/phrasemill/tls.crt https://localhost:8463/healthz"}

  generation:
    <<: *server
    command: phrasemill serve generation --http-port 8464
    environment: {<<: [*access, *ray], PHRASEMILL_RAY_ADDRESS: "http://ray-head:8265"}
    volumes: ["generation:/data", *files]
    ports: ["127.0.0.1:7464:7464", "127.0.0.1:8464:8464"]
    healthcheck: {<<: *patience, test: "curl -fsS --cacert /etc/phrasemill/tls.crt https://localhost:8464/healthz"}

  # Runs the flows' scores, assessments and audits, on corpora in the store.
  evaluation-jobs:
    <<: *server
    command: phrasemill serve evaluation --port 7466 --http-port 8466
    environment: {<<: [*access, *store]}
    volumes: ["evaluation-jobs:/data", *files]
    ports: ["127.0.0.1:7466:7466", "127.0.0.1:8466:8466"]
    healthcheck: {<<: *patience, test: "curl -fsS --cacert /etc/phrasemill/tls.crt https://localhost:8466/healthz"}

  # Other teams call this one, so it gets no key to the store, and runs no jobs.
  evaluation:
    <<: *server
    depends_on: {}
    command: phrasemill serve evaluation --http-port 8465
    environment: *access
    volumes: ["evaluation:/data", *files]
    ports: ["127.0.0.1:7465:7465", "127.0.0.1:8465:8465"]
    healthcheck: {<<: *patience, test: "curl -fsS --cacert /etc/phrasemill/tls.crt https://localhost:8465/healthz"}

  # The command, pointed at all the rest: docker compose run --rm cli phrasemill jobs
  cli:
    <<: *app
    restart: "no"
    profiles: [cli]
    command: phrasemill jobs
    environment: &caller
      PHRASEMILL_TOKEN: ${PHRASEMILL_TOKEN:?}
      PHRASEMILL_CA_FILE: /etc/phrasemill/tls.crt
      PHRASEMILL_CLEANING_ADDRESS: cleaning:7461
      PHRASEMILL_SYNTHESIS_ADDRESS: synthesis:7462
      PHRASEMILL_TRAINING_ADDRESS: training:7463
      PHRASEMILL_GENERATION_ADDRESS: generation:7464
      PHRASEMILL_EVALUATION_ADDRESS: evaluation-jobs:7466
      PREFECT_API_URL: http://prefect:4200/api
      PREFECT_API_AUTH_STRING: ${PREFECT_API_AUTH_STRING:?}
    volumes: ["cli:/data", &certificate "./secrets/mounted/tls.crt:/etc/phrasemill/tls.crt:ro"]

  # Runs the Prefect deployments that `phrasemill schedule create` makes in it. prefect/ has a recipe for one.
  schedules:
    <<: *app
    command: phrasemill schedule work
    environment: *caller
    stop_grace_period: 45s
    depends_on: {prefect: {condition: service_healthy}}
    volumes: ["cli:/data", *certificate, "./prefect:/recipes:ro", "${PHRASEMILL_LOGS:-./logs}:/logs:ro"]

  prefect:
    <<: *app
    command: prefect server start --host 0.0.0.0
    environment:
      PREFECT_SERVER_API_AUTH_STRING: ${PREFECT_API_AUTH_STRING:?}
      PREFECT_SERVER_DATABASE_CONNECTION_URL: postgresql+asyncpg://postgres:${POSTGRES_PASSWORD:?}@postgres/postgres
    depends_on: {postgres: {condition: service_healthy}}
    ports: ["127.0.0.1:4200:4200"]
    healthcheck: {<<: *patience, test: "curl -fsS http://localhost:4200/api/health"}

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment: {POSTGRES_PASSWORD: "${POSTGRES_PASSWORD:?}"}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck: {<<: *patience, test: "pg_isready --host 127.0.0.1 --username postgres"}

  ray-head:
    <<: *app
    command: ray start --block --head --port 6379 --dashboard-host 0.0.0.0 --num-cpus 0
    environment: *ray
    shm_size: 2gb
    volumes: ["ray-head:/data"]
    healthcheck: {<<: *patience, test: "curl -fsS http://localhost:8265/api/gcs_healthz"}

  ray-worker:
    <<: *app
    command: ray start --block --address ray-head:6379
    environment: *ray
    shm_size: 2gb
    volumes: ["ray-worker:/data"]
    depends_on: {ray-head: {condition: service_healthy}}

  # Only its S3 gateway is open to the other containers, since its other ports ask for no key.
  s3:
    image: chrislusf/seaweedfs:4.18
    restart: unless-stopped
    entrypoint: [weed]
    command: >-
      server -dir=/data -ip=127.0.0.1 -ip.bind=127.0.0.1 -master.telemetry=false -master.volumeSizeLimitMB=1024
      -volume.max=0 -s3 -s3.ip.bind=0.0.0.0 -s3.port.iceberg=0
    environment: *store
    volumes: ["s3:/data"]

  # Makes the bucket, and is healthy while it exists.
  bucket:
    <<: *app
    command: sleep infinity
    environment: *store
    depends_on: [s3]
    healthcheck:
      <<: *patience
      test: >-
        set -- -fsS --aws-sigv4 aws:amz:us-east-1:s3 --user "$$AWS_ACCESS_KEY_ID:$$AWS_SECRET_ACCESS_KEY"
        --header x-amz-content-sha256:UNSIGNED-PAYLOAD "$$AWS_ENDPOINT_URL/phrasemill";
        curl --head "$$@" || curl --request PUT "$$@"

volumes:
  {cleaning: {}, synthesis: {}, training: {}, generation: {}, evaluation-jobs: {}, evaluation: {}, cli: {},
   postgres: {}, ray-head: {}, ray-worker: {}, s3: {}}
