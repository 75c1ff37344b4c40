#!/usr/bin/env bash
# Tests the deployment for real.
#   deploy/test.sh [compose] [cluster] [package] [units] [clone]     (default: all)
# compose and cluster need a Docker engine and Compose, package also goreleaser,
# and units systemd-analyze. GO_IMAGE, BASE_IMAGE, WORKER_IMAGE and NATS_IMAGE
# replace the base images.
set -euo pipefail
cd "$(dirname "$0")/.."

scratch=$(mktemp -d)
project=muster-test-$$
file=
# No key of the caller's reaches a container, and no port is fixed.
unset ANTHROPIC_API_KEY CLAUDE_CODE_OAUTH_TOKEN OPENAI_API_KEY GEMINI_API_KEY MUSTER_SANDBOX
export MUSTER_HTTP_PORT=0

compose() { docker compose --progress quiet -p "$project" -f "$file" "$@"; }
on() { compose exec -T "$@"; }

down() {
	[[ -n $file ]] || return 0
	compose down --volumes
	file=
	for image in $(docker image ls --format '{{.Repository}}' "$project-*"); do
		docker image rm --no-prune "$image" >/dev/null # the layers are the next build's cache
	done
}

finish() {
	local code=$?
	if ((code)) && [[ -n $file ]]; then
		compose ps --all || true
		compose logs --tail 30 || true
	fi
	down || true
	rm -rf "$scratch"
	exit "$code"
}
trap finish EXIT

# says PATTERN COMMAND...: the command succeeds, and prints a match.
says() {
	local said
	said=$("${@:2}") && grep -Eq -- "$1" <<<"$said" && return
	printf 'FAIL: no match for %s from: %s\n%s\n' "$1" "${*:2}" "$said" >&2
	return 1
}

eventually() {
	local deadline=$((SECONDS + 120))
	until "$@" 2>/dev/null; do
		((SECONDS < deadline)) || { "$@"; return; }
		sleep 1
	done
}

claiming() { on "$1" muster workers | awk '/ claiming / {print $1}' | paste -sd ' '; }
runs_a_task() { says 'Hello from worker.*, as user 10001' on "$1" timeout 120 muster submit --wait --project none --agent sample hello; }

# shellcheck disable=SC2016 # the container's shell expands it
walled='cd "$(mktemp -d)"; git init -q; git -c user.name=t -c user.email=t@example.com commit -q --allow-empty -m Start
	muster run ask --json --data "$MUSTER_DATA/walled" \
		--exec "! curl -fsm5 --noproxy lead http://lead:4280/readyz && ! curl -fsm5 http://lead:4280/readyz"'

test_compose() {
	file=docker-compose.yml
	compose up --build --wait
	eventually says 'Hello from worker-.*, as user 10001' on lead muster show 1
	says '^10001$' on lead id -u
	says '^[^ ]+ [^ ]+$' claiming lead
	says '"sandbox": ?"namespaces"' on lead muster workers --json
	# The lead answers the container, and not a run in it.
	says . on worker curl -sS --noproxy '*' http://lead:4280/readyz
	says '"lead:4280"' on worker sh -ec "$walled"
	says '\?pin=' on worker cat /srv/join/url
	for program in git claude codex gemini opencode; do
		says '[0-9]\.[0-9]' docker run --rm --network none "$project-worker" "$program" --version
	done
	says 'passed' on worker env -u MUSTER_DATA muster demo

	compose up --wait --scale worker=5
	says '^[^ ]+( [^ ]+){4}$' claiming lead
	local names
	names=$(claiming lead)
	# New containers, as in an upgrade: the tasks and the names stay.
	compose up --wait --scale worker=5 --force-recreate
	says "^$names\$" claiming lead
	says 'Hello from' on lead muster show 1
	runs_a_task lead
	down
}

test_cluster() {
	file=deploy/cluster/docker-compose.yml
	compose up --build --wait
	says '^worker1 worker2$' claiming lead1
	runs_a_task lead1
	# One of the two rounds kills the lead that leads.
	for round in 'lead1 nats1 lead2' 'lead2 nats2 lead1'; do
		read -r lead node other <<<"$round"
		compose kill "$lead" "$node"
		eventually runs_a_task "$other"
		compose up --wait
	done
	says 'Hello from' on lead2 muster show 1
	down
}

test_package() {
	# Nothing is published, so the checkout needs no remote.
	{ cat .goreleaser.yaml; printf 'dist: %s\nrelease: {disable: true}\n' "$scratch/dist"; } >"$scratch/goreleaser.yaml"
	goreleaser check "$scratch/goreleaser.yaml"
	goreleaser release --snapshot --config "$scratch/goreleaser.yaml" --parallelism 1 --timeout 1h
	for platform in {linux,darwin}_{amd64,arm64}; do
		says '^muster$' tar -tzf "$scratch"/dist/muster_*_"$platform".tar.gz
	done
	# shellcheck disable=SC2016 # the container's shell expands it
	tar -C "$scratch/dist" -c --exclude '*.gz' . | says 'passed' docker run --rm -i "${BASE_IMAGE:-debian:bookworm-slim}" sh -ec '
		mkdir /dist; tar -C /dist -x
		apt-get update -qq; apt-get install -qq -y /dist/*_"$(dpkg --print-architecture)".deb >&2
		test -f /usr/lib/systemd/system/muster-worker.service -a -f /usr/share/muster/apparmor
		useradd -m someone; su - someone -c "muster demo"
		apt-get remove -qq -y muster >&2'
}

test_units() {
	# The units name a program that need not be installed here.
	for unit in deploy/systemd/*.service; do
		sed 's|/usr/bin/muster|/bin/true|' "$unit" >"$scratch/${unit##*/}"
	done
	says '^$' sh -c 'systemd-analyze verify --man=no "$@" 2>&1' - "$scratch"/*.service
	systemd-sysusers --dry-run --root "$scratch" "$PWD/deploy/systemd/sysusers.conf"
}

test_clone() {
	git clone -q "file://$PWD" "$scratch/clone"
	go -C "$scratch/clone" build -trimpath -o "$scratch/bin/muster" ./cmd/muster
	for program in git sh; do
		ln -s "$(command -v "$program")" "$scratch/bin"
	done
	says 'passed' env -i HOME="$scratch" PATH="$scratch/bin" muster demo
}

(($#)) || set -- units clone compose cluster package
for part; do
	printf '== %s (at %d s)\n' "$part" "$SECONDS"
	"test_$part"
done
printf '== passed (at %d s)\n' "$SECONDS"
