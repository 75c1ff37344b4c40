package agent

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/muster/muster/messages"
)

// leaving returns the result of a command that leaves one file in $MUSTER_OUT.
func leaving(t *testing.T, name, text string) Result {
	t.Helper()
	j := scripted(t, messages.KindCommand, `cat >"$MUSTER_OUT/`+name+`"`)
	j.Prompt = strings.ReplaceAll(text, "WORKTREE", j.Dir)
	j.Bounds.Secrets = j.Bounds.Secrets.With("dummy-secret")
	return Run(t.Context(), j)
}

func TestFindingsAreReadAsAgentsWriteThem(t *testing.T) {
	const plain = `{"path": "a.go", "line": 3, "text": "See http://x, ]\nhere.", "blocking": true}`
	want := []Finding{{"a.go", 3, "See http://x, ]\nhere.", true}}
	for _, text := range []string{
		"[" + plain + "]", plain, `{"summary": "ok", "findings": [` + plain + `]}`,
		"\uFEFFHere they are:\n```json\r\n[" + plain + "]\n```\nThat is all.",
		"// mine\n[" + plain + ", // the last\n] /* \"done\" */",
		"[{\"File\": \"./a.go\", \"line\": \"L3-7\", \"message\": \"See http://x, ]\nhere.\", \"blocking\": \"Yes\",}]",
		strings.Replace(plain, "a.go", "WORKTREE/a.go", 1),
	} {
		if r := leaving(t, "findings.json", text); !slices.Equal(r.Findings, want) {
			t.Errorf("%s gives %+v, %s", text, r.Findings, r.FindingsError)
		}
	}
	for text, n := range map[string]int{"": 0, "[]": 0, "{}": 0, "null": 0, `{"findings": []}`: 0, plain + "\n" + plain: 2} {
		if r := leaving(t, "findings.json", text); r.Findings == nil || len(r.Findings) != n {
			t.Errorf("%q gives %+v, %s", text, r.Findings, r.FindingsError)
		}
	}
	if r := leaving(t, "other", "[]"); r.Findings != nil || r.FindingsError != "" {
		t.Errorf("no file gives %+v", r)
	}
}

func TestMalformedFindingsAreNamed(t *testing.T) {
	for text, want := range map[string]string{
		"Looks good.":                         "not JSON",
		`[{"text": "a"}`:                      "not JSON",
		`[]]`:                                 "not JSON",
		`[{"text": "a"}, "b"]`:                "finding 2 is not an object",
		`{"verdict": "bad"}`:                  "finding 1 has no text",
		`[{"text": "a", "blocking": "high"}]`: "neither true nor false",
		"[" + strings.Repeat(" ", 1<<20):      "more than",
	} {
		r := leaving(t, "findings.json", text)
		if r.Findings != nil || !strings.Contains(r.FindingsError, want) || r.Outcome != messages.OutcomeOK {
			t.Errorf("%.40s gives %+v", text, r)
		}
	}
}

func TestFindingsAndQuestionsAreBoundedAndMasked(t *testing.T) {
	long := "dummy-secret " + strings.Repeat("é", maxQuestion)
	r := leaving(t, "findings.json",
		strings.Repeat(`{"text": "minor"}`, maxFindings)+fmt.Sprintf(`{"text": %q, "line": -1, "blocking": true}`, long))
	first := r.Findings[0]
	if len(r.Findings) != maxFindings || !first.Blocking || first.Line != 0 || len(first.Text) > maxFindingText {
		t.Errorf("got %d, and first %+v", len(r.Findings), first)
	}
	question := leaving(t, "question", long).Question
	if len(question) > maxQuestion || !strings.HasPrefix(question, "*** é") || !strings.HasPrefix(first.Text, "*** é") {
		t.Errorf("got %.20q and %.20q", question, first.Text)
	}
}

func TestNoLinkGivesAQuestionOrFindings(t *testing.T) {
	r := Run(t.Context(), scripted(t, messages.KindCommand,
		`cd "$MUSTER_OUT"; echo [] >x; ln -s x question; ln -s x findings.json`))
	if r.Question != "" || !strings.Contains(r.FindingsError, "not a plain file") {
		t.Errorf("got %+v", r)
	}
}

func FuzzFindings(f *testing.F) {
	f.Add("```\n[{\"text\": \"a\", \"line\": 1e99,}] // b\n```")
	f.Fuzz(func(t *testing.T, text string) {
		findings, err := parseFindings(text)
		bad := slices.ContainsFunc(findings, func(f Finding) bool { return f.Text == "" || f.Line < 0 })
		if bad || (findings == nil) != (err != nil) {
			t.Errorf("got %+v, %v", findings, err)
		}
	})
}

func TestOnlyABuiltinAgentGetsTheBrief(t *testing.T) {
	for name := range kinds {
		if name == messages.KindEcho {
			continue
		}
		j := scripted(t, name, `{ cat; echo "$*"; env; grep -rh . "$0"; } | grep -c 'make test' >"$MUSTER_OUT/answer"`)
		j.Agent.Command[3], j.Brief = j.Home, Brief{Check: "make test"}
		if got := Run(t.Context(), j).Answer; (got == "0") != (name == messages.KindCommand) {
			t.Errorf("%s finds it %s times", name, got)
		}
	}
}

func TestWhatConfiguresAnAgent(t *testing.T) {
	for path, want := range map[string]bool{
		"AGENTS.md": true, "web/.claude/skills/a/SKILL.md": true, ".mcp.json": true, "docs/claude.go": false,
	} {
		if Configures(path) != want {
			t.Errorf("%s: want %t", path, want)
		}
	}
}
