#!/bin/sh
# Puts the listener back on PYTHONPATH, which a command may have replaced.
# shellcheck source=common.sh
. "${0%/bin/*}/shell/common.sh"

if listening; then
	case ${PYTHONPATH:-} in
	"$kit/python" | "$kit/python:"*) ;;
	*) export PYTHONPATH="$kit/python${PYTHONPATH:+:$PYTHONPATH}" ;;
	esac
fi
exec "$real" "$@"
