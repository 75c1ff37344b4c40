#!/bin/sh
# Keeps what `cargo test` prints.
# shellcheck source=common.sh
. "${0%/bin/*}/shell/common.sh"

verb=
for word; do
	case $word in
	--no-run | --list | --help | -h) exec "$real" "$@" ;;
	-* | +*) ;;
	*) verb=${verb:-$word} ;;
	esac
done
{ [ "$verb" = test ] || [ "$verb" = t ]; } || exec "$real" "$@"
{ listening && begin cargo; } || exec "$real" "$@"

go_on=
[ ! -d "$kit/lenient" ] || go_on=1
case " $* " in *" --no-fail-fast "*) go_on= ;; esac
for word; do
	shift
	# These hide the names of the tests that pass.
	[ "$word" = -q ] || [ "$word" = --quiet ] || set -- "$@" "$word"
	if [ "$word" = "$verb" ] && [ -n "$go_on" ]; then
		set -- "$@" --no-fail-fast
		go_on=
	fi
done

# Cargo names each program on its standard error, which is read too if it goes where the output does.
# shellcheck disable=SC3013,SC2016 # every sh has -ef, and $0 is awk's
if [ /dev/fd/1 -ef /dev/fd/2 ] && command -v awk >/dev/null; then
	# The copy ends with cargo, though a test may have left a process that holds the pipe open.
	{
		"$real" "$@" 2>&1
		echo $? >"$kit/status.$$"
		echo "muster: end $$"
	} | filter -v end="muster: end $$" -v record="$record" '
		index($0, end) { exit }
		{ print; fflush(); print >record }'
else
	keep "$real" "$@"
fi
finish
