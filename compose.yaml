# `docker compose up` serves on port 8470, and `docker compose up cfgdb-gpu` on 8471.
# docs/deployment.md says how to open a server to other machines.

name: cfgdb

x-server: &server
  environment:
    CFGDB_API_KEY: ${CFGDB_API_KEY:-}
    CFGDB_READ_KEY: ${CFGDB_READ_KEY:-}
    # Inside a container the server listens on every address. Without a key, that is safe only
    # while `ports` publishes it on loopback.
    CFGDB_ALLOW_NO_KEY: "true"
  init: true
  restart: unless-stopped
  # The server gives running jobs 30 seconds, and clients 10 more to take their answers.
  stop_grace_period: 45s
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  cfgdb:
    <<: *server
    build:
      context: .
      dockerfile: docker/Dockerfile
      target: cpu
    ports: ["127.0.0.1:8470:8470"]
    volumes: ["data:/data"]

  # `--profile gpu` starts both services, so this one has its own port and volume.
  cfgdb-gpu:
    <<: *server
    profiles: [gpu]
    build:
      context: .
      dockerfile: docker/Dockerfile
      target: gpu
    ports: ["127.0.0.1:8471:8470"]
    volumes: ["gpu-data:/data"]
    deploy:
      resources:
        reservations:
          devices:
            - { driver: nvidia, count: 1, capabilities: [gpu] }

volumes:
  data:
  gpu-data:
