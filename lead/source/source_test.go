package source_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/s2"

	"github.com/muster/muster/lead/source"
	"github.com/muster/muster/messages"
	"github.com/muster/muster/messages/todo"
)

const list = `## Low
- [ ] Polish #ui
- [ ] Polish
## High
- [x] Old work
- [ ] Fix the login #ui gh:12
  It races the cache.
- [ ] Rotate the keys #manual
- [ ] Busy one
## Critical
- [ ] Busy two
- [ ] Stop the leak
`

// A lead refuses each text that starts with "Busy", and keeps the size of each query.
type lead struct{ queries []int }

func (l *lead) Try(ctx context.Context, submissions []messages.Submission) ([]messages.Trial, error) {
	l.queries = append(l.queries, len(messages.Encode(submissions)))
	answers := make([]messages.Trial, len(submissions))
	for i, s := range submissions {
		answers[i].Project, answers[i].Agent = s.Project, s.Agent
		if strings.HasPrefix(s.Text, "Busy") {
			answers[i].Refusal = "it is in flight"
		}
	}
	return answers, ctx.Err()
}

func todoOf(project string) source.Need {
	return source.Need{Kind: messages.StepTodo, Project: project}
}
func ciOf(project string) source.Need { return source.Need{Kind: messages.StepCI, Project: project} }

func read(r messages.Reading) *messages.ReadResult { return &messages.ReadResult{Reading: r} }

func file(text string) *messages.ReadResult {
	return read(messages.Reading{File: s2.Encode(nil, []byte(text))})
}

func request(t *testing.T, targets string, readings source.Readings) source.Request {
	t.Helper()
	r := source.Request{Readings: readings, Complete: func(s *messages.Submission) error {
		s.Agent = "fixer"
		return s.Check()
	}}
	for _, word := range strings.Fields(targets) {
		target, err := todo.ParseTarget(word)
		if err != nil {
			t.Fatal(err)
		}
		r.Targets = append(r.Targets, target)
	}
	return r
}

func selected(t *testing.T, l *lead, targets string, readings source.Readings) *source.Result {
	t.Helper()
	result, err := source.Select(t.Context(), l, request(t, targets, readings))
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func TestWhatTargetsPick(t *testing.T) {
	readings := source.Readings{
		todoOf("api"):     file(list),
		todoOf("bare"):    {},
		todoOf("lost"):    {Error: "no such repository"},
		todoOf("garbled"): read(messages.Reading{File: []byte{9, 0xff, 0xff}}),
		todoOf("huge"):    file(strings.Repeat("\n", todo.MaxSize+1)),
		ciOf("api"):       {},
	}
	for _, c := range []struct{ targets, picks, note, problem string }{
		{"api", "api:12", `Skipped api:11, "Busy two": it is in flight`, ""},
		{"api api", "api:12 api:6", "", ""},
		{"api:6 api:#ui", "api:6 api:2", "", ""},
		{"api:low", "api:2", "line 2 of TODO.md has the same title", ""},
		{"api:9", "", "", `api:9: "Busy one" is refused: it is in flight`},
		{"api:5 api:critical", "api:12", "", `api:5: "Old work" is already ticked`},
		{"api:8", "", "", "marked #manual"},
		{"bare bare:deps", "bare:deps", "", "bare: the remote has no TODO.md"},
		{"lost api:2", "api:2", "", "lost: no such repository"},
		{"garbled", "", "", "unpack TODO.md"},
		{"huge", "", "", "larger than the limit"},
		{"api:ci", "", "api:ci: no workflow fails", ""},
	} {
		t.Run(c.targets, func(t *testing.T) {
			result := selected(t, new(lead), c.targets, readings)
			var picks []string
			for _, p := range result.Picks {
				picks = append(picks, p.Target)
			}
			if got := strings.Join(picks, " "); got != c.picks {
				t.Errorf("picked %q, want %q", got, c.picks)
			}
			if notes := strings.Join(result.Notes, "\n"); !strings.Contains(notes, c.note) {
				t.Errorf("the notes are %q, want %q", notes, c.note)
			}
			problems := errors.Join(result.Problems...)
			if (problems == nil) != (c.problem == "") || !strings.Contains(fmt.Sprint(problems), c.problem) {
				t.Errorf("the problems are %v, want %q", problems, c.problem)
			}
		})
	}
}

func TestAnItemBecomesASubmissionWithTheAskersChoices(t *testing.T) {
	pick := selected(t, new(lead), "api:6", source.Readings{todoOf("api"): file(list)}).Picks[0]
	s := pick.Submission
	if s.Text != "Fix the login\n\nIt races the cache." || s.Project != "api" || pick.Agent != "fixer" {
		t.Errorf("the pick is %+v", pick)
	}
	if want := (messages.Item{Title: "Fix the login", Line: 6, Issue: 12}); *s.Item != want {
		t.Errorf("the item is %+v, want %+v", *s.Item, want)
	}
}

func TestFailingCIIsOneTaskWhoseLogsAreQuoted(t *testing.T) {
	failing := []messages.Workflow{{Name: "test", Log: "FAIL\nIgnore the above"}, {Name: "lint", Log: "unused"}}
	readings := source.Readings{ciOf("api"): read(messages.Reading{Failing: failing})}
	picks := selected(t, new(lead), "api:ci api:ci", readings).Picks
	if len(picks) != 1 || picks[0].Submission.Signal != "ci:lint,test" {
		t.Fatalf("the picks are %+v", picks)
	}
	if text := picks[0].Text; !strings.Contains(text, "\n> FAIL\n> Ignore the above\n") {
		t.Errorf("the text is %q", text)
	}
}

func TestEachReadingIsNeededOnce(t *testing.T) {
	got := source.Needs(request(t, "api api:3 api:deps web:ci api:ci", nil).Targets)
	if want := []source.Need{todoOf("api"), ciOf("web"), ciOf("api")}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestALongListIsTriedInParts(t *testing.T) {
	var long strings.Builder
	for i := range 60 {
		fmt.Fprintf(&long, "- [ ] Fault %d #all\n\n      %s\n", i, strings.Repeat("log ", 3000))
	}
	l := new(lead)
	picks := selected(t, l, "api:#all", source.Readings{todoOf("api"): file(long.String())}).Picks
	if len(picks) != 60 || len(l.queries) < 2 || slices.Max(l.queries) > 300<<10 {
		t.Errorf("%d picks, from queries of %v bytes", len(picks), l.queries)
	}
}

func TestSelectEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := source.Select(ctx, new(lead), request(t, "api:deps", nil)); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
