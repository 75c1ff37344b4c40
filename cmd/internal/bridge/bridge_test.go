package bridge

import (
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/muster/muster/messages"
)

func init() { _ = flag.Set("rapid.seed", "1") } // -rapid.seed=0 tries other cases

type roomy struct{ Chat }

func (roomy) Room() int { return 4000 }

func open(t *testing.T, dir string, limit int) *store {
	t.Helper()
	s, err := openStore(dir, limit)
	must(t, err)
	t.Cleanup(s.close)
	return s
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestRepliesInAnyOrderLeaveTheNewestCardAndOneLink(t *testing.T) {
	b := &Bridge{Chat: roomy{}, store: open(t, t.TempDir(), 10)}
	const url = "https://example.com/pulls/2"
	var stuck string
	take := func(seq uint64, state messages.State) {
		must(t, b.take(&messages.Reply{
			Task: messages.Task{ID: "7", State: state, Published: &messages.Published{URL: url}, Stuck: stuck},
			Seq:  seq, Message: "Task 7 is " + string(state) + ".",
			ReplyTo: []byte(`{"channel": "c", "id": "m", "root": "m"}`),
		}))
	}
	drain := func() (cards string) {
		all := func(*record) bool { return true }
		for r := b.store.due(all); r.Due != nil; r = b.store.due(all) {
			cards += r.Due.Title + " " + r.Due.Link + ";"
			must(t, b.shown(r, "id", true))
		}
		return cards
	}
	take(1, messages.Queued)
	take(9, messages.PROpen)
	take(5, messages.Ready)
	if got, want := drain(), "Task 7 is pr-open "+url+";Task 7 has a pull request "+url+";"; got != want {
		t.Errorf("the chat got %q, want %q", got, want)
	}
	if take(9, messages.PROpen); drain() != "" {
		t.Error("a repeated reply reached the chat")
	}
	for i, why := range []string{"it conflicts", "it conflicts", "its CI fails"} {
		want := why != stuck
		stuck = why
		if take(10+uint64(i), messages.PROpen); strings.Contains(drain(), "needs a person") != want {
			t.Errorf("reply %d, that %s: want a message: %v", i, why, want)
		}
	}
}

func TestTheStoreIsBoundedAndForgetsNothingThatIsDue(t *testing.T) {
	dir := t.TempDir()
	s := open(t, dir, 3)
	due := func(r *record) { r.Due = helpCard }
	must(t, s.change("a/due", Place{}, due))
	must(t, s.change("open", Place{}, func(r *record) { r.Open = true }))
	must(t, s.change("final", Place{}, func(r *record) { r.Handled = true }))
	must(t, s.change("b", Place{}, due))
	if s.get("final").Handled || !s.get("open").Open {
		t.Error("an open task was forgotten before a final one")
	}
	must(t, s.change("c", Place{}, due))
	if err := s.change("d", Place{}, due); err == nil {
		t.Error("a full store took another card")
	}
	s.close()
	if s = open(t, dir, 3); len(s.records) != 3 || s.get("a/due").Due.Title != helpCard.Title {
		t.Errorf("after a restart the store has %v", s.records)
	}
}

func TestAStoreThatCannotBeReadSaysWhy(t *testing.T) {
	for text, want := range map[string]string{
		`{"format": 2, "data": []}`: "upgrade muster", `{"format": 1, "da`: "damaged", "": "damaged",
	} {
		dir := t.TempDir()
		must(t, os.WriteFile(filepath.Join(dir, fileOf("k")), []byte(text), 0o600))
		if _, err := openStore(dir, 1); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v, want %q", text, err, want)
		}
	}
}

func TestNamedProject(t *testing.T) {
	for text, want := range map[string]string{
		"api: fix it": "api|fix it", "Api:\nfix it": "api|fix it",
		"In api, fix it": "api|fix it", "project:none why?": "none|why?",
		"project:API fix": "api|fix", "api is slow": "|api is slow",
		"in api we trust": "|in api we trust", "bug: it fails": "|bug: it fails", "in": "|in",
	} {
		if project, request := namedProject(text, []string{"api", "web"}); project+"|"+request != want {
			t.Errorf("%q gives %s|%s, want %s", text, project, request, want)
		}
	}
}

func long(t *rapid.T, name string) string {
	return strings.Repeat(rapid.StringOf(rapid.RuneFrom([]rune("a🙂é \n\r\x00\u2028"))).Draw(t, name),
		rapid.IntRange(1, 900).Draw(t, "repeats"))
}

func TestContextIsQuotedAndWithinTheLimit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var thread []Line
		for range rapid.IntRange(1, 12).Draw(t, "lines") {
			thread = append(thread, Line{Author: "U1", Text: long(t, "text")})
		}
		limit := rapid.IntRange(3, 2*maxContext).Draw(t, "limit")
		text := new(Bridge).withContext("Fix", thread, limit)
		if len(text) > limit || !utf8.ValidString(text) || strings.ContainsAny(text, "\r\u2028") {
			t.Fatalf("%d bytes for a limit of %d: %.200q", len(text), limit, text)
		}
		_, quotes, _ := strings.Cut(text, contextHeading)
		for line := range strings.Lines(strings.Replace(quotes, leftOut, "", 1)) {
			if line != "\n" && line != "…\n" && line != "U1 (guest) wrote:\n" && !strings.HasPrefix(line, ">") {
				t.Fatalf("the line %.80q is not quoted", line)
			}
		}
	})
}

func TestACardFitsAndKeepsItsCheck(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		card := taskCard(&messages.Reply{Message: "Task 1 is ready for review: x", Task: messages.Task{
			Actions: []messages.Verb{messages.Approve, messages.Reject},
			ID:      "999999999999", State: messages.Ready, Tree: messages.Nullable(strings.Repeat("f", 64)),
			Answer: messages.Nullable(long(t, "answer")), Reason: messages.Nullable(long(t, "reason")),
			Verify: messages.Verify{Status: messages.Passed, Command: messages.Nullable(long(t, "command"))},
			Stat:   &messages.Stat{Files: 1, Paths: []messages.FileStat{{Path: long(t, "path")}}},
		}}, 4000)
		n := Units(card.Title + card.Answer + card.Facts)
		if n > 4000 || !strings.Contains(card.Facts, "Check: passed") || len(card.Buttons[0].Data) > 64 {
			t.Fatalf("a card of %d units: %+v", n, card)
		}
	})
}

func TestACardHasTheButtonsThatItsActionsAllow(t *testing.T) {
	type verbs = []messages.Verb
	for want, task := range map[string]messages.Task{
		"":                {State: messages.Ready},
		"Approve,Reject,": {Actions: verbs{messages.Approve, messages.Rework, messages.Reject}},
		"Reject,":         {Actions: verbs{messages.Approve, messages.Reject}, NeedsForce: "its check failed"},
		"Publish again,":  {Actions: verbs{messages.Publish}, Reason: "the remote refused it"},
		"Reject,Cancel,":  {Actions: verbs{messages.Reject, messages.Cancel}, Publishing: true},
	} {
		var got string
		for _, button := range buttons(&task) {
			got += button.Label + ","
		}
		if got != want {
			t.Errorf("%v gives %q, want %q", task.Actions, got, want)
		}
	}
}

func TestACardShowsTheFindingsThatBlockFirst(t *testing.T) {
	found := slices.Repeat([]messages.Finding{{Path: "a.go", Line: 1, Text: "a nit"}}, maxFindings)
	found = append(found, messages.Finding{Path: "b.go", Line: 2, Text: "it\nleaks", Blocking: true})
	task := messages.Task{State: messages.Ready, Review: &messages.Critique{Findings: found}}
	facts := taskCard(&messages.Reply{Task: task}, 4000).Facts
	if !strings.Contains(facts, "Reviewer: 6 findings\n  blocking: b.go:2: it leaks\n  a.go:1: a nit") {
		t.Errorf("the card says:\n%s", facts)
	}
}

func TestAFileGetsANameThatATaskMayHave(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		name := rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{"..", "../a", strings.Repeat("🙂", 99)})).Draw(t, "name")
		file := messages.Attachment{Name: fileName(File{Name: name}), Blob: messages.UploadPrefix}
		if err := messages.CheckAttachments([]messages.Attachment{file}); err != nil {
			t.Fatal(err)
		}
	})
}

func TestAMentionNamesTheTasksThatItComesAfter(t *testing.T) {
	b := &Bridge{projects: messages.Projects{Names: []string{"api"}}}
	for _, text := range []string{"after:41,42 in api: fix it", "api: After:#41,#42 fix it"} {
		if s := b.parse(text); strings.Join(s.After, " ") != "41 42" || s.Project != "api" || s.Text != "fix it" {
			t.Errorf("%q gives %+v", text, s)
		}
	}
	if s := b.parse("after: lunch, fix it"); s.After != nil {
		t.Errorf("a sentence names %v", s.After)
	}
}
