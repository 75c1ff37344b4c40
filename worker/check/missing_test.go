package check

import "testing"

func TestScriptThatTheCheckNamesIsToldFromOneThatItsCodeLacks(t *testing.T) {
	for _, c := range []struct {
		command, output string
		lacks           bool
	}{
		{"sh t/x.sh", "sh: 0: cannot open t/x.sh: No such file", true},
		{"bash ./t/x.sh; true", "bash: ./t/x.sh: No such file or directory", true},
		{"python3 t/x.py", "python3: can't open file '/muster/work/t/x.py': [Errno 2] No such file or directory", true},
		{"node t/x.js", "Error: Cannot find module '/muster/work/t/x.js'", true},
		{"make lint test", "make: *** No rule to make target 'test'.  Stop.", true},
		{"npm test", `npm error Missing script: "test"`, true},
		{"node t/x.js", "Error: Cannot find module './x.js'", false},
		{"node t/x.js", "Error: Cannot find module '/muster/work/lib.js'", false},
		{"make test", "make: *** No rule to make target 'a.c', needed by 'test'.  Stop.", false},
		{"sh t/x.sh", "sh: 0: cannot open out.sh: No such file", false},
	} {
		if got := lacksScript(c.command, "first\n"+c.output+"\n"); got != c.lacks {
			t.Errorf("%s with %q: got %t", c.command, c.output, got)
		}
	}
}
