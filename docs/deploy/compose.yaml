# Two nodes behind nginx, with PostgreSQL and Redis. ../operating.md says how to start it.
name: larkpal

services:
  node:
    build: ../..
    deploy:
      replicas: 2
    restart: unless-stopped
    stop_grace_period: 30s # the default 10 s would cut running answers off
    cap_drop: [ALL]
    security_opt: [no-new-privileges:true]
    env_file: .env
    environment:
      LARKPAL_DATABASE_URL: postgres://larkpal:${POSTGRES_PASSWORD:?put it in .env}@postgres/larkpal
      LARKPAL_REDIS_URL: redis://:${REDIS_PASSWORD:?put it in .env}@redis:6379
      LARKPAL_API_SECRET: ${LARKPAL_API_SECRET:?put it in .env}
      LARKPAL_ENCRYPTION_KEY: ${LARKPAL_ENCRYPTION_KEY:?put it in .env}
      LARKPAL_PUBLIC_URL: ${LARKPAL_PUBLIC_URL:-http://localhost:3000}
    volumes:
      - workspace:/data # nodes need not share it, but working files then follow a conversation
    depends_on:
      postgres: { condition: service_healthy }
      redis: { condition: service_started }

  nginx:
    image: nginx:stable
    restart: unless-stopped
    ports:
      - 127.0.0.1:3000:80 # plain HTTP, so only for a TLS proxy on this machine
    volumes:
      - ./nginx.conf:/etc/nginx/nginx.conf:ro
    depends_on:
      node: { condition: service_healthy, restart: true } # it looks the nodes up only when it starts

  postgres:
    image: pgvector/pgvector:pg15
    restart: unless-stopped
    shm_size: 256m
    environment:
      POSTGRES_USER: larkpal
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=larkpal]
      interval: 2s
      retries: 30

  redis:
    image: redis:7
    restart: unless-stopped
    command: [redis-server, --save, "", --requirepass, "${REDIS_PASSWORD}"]

volumes:
  workspace:
  database:
