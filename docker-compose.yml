# A lead with its own NATS server, and two workers. It needs no key to start.
#   docker compose up --wait
#   docker compose exec lead muster show 1
#   docker compose up --wait --scale worker=5
# Projects go in deploy/compose/muster.yaml. See docs/operations.md.
name: muster

x-build: &build
  context: .
  dockerfile: deploy/Dockerfile
  args: [GO_IMAGE, BASE_IMAGE, WORKER_IMAGE]

x-confined: &confined
  init: true
  cap_drop: [ALL]
  security_opt: [no-new-privileges:true]

services:
  lead:
    <<: *confined
    build: {<<: *build, target: lead}
    command: muster lead --listen 0.0.0.0:4222 --advertise lead --http 0.0.0.0:4280 --config /etc/muster/muster.yaml
    ports: ["127.0.0.1:${MUSTER_HTTP_PORT:-4280}:4280"]
    volumes:
      - lead:/var/lib/muster
      - ./deploy/compose:/etc/muster:ro
    restart: unless-stopped

  # Makes the workers' credential, and submits the sample task once.
  setup:
    <<: *confined
    build: {<<: *build, target: lead}
    command:
      - sh
      - -ec
      - |
        umask 077
        muster creds join worker > /srv/join/new
        mv /srv/join/new /srv/join/url
        muster submit --key sample --project none --agent sample "Say hello"
    network_mode: service:lead
    healthcheck: {disable: true}
    volumes:
      - lead:/var/lib/muster
      - join:/srv/join
    depends_on:
      lead: {condition: service_healthy}

  worker:
    <<: *confined
    build: {<<: *build, target: worker}
    # The engine's profiles forbid the namespaces that each run gets. Runs have a filter of muster's own.
    security_opt: [no-new-privileges:true, seccomp=unconfined, systempaths=unconfined, apparmor=unconfined]
    # A new container has a new host name, but keeps its volume, and so the worker's name.
    command:
      - sh
      - -ec
      - |
        cd "$$MUSTER_DATA"
        [ -s name ] || uname -n > name
        exec muster worker --name "$$(cat name)" --url-file /srv/join/url --http 127.0.0.1:4280
    environment: [ANTHROPIC_API_KEY, CLAUDE_CODE_OAUTH_TOKEN, OPENAI_API_KEY, GEMINI_API_KEY, MUSTER_SANDBOX]
    volumes:
      - /var/lib/muster # one for each container
      - join:/srv/join:ro
    deploy: {replicas: 2}
    stop_grace_period: 1m
    restart: unless-stopped
    depends_on:
      setup: {condition: service_completed_successfully}

volumes:
  lead:
  join:
