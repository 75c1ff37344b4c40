package display

import (
	"encoding/json"
	flags "flag"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/rivo/uniseg"
	"pgregory.net/rapid"

	"github.com/muster/muster/messages"
)

func init() { _ = flags.Set("rapid.seed", "1") } // -rapid.seed=0 tries other cases

var nasty = rapid.Custom(func(t *rapid.T) string {
	pieces := []string{
		"a", "é", "界", " ", "\n", "\r", "\t", "\x00", "\x1b", "[2J",
		"]0;", "\a", "\x7f", "\u009b", "\x9b", "\xff", "\u202e", "%s",
	}
	return strings.Join(rapid.SliceOf(rapid.SampledFrom(pieces)).Draw(t, "pieces"), "")
})

func TestNoTextActsOnATerminal(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := nasty.Draw(t, "text")
		n := messages.Nullable(s)
		task := &messages.Task{
			ID: s, Text: s, Answer: n, Reason: n, Why: s, Project: n,
			Stat: &messages.Stat{Paths: []messages.FileStat{{Path: s}}},
		}
		task.Flags, task.FlagDetails, task.Changelog = []string{s}, []messages.Flag{{Name: s, Detail: s}}, s
		task.Approval, task.Published = &messages.Approval{By: s}, &messages.Published{Branch: s, URL: s}
		task.Question, task.Attachments = s, []messages.Attachment{{Name: s}}
		task.Conversation = []messages.Note{{Kind: messages.NoteKind(s), By: s, Text: s, Attachments: task.Attachments}}
		task.Candidates = []messages.Candidate{{Name: s, Rank: 1, Reason: s}}
		task.Review = &messages.Critique{Error: s, Findings: []messages.Finding{{Path: s, Text: s}}}
		var out strings.Builder
		p := New(&out)
		p.Task(task)
		p.Workers([]messages.Worker{{Name: s, Unfit: s, Sandbox: s, Resting: map[string]string{s: s}}})
		p.Budgets(messages.Budgets{Batches: []messages.Budget{{Name: s}}})
		out.WriteString(Caption(task))
		p.Tasks([]*messages.Task{task})
		p.Results([]*messages.Task{task})
		p.Event(&messages.Event{Reason: s, Check: &messages.Check{Command: s}})
		p.JSON(task)
		for _, style := range []func(string) Span{DiffLine, LogLine} {
			w := p.Stream("", style)
			_, _ = io.WriteString(w, s)
			_ = w.Close()
		}
		if text := out.String(); !utf8.ValidString(text) || strings.ContainsAny(text, "\r\x00\x1b\a\x7f\u009b\u202e") {
			t.Fatalf("printed %q", text)
		}
	})
}

func TestJSONKeepsItsValue(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := strings.ToValidUTF8(nasty.Draw(t, "text"), "")
		var out strings.Builder
		New(&out).JSON(want)
		var got string
		if err := json.Unmarshal([]byte(out.String()), &got); err != nil || got != want {
			t.Fatalf("%q came back as %q, %v", want, got, err)
		}
	})
}

func TestALongListIsOneJSONArray(t *testing.T) {
	for _, n := range []int{jsonItems, jsonItems + 1, 2 * jsonItems} {
		var out strings.Builder
		New(&out).JSON(slices.Repeat([]string{"é\u009b"}, n))
		if want := "[" + strings.Repeat(`"é\u009b",`, n-1) + `"é\u009b"]` + "\n"; out.String() != want {
			t.Errorf("a list of %d came out as %q", n, out.String())
		}
	}
}

func TestTablesFitTheTerminal(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var out strings.Builder
		p := New(&out)
		p.Color, p.Width = true, rapid.IntRange(10, 80).Draw(t, "width")
		table := NewTable("ONE", "TWO", "THREE")
		table.Row(nasty.Draw(t, "one"), Red.Of(nasty.Draw(t, "two")), nasty.Draw(t, "three"))
		p.Table(table)
		for line := range strings.Lines(out.String()) {
			if uniseg.StringWidth(prose(line)) > p.Width {
				t.Fatalf("%q is wider than %d", line, p.Width)
			}
		}
	})
}

