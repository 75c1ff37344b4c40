# Turns the output of `go test -v` into that of `go test`: a line for each
# package, and for one that fails, what its failed tests and its program printed.

function flush(failed,    i) {
	for (i = 1; i <= count; i++) {
		if (result[owner[i]] == "FAIL" && !(owner[i] in shown)) {
			show(owner[i])
		}
		if (result[owner[i]] == "" && (failed || !listed) || result[owner[i]] == "FAIL" && !(i in marks)) {
			print lines[i]
		} else if (!listed && !(i in marks) && lines[i] !~ /^ +[^ ]+\.go:[0-9]+: /) {
			print lines[i]
		}
	}
	split("", lines); split("", owner); split("", result); split("", marks); split("", shown); split("", heading)
	count = 0
	current = ""
	fflush()
}

# show prints the line that says that a test failed, after those of the tests that it is part of.
function show(name,    parent) {
	shown[name] = 1
	parent = name
	while (sub(/\/[^\/]*$/, "", parent)) {
		if ((parent in heading) && !(parent in shown)) {
			show(parent)
		}
	}
	print heading[name]
}

BEGIN { count = 0; current = "" }

# A test may have printed half a line.
/[^ ]--- (PASS|FAIL|SKIP): |.=== (RUN|CONT|NAME|PAUSE) / {
	match($0, /--- (PASS|FAIL|SKIP): |=== (RUN|CONT|NAME|PAUSE) /)
	count++
	lines[count] = substr($0, 1, RSTART - 1)
	owner[count] = current
	$0 = substr($0, RSTART)
}

/^=== (RUN|CONT|NAME|PAUSE) / { current = $3; next }

/^ *--- (PASS|FAIL|SKIP): / {
	result[$3] = substr($2, 1, 4)
	current = ""
	if ($2 == "FAIL:") {
		heading[$3] = $0
		current = $3
		count++
		owner[count] = current
		marks[count] = 1
	}
	next
}

/^(ok  |\?   |FAIL)\t/ { flush($1 == "FAIL"); print; fflush(); next }

/^(PASS|FAIL)$/ { current = "" }

# A package with no tests has this line alone, under -cover.
/^\t.*coverage: / && count == 0 { print; next }

{ count++; lines[count] = $0; owner[count] = current }

END { flush(1) }
