package command

import (
	"bytes"
	"context"
	"encoding/json"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/muster/muster/cmd/internal/cli"
	"github.com/muster/muster/cmd/internal/display"
)

// routeCall runs one command line in this process.
func routeCall(terminal bool, input, line string) (stdout, stderr string, code int) {
	var out, err bytes.Buffer
	ctx := context.Background()
	streams := &cli.Streams{
		In: strings.NewReader(input), Out: display.New(&out), Err: display.New(&err),
		Stop: ctx, Hurry: ctx,
	}
	streams.Out.Terminal = terminal
	code = Execute(streams, strings.Fields(line))
	return out.String(), err.String(), code
}

func routeFile(t *testing.T, name, text string) {
	t.Helper()
	if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestRoutingDocExamples(t *testing.T) {
	doc, err := os.ReadFile("../../../docs/routing.md")
	if err != nil {
		t.Fatal(err)
	}
	t.Chdir(t.TempDir())
	session := regexp.MustCompile(`(?s)^\$ muster (.*?) <<EOF\n(.*?)EOF\n(.*)$`)
	ran := 0
	for _, block := range regexp.MustCompile("(?s)```\\w+ ?(\\S*)\n(.*?)```").FindAllStringSubmatch(string(doc), -1) {
		if file := block[1]; file != "" {
			routeFile(t, file, block[2])
			continue
		}
		ran++
		example := session.FindStringSubmatch(block[2])
		if got, stderr, code := routeCall(true, example[2], example[1]); got != example[3] || code != 0 {
			t.Errorf("%s: exit %d\n%s%s\nwant\n%s", example[1], code, stderr, got, example[3])
		}
	}
	if ran < 5 {
		t.Errorf("found %d examples", ran)
	}
}

func TestRouteExplainPrintsJSONLines(t *testing.T) {
	t.Chdir(t.TempDir())
	routeFile(t, "r.json", `{"rules": [{"match": {"access_tier": "guest"}, "only": "box"}]}`)
	got, _, code := routeCall(false,
		"\ufeff{\"agent\": \"fixer\"}\r\n\r\n{\"source\": \"slack\"}", "route explain --routing r.json --workers w1")
	const want = `{"n":1,"worker":"w1","policy":"affinity-first","rule":null,"fallback":false,"basis":"load",` +
		`"reason":"the least loaded worker that is neither lane nor home",` +
		`"skipped":["rule 0 does not match: access_tier is \"owner\", and it wants guest"]}
{"n":2,"worker":null,"policy":"least-loaded","rule":0,"fallback":false,"basis":"",` +
		`"reason":"no worker inside the boundaries of rule 0 (only box) is taking tasks: start or resume one","skipped":[]}
`
	if got != want || code != 0 {
		t.Errorf("exit %d\n%s", code, got)
	}
}

func TestRouteRefusesBadInput(t *testing.T) {
	t.Chdir(t.TempDir())
	routeFile(t, "bad.yaml", "rules:\n  - only: 5\n")
	for _, c := range []struct{ input, line, want string }{
		{"{}\n{\"priority\": \"high\"}", "route explain --workers w1", "line 2: priority must be"},
		{`{"source": 5}`, "route explain --workers w1", "source must be a string"},
		{"", "route explain --workers w1:gpu", "KEY=VALUE"},
		{"", "route explain --workers w1 --routing bad.yaml", "bad.yaml: line 2: rule 0: only"},
		{"", "route check bad.yaml", "bad.yaml: line 2: rule 0: only"},
		{"", "route check gone.yaml", "no such file"},
		{"", "route", "check, explain or replay"},
	} {
		if _, stderr, code := routeCall(false, c.input, c.line); code != 2 || !strings.Contains(stderr, c.want) {
			t.Errorf("%s: exit %d: %s", c.line, code, stderr)
		}
	}
}

func TestRouteCheckWarnsOfAShadowedRuleAndSucceeds(t *testing.T) {
	t.Chdir(t.TempDir())
	routeFile(t, "r.yaml", "rules:\n  - {exclude: home}\n  - {match: {source: slack}, only: w1}\n")
	got, _, code := routeCall(false, "", "route check r.yaml")
	if code != 0 || !strings.Contains(got, "line 3: rule 1: never applies, because rule 0 shadows it") {
		t.Errorf("exit %d: %s", code, got)
	}
	got, _, _ = routeCall(false, "", "route check r.yaml --json")
	var report struct {
		OK       bool
		Warnings []string
	}
	if err := json.Unmarshal([]byte(got), &report); err != nil || !report.OK || len(report.Warnings) != 1 {
		t.Errorf("%v: %s", err, got)
	}
}
