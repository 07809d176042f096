# The whole pipeline on one machine, with Google's emulator in place of Pub/Sub.
#   METERLINE_ADMIN_TOKEN=… CLICKHOUSE_PASSWORD=… docker compose up --build
name: meterline

x-meterline: &meterline
  build: .
  stop_grace_period: 30s

x-store: &store
  METERLINE_CLICKHOUSE_URL: http://meterline:${CLICKHOUSE_PASSWORD:?choose one of letters and digits}@clickhouse:8123/meterline

x-pubsub: &pubsub
  PUBSUB_EMULATOR_HOST: pubsub:8085
  METERLINE_PUBSUB_TOPIC: projects/local/topics/meterline
  METERLINE_PUBSUB_SUBSCRIPTION: projects/local/subscriptions/meterline

services:
  clickhouse:
    image: clickhouse/clickhouse-server:26.12
    restart: unless-stopped
    environment:
      CLICKHOUSE_DB: meterline
      CLICKHOUSE_USER: meterline
      CLICKHOUSE_PASSWORD: ${CLICKHOUSE_PASSWORD}
    volumes:
      - clickhouse:/var/lib/clickhouse
    ulimits:
      nofile: 262144
    healthcheck:
      # By its name, because the server listens only on loopback until the database is made.
      test: [CMD, wget, --quiet, --spider, "http://clickhouse:8123/ping"]
      interval: 2s
      retries: 60

  pubsub:
    image: google/cloud-sdk:emulators
    command: gcloud beta emulators pubsub start --project=local --host-port=0.0.0.0:8085
    ports:
      - 127.0.0.1:8085:8085
    healthcheck:
      test: [CMD, curl, --fail, --silent, "http://127.0.0.1:8085"]
      interval: 2s
      retries: 60

  migrate:
    <<: *meterline
    command: migrate
    environment: *store
    depends_on:
      clickhouse: {condition: service_healthy}

  topic:
    <<: *meterline
    command: pubsub create
    environment: *pubsub
    depends_on:
      pubsub: {condition: service_healthy}

  ingester:
    <<: *meterline
    command: ingest
    restart: unless-stopped
    environment:
      <<: [*store, *pubsub]
    depends_on:
      migrate: {condition: service_completed_successfully}
      topic: {condition: service_completed_successfully}

  api:
    <<: *meterline
    restart: unless-stopped
    environment:
      <<: *store
      METERLINE_ADMIN_TOKEN: ${METERLINE_ADMIN_TOKEN:?choose a long random one}
    ports:
      - 127.0.0.1:8400:8400
    depends_on:
      migrate: {condition: service_completed_successfully}

volumes:
  clickhouse:
