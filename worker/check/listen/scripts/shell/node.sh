#!/bin/sh
# Gives `node --test` one more reporter, and any other node the listener that a new NODE_OPTIONS has dropped.
# shellcheck source=common.sh
. "${0%/bin/*}/shell/common.sh"

testing='' reporters=0 destinations=0 value=''
set -f
# shellcheck disable=SC2086 # NODE_OPTIONS is a list of words
for word in ${NODE_OPTIONS:-} -- "$@"; do
	case $word in
	--test) testing=1 ;;
	--test-reporter | --test-reporter=*) reporters=$((reporters + 1)) ;;
	--test-reporter-destination | --test-reporter-destination=*) destinations=$((destinations + 1)) ;;
	--permission | --experimental-permission) # under which the listener could not even be loaded
		! listening || begin unheard
		exec "$real" "$@"
		;;
	esac
	case $value in
	'') [ "$word" != -- ] || value=own ;;
	own) case $word in -*=*) ;; -*) value=flag ;; *) break ;; esac ;; # what follows a script's name is its own
	flag) case $word in -*=*) value=own ;; -*) ;; *) value=own ;; esac ;;
	esac
done
listening || exec "$real" "$@"
if [ -z "$testing" ]; then
	case ${NODE_OPTIONS:-} in
	*"$preload"*) ;;
	*) export NODE_OPTIONS="$preload${NODE_OPTIONS:+ $NODE_OPTIONS}" ;;
	esac
	exec "$real" "$@"
fi

version=$("$real" --version)
version=${version#v}
major=${version%%.*}
{ [ "$major" -ge 20 ] && begin node; } || exec "$real" "$@"

# Reporters and destinations pair up in their order, and NODE_OPTIONS comes first.
own=
if [ "$reporters" = 0 ]; then
	own=--test-reporter=tap
	[ "$major" -lt 23 ] || own=--test-reporter=spec
fi
[ "$destinations" != 0 ] || own="$own --test-reporter-destination=stdout"
# shellcheck disable=SC2086 # so is own
case ${NODE_OPTIONS:-} in
*--test-reporter*) set -- $own "--test-reporter=$kit/node/reporter.cjs" "--test-reporter-destination=$record" "$@" ;;
*) set -- "--test-reporter=$kit/node/reporter.cjs" "--test-reporter-destination=$record" $own "$@" ;;
esac
[ -d "$kit/lenient" ] || exec "$real" "$@"
"$real" "$@" || true
