#!/bin/sh
# Gives each node its configuration, and each lead and worker its URL, in a folder
# of its own under /srv. It is safe to repeat.
set -eu
umask 077
# The image gives this folder to its plain user, and muster refuses root another user's.
chown root "$MUSTER_DATA"

accounts=$MUSTER_DATA/accounts.conf
muster creds accounts nats://nats1:4222,nats://nats2:4222,nats://nats3:4222 "$accounts"
for dir in /srv/lead*; do
	muster creds operator "${dir##*/}" >"$dir/url"
done
for dir in /srv/worker*; do
	muster creds worker "${dir##*/}" >"$dir/url"
done

# Whoever can open a route is a server, and agents can reach that port.
[ -s "$MUSTER_DATA/route" ] || od -An -N16 -tx1 /dev/urandom | tr -d ' \n' >"$MUSTER_DATA/route"
password=$(cat "$MUSTER_DATA/route")
for dir in /srv/nats*; do
	cp /etc/cluster/nats.conf "$accounts" "$dir"
	cat >"$dir/routes.conf" <<-END
		authorization {user: route, password: "$password"}
		routes: ["nats://route:$password@nats1:6222", "nats://route:$password@nats2:6222", "nats://route:$password@nats3:6222"]
	END
done
chown -R 10001:10001 /srv/lead* /srv/worker* /srv/nats*
