#!/bin/sh
# The data directories stay.
set -e
if [ "$1" = remove ] && [ -d /run/systemd/system ]; then
	systemctl disable --now muster-worker.service muster-lead.service
fi
if [ "$1" = remove ] && [ -L /etc/apparmor.d/muster ]; then
	apparmor_parser --remove /etc/apparmor.d/muster 2>/dev/null || true
	rm /etc/apparmor.d/muster
fi
