# `docker compose up` serves on port 8470, and `docker compose up cfgdb-gpu` on 8471.
# `docker compose up cfgdb-head` serves four shards on 8472, over a Ray head and two workers.
# docs/deployment.md says how to open a server to other machines.

name: cfgdb

x-server: &server
  environment: &keys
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

x-node: &node
  <<: *server
  profiles: [shards]
  build:
    context: .
    dockerfile: docker/Dockerfile
    target: ray
  shm_size: 1gb

x-worker: &worker
  <<: *node
  environment: &token
    RAY_AUTH_TOKEN: ${RAY_AUTH_TOKEN:-}
  networks: [ray]
  healthcheck: { disable: true }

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

  cfgdb-head:
    <<: *node
    command: [cfgdb-node, head, ray-head, "2", --shards, "4"]
    environment:
      <<: [*keys, *token]
    depends_on: [cfgdb-worker-1, cfgdb-worker-2]
    networks:
      ray: { aliases: [ray-head] }
      head: {}
    ports: ["127.0.0.1:8472:8470"]
    volumes: ["head-data:/data"]

  cfgdb-worker-1:
    <<: *worker
    command: [cfgdb-node, worker, ray-head, worker-1]
    volumes: ["worker-1-data:/data"]

  cfgdb-worker-2:
    <<: *worker
    command: [cfgdb-node, worker, ray-head, worker-2]
    volumes: ["worker-2-data:/data"]

networks:
  # The workers have no way in or out but this one.
  ray: { internal: true }
  # A port can be published only from a network that is not internal.
  head:

volumes:
  data:
  gpu-data:
  head-data:
  worker-1-data:
  worker-2-data:
