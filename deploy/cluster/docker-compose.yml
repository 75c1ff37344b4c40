# Three stock NATS servers, two leads and two workers, on one host: a model of a
# fleet that outlives any one of them.
#   docker compose -f deploy/cluster/docker-compose.yml up --wait
#   docker compose -f deploy/cluster/docker-compose.yml exec lead1 muster workers
name: muster-cluster

x-build: &build
  context: ../..
  dockerfile: deploy/Dockerfile
  args: [GO_IMAGE, BASE_IMAGE, WORKER_IMAGE]

x-service: &service
  init: true
  cap_drop: [ALL]
  security_opt: [no-new-privileges:true]
  restart: unless-stopped

x-nats: &nats
  <<: *service
  image: ${NATS_IMAGE:-nats:2.15-alpine}
  user: 10001:10001
  healthcheck:
    test: [CMD, wget, -qO-, "http://127.0.0.1:8222/healthz"]
    interval: 5s
    start_period: 2m
  depends_on:
    setup: {condition: service_completed_successfully}

x-muster: &muster
  <<: *service
  depends_on:
    nats1: {condition: service_healthy}
    nats2: {condition: service_healthy}
    nats3: {condition: service_healthy}

x-lead: &lead
  <<: *muster
  build: {<<: *build, target: lead}
  command: muster lead --url-file /var/lib/muster/url --http 0.0.0.0:4280 --config /etc/muster/muster.yaml

x-worker: &worker
  <<: *muster
  build: {<<: *build, target: worker}
  # The engine's profiles forbid the namespaces that each run gets. Runs have a filter of muster's own.
  security_opt: [no-new-privileges:true, seccomp=unconfined, systempaths=unconfined, apparmor=unconfined]
  command: muster worker --url-file /var/lib/muster/url --http 127.0.0.1:4280
  environment: [ANTHROPIC_API_KEY, CLAUDE_CODE_OAUTH_TOKEN, OPENAI_API_KEY, GEMINI_API_KEY, MUSTER_SANDBOX]
  stop_grace_period: 1m

services:
  setup:
    build: {<<: *build, target: lead}
    user: root # to hand out the volumes
    command: sh /etc/cluster/setup.sh
    healthcheck: {disable: true}
    volumes:
      - .:/etc/cluster:ro
      - keys:/var/lib/muster
      - nats1:/srv/nats1
      - nats2:/srv/nats2
      - nats3:/srv/nats3
      - lead1:/srv/lead1
      - lead2:/srv/lead2
      - worker1:/srv/worker1
      - worker2:/srv/worker2

  nats1: {<<: *nats, command: -c /data/nats.conf -n nats1, volumes: ["nats1:/data"]}
  nats2: {<<: *nats, command: -c /data/nats.conf -n nats2, volumes: ["nats2:/data"]}
  nats3: {<<: *nats, command: -c /data/nats.conf -n nats3, volumes: ["nats3:/data"]}
  lead1: {<<: *lead, volumes: ["lead1:/var/lib/muster", "../compose:/etc/muster:ro"]}
  lead2: {<<: *lead, volumes: ["lead2:/var/lib/muster", "../compose:/etc/muster:ro"]}
  worker1: {<<: *worker, volumes: ["worker1:/var/lib/muster"]}
  worker2: {<<: *worker, volumes: ["worker2:/var/lib/muster"]}

volumes: {keys: , nats1: , nats2: , nats3: , lead1: , lead2: , worker1: , worker2: }