func TestALineWithNoEndComesInPieces(t *testing.T) {
	var pieces []string
	w := New(io.Discard).Lines(func(_ *Printer, line string) { pieces = append(pieces, line) })
	want := strings.Repeat("界", maxLine)
	_, _ = io.CopyBuffer(w, io.LimitReader(strings.NewReader(want), int64(len(want))), make([]byte, 1000))
	_ = w.Close()
	if len(pieces) < 3 || !utf8.ValidString(pieces[0]) || strings.Join(pieces, "") != want {
		t.Errorf("%d pieces do not make up the line", len(pieces))
	}
}

func TestEveryTypeOfEventIsWorded(t *testing.T) {
	source, err := os.ReadFile("../../../messages/event.go")
	if err != nil {
		t.Fatal(err)
	}
	types := regexp.MustCompile(`EventType = "(.+)"`).FindAllStringSubmatch(string(source), -1)
	for _, match := range types {
		if wordings[messages.EventType(match[1])].Text == "" {
			t.Errorf("%s has no wording", match[1])
		}
	}
	if len(types) != len(wordings) {
		t.Errorf("there are %d types and %d wordings", len(types), len(wordings))
	}
}

func TestOnlyALiftedHoldIsAboutATask(t *testing.T) {
	for kind, want := range map[messages.EventType]string{
		messages.FleetRestored: "restored from a backup",
		messages.HoldLifted:    "the changed hooks and settings are accepted for task 7",
	} {
		if got := tell(&messages.Event{Type: kind, About: "7"}).Text; got != want {
			t.Errorf("%s says %q, want %q", kind, got, want)
		}
	}
}

func TestAProgramsOwnColoursAndLinksAreDropped(t *testing.T) {
	if got := prose("\x1b[1;31mFAIL\x1b(B\x1b[m \x1b]8;;file:///a\x1b\\a.go\x1b]8;;\a\r"); got != "FAIL a.go" {
		t.Errorf("got %q", got)
	}
}

func TestWorkersSaysWhatKeepsOneFromWorking(t *testing.T) {
	var out strings.Builder
	New(&out).Workers([]messages.Worker{{
		Name: "w1", Unfit: "its disk is full", Sandbox: "landlock", Resting: map[string]string{"codex": "logged out"},
		RestingProjects: map[string]string{"api": "its clone is broken"},
	}})
	for _, want := range []string{
		"landlock", "w1 takes no work: its disk is full", "codex is unavailable on w1: logged out",
		"w1 takes no work on api: its clone is broken",
	} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("%q is missing from:\n%s", want, &out)
		}
	}
}

func TestHowStepsAreTold(t *testing.T) {
	ended := func(kind messages.StepKind, result messages.Result, e messages.Event) *messages.Event {
		e.Step, e.Result = 2, &result
		e.SetPhase(kind, messages.Finished)
		return &e
	}
	ok, away := messages.Result{Outcome: "ok"}, messages.Result{Outcome: "failed", Fault: messages.FaultSure}
	unable := messages.Event{Check: &messages.Check{Command: "make", Status: messages.Unable}}
	push := messages.Event{Push: &messages.Push{Commit: "abc", Branch: "main"}}
	for want, e := range map[string]*messages.Event{
		"ok, nothing changed, cost unknown":                 ended(messages.StepRun, ok, messages.Event{}),
		"unable: make":                                      ended(messages.StepCheck, ok, unable),
		"making the commit: ok, commit abc for branch main": ended(messages.StepPrepare, ok, push),
		"the push: failed, not the task's fault":            ended(messages.StepPush, away, messages.Event{}),
	} {
		if got := tell(e).Text; got != want {
			t.Errorf("%s says %q, want %q", e.Type, got, want)
		}
	}
	if !Routine(ended(messages.StepFollow, ok, messages.Event{})) ||
		Routine(ended(messages.StepFollow, away, messages.Event{})) {
		t.Error("following pull requests is routine, unless it fails")
	}
}
