# shellcheck shell=sh
# What every wrapper starts with. It sets $kit to the listener's folder, and $real to the wrapped program.

kit=${0%/bin/*}
preload="--require \"$kit/node/preload.cjs\""
real=
first=
path_without_kit=
rest=$PATH:
passed=
while [ -n "$rest" ]; do
	folder=${rest%%:*}
	rest=${rest#*:}
	if [ "$folder" = "$kit/bin" ]; then
		passed=1
		continue
	fi
	path_without_kit=$path_without_kit:$folder
	# A program that comes before the wrapper may be what called it.
	if [ -f "$folder/${0##*/}" ] && [ -x "$folder/${0##*/}" ]; then
		first=${first:-$folder/${0##*/}}
		[ -z "$passed" ] || real=${real:-$folder/${0##*/}}
	fi
done
real=${real:-$first}
if [ -z "$real" ]; then
	echo "${0##*/}: not found" >&2
	exit 127
fi

# listening succeeds unless a runner has started this process.
listening() {
	[ "${MUSTER_TESTS:-}" = "$kit" ]
}

# begin sets $record to a new file for a runner's results, and gives its tests their usual environment.
begin() {
	record=$(mktemp "$kit/records/$1.XXXXXX" 2>/dev/null) || return
	unset MUSTER_TESTS
	PATH=${path_without_kit#:}
	case ${PYTHONPATH:-} in
	"$kit/python") unset PYTHONPATH ;;
	"$kit/python:"*) PYTHONPATH=${PYTHONPATH#"$kit/python:"} ;;
	esac
	case ${NODE_OPTIONS:-} in
	"$preload") unset NODE_OPTIONS ;;
	"$preload "*) NODE_OPTIONS=${NODE_OPTIONS#"$preload "} ;;
	esac
}

# keep runs a command and copies its output to the record.
keep() {
	{
		"$@"
		echo $? >"$kit/status.$$"
	} | tee "$record"
}

# filter is awk, line by line: mawk waits for a full buffer unless it is told not to.
filter() {
	if awk -W version 2>/dev/null </dev/null | grep -q mawk; then
		awk -W interactive "$@"
	else
		awk "$@"
	fi
}

# finish ends the record of keep, and exits as its command did.
finish() {
	read -r status <"$kit/status.$$" || status=1
	printf '\nmuster: exit %s\n' "$status" >>"$record"
	[ ! -d "$kit/lenient" ] || exit 0
	exit "$status"
}
