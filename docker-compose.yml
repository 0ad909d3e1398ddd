# Flakeboard and its Postgres. Settings go in a file `.env` beside this one: see docs/settings.md.
name: flakeboard

services:
  app:
    build: .
    restart: unless-stopped
    ports:
      - "${PUBLISH_ON:-127.0.0.1:8750}:8750"
    env_file:
      - path: .env
        required: false
    environment:
      FLAKEBOARD_DATABASE_URL: postgresql://flakeboard@/flakeboard?host=/var/run/postgresql
    volumes:
      - socket:/var/run/postgresql
    depends_on:
      database:
        condition: service_healthy
    stop_grace_period: 40s
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]

  # It has no network, only a socket shared with the app, so there is no password to choose or to leak.
  database:
    image: postgres:17
    restart: unless-stopped
    network_mode: none
    environment:
      POSTGRES_USER: flakeboard
      POSTGRES_HOST_AUTH_METHOD: trust
    volumes:
      - data:/var/lib/postgresql/data
      - socket:/var/run/postgresql
    healthcheck:
      # By TCP, because the temporary server of the first start already answers on the socket.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, flakeboard]
      interval: 5s
      retries: 24

volumes:
  data:
  socket:
