#!/bin/sh
# Keeps what `go test -v` prints, and shows what the command asked for.
# shellcheck source=common.sh
. "${0%/bin/*}/shell/common.sh"

case ${1:-} in
-C) verb=${3:-} ;;
-C=*) verb=${2:-} ;;
*) verb=${1:-} ;;
esac
{ [ "$verb" = test ] && listening && command -v awk >/dev/null; } || exec "$real" "$@"

verbose='' failfast='' listed=0 value=''
set -f
# shellcheck disable=SC2086 # GOFLAGS is a list of words
for word in ${GOFLAGS:-} "$@"; do
	flag=${word#-}
	flag=${flag#-}
	flag=${flag#test.}
	case $word in -*) ;; *) flag= ;; esac
	case $flag in
	c | n | h | help | list | list=* | bench | bench=* | fuzz | fuzz=* | v=false) exec "$real" "$@" ;;
	v | v=* | json | json=true) verbose=1 ;;
	failfast | failfast=true) failfast=1 ;;
	esac
	# With no package named, go test shows what its tests print even if they pass.
	case $value$word in .* | [a-z]*/* | all | std) listed=1 ;; esac
	case $flag in run | skip | coverpkg | coverprofile | o | C) value=- ;; *) value= ;; esac
done
begin go || exec "$real" "$@"

if [ -n "$verbose" ]; then
	keep "$real" "$@"
else
	# -C must stay the first flag.
	case $1:${2:-} in
	-C:*) top=$2 && shift 3 && set -- test -C "$top" -v "$@" ;;
	-C=*) top=$1 && shift 2 && set -- test "$top" -v "$@" ;;
	test:-C) top=${3:-} && shift 3 && set -- test -C "$top" -v "$@" ;;
	test:-C=*) top=$2 && shift 2 && set -- test "$top" -v "$@" ;;
	*) shift && set -- test -v "$@" ;;
	esac
	keep "$real" "$@" | filter -v listed="$listed" -f "$kit/shell/go.awk"
fi
[ -z "$failfast" ] || printf '\nmuster: failfast\n' >>"$record"
finish
