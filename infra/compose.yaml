name: mailpane

x-settings: &settings
  MAILPANE_PUBLIC_URL: https://${DOMAIN:?Set it in infra/.env}
  MAILPANE_SECRET_KEY: ${MAILPANE_SECRET_KEY:?Set it in infra/.env}
  MAILPANE_DATABASE_URL: postgresql://mailpane:${POSTGRES_PASSWORD:?Set it in infra/.env}@postgres/mailpane
  MAILPANE_REDIS_URL: redis://redis:6379/0
  MAILPANE_SNAPSHOT_URL: /snapshots
  # Only Caddy can be reached from outside, so the client's address that it gives is believed.
  FORWARDED_ALLOW_IPS: "*"

x-node: &node
  build:
    context: ..
    dockerfile: infra/Dockerfile
  env_file: .env
  init: true
  restart: unless-stopped
  stop_grace_period: 2m
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  networks:
    default:
      aliases: [nodes]
  depends_on:
    postgres: {condition: service_healthy}
    redis: {condition: service_started}

services:
  node-1:
    <<: *node
    environment:
      <<: *settings
      MAILPANE_NODE_ID: node-1
      MAILPANE_NODE_URL: http://node-1:8000
    volumes: ["node-1:/data", "snapshots:/snapshots"]

  node-2:
    <<: *node
    environment:
      <<: *settings
      MAILPANE_NODE_ID: node-2
      MAILPANE_NODE_URL: http://node-2:8000
    volumes: ["node-2:/data", "snapshots:/snapshots"]

  postgres:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: mailpane
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      # Over TCP, which the server that first fills the volume does not listen on.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, mailpane]
      interval: 5s
      retries: 20

  redis:
    image: redis:7
    restart: unless-stopped
    # It holds nothing that is not in PostgreSQL too.
    command: [redis-server, --save, ""]

  caddy:
    image: caddy:2
    restart: unless-stopped
    environment:
      DOMAIN: ${DOMAIN}
    ports: ["80:80", "443:443"]
    volumes: ["./Caddyfile:/etc/caddy/Caddyfile:ro", "caddy:/data"]

  prometheus:
    image: prom/prometheus:v2.53.0
    profiles: [monitoring]
    restart: unless-stopped
    ports: ["127.0.0.1:9090:9090"]
    volumes: ["./prometheus:/etc/prometheus:ro", "prometheus:/prometheus"]
    secrets: [metrics_key]

secrets:
  metrics_key:
    environment: METRICS_KEY

volumes:
  node-1:
  node-2:
  snapshots:
  postgres:
  caddy:
  prometheus:
