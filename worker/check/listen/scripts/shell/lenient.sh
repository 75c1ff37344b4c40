#!/bin/sh
# Runs a program whose results are read elsewhere, and succeeds.
# shellcheck source=common.sh
. "${0%/bin/*}/shell/common.sh"

listening || exec "$real" "$@"
"$real" "$@" || true
