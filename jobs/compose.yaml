# A Ray head that runs a study, and workers, in containers on one machine. See docs/launching.md.
#
#   export RAY_AUTH_TOKEN=$(openssl rand -hex 32)
#   docker compose -f jobs/compose.yaml up --build --exit-code-from head
#   docker compose -f jobs/compose.yaml cp head:/work/runs .
name: simfw

x-node: &node
  image: simfw
  pull_policy: never
  init: true
  shm_size: 1gb
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  # The image turns token authentication on, and usage reports and metadata look-ups off.
  environment:
    RAY_AUTH_TOKEN: ${RAY_AUTH_TOKEN:?set it to a secret, such as the output of openssl rand -hex 32}

services:
  head:
    <<: *node
    build: ..
    # The driver has to share a container with a Ray node.
    command:
      - bash
      - -ec
      - |
        ip=$$(hostname -i | cut -d ' ' -f 1)
        ray start --head --node-ip-address="$$ip" --port=6379 --num-cpus=0 \
          --object-store-memory=500000000 --include-dashboard=false
        exec simfw run "$$0" --address "$$ip:6379"
      - ${STUDY:-jobs/ranking.toml}
    healthcheck:
      test: [CMD, ray, health-check, "--address=head:6379"]
      interval: 10s
      timeout: 20s
      start_period: 60s
    stop_grace_period: 60s
    volumes:
      - .:/work/jobs:ro
      - runs:/work/runs

  worker:
    <<: *node
    command:
      - ray
      - start
      - --address=head:6379
      - --num-cpus=${WORKER_CPUS:-2}
      - --object-store-memory=500000000
      - --block
    depends_on:
      head:
        condition: service_healthy
    deploy:
      replicas: ${WORKERS:-2}

networks:
  default:
    # No way in or out. Remove this to write a run to S3.
    internal: true

volumes:
  runs:
