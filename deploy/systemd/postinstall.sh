#!/bin/sh
# Starts and restarts nothing: the operator chooses when.
set -e
if command -v systemd-sysusers >/dev/null; then
	systemd-sysusers muster.conf
fi
# An AppArmor before version 4 does not restrict namespaces, and cannot read the profile.
if [ -e /etc/apparmor.d/abi/4.0 ]; then
	ln -sf /usr/share/muster/apparmor /etc/apparmor.d/muster
	apparmor_parser --replace /etc/apparmor.d/muster || echo "muster: its AppArmor profile is not loaded" >&2
fi
if [ -d /run/systemd/system ]; then
	systemctl daemon-reload
fi
