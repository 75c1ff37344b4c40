package publish

import (
	"flag"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/text"
	"pgregory.net/rapid"

	"github.com/muster/muster/messages"
)

func init() { _ = flag.Set("rapid.seed", "1") } // -rapid.seed=0 tries other cases

func about(p messages.Publication) *messages.Assignment {
	return &messages.Assignment{StepID: messages.StepID{Task: "4"}, From: &messages.Change{}, Publication: &p}
}

// Prose returns the text of a Markdown page that is not code.
func Prose(page string) string {
	var out strings.Builder
	source := []byte(page)
	_ = ast.Walk(goldmark.DefaultParser().Parse(text.NewReader(source)), func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if words, ok := node.(*ast.Text); ok && entering && node.Parent().Kind() != ast.KindCodeSpan {
			out.Write(words.Value(source))
		}
		return ast.WalkContinue, nil
	})
	return out.String()
}

func TestSubjectIsOneInertLine(t *testing.T) {
	for text, want := range map[string]string{
		"\uFEFF\r\n# Mend  it\r\nmore":          "Mend it",
		"Fixes #12, closes: o/r#3 [skip ci]":    "Fixes issue #12, closes: issue o/r#3 (skip ci)",
		"fix\x00 \u2028#1 \x1b[31m":             "fix issue #1 [31m",
		" \n":                                   "Task 4",
		strings.Repeat("word ", 20):             strings.Repeat("word ", 13) + "word…",
		"x\rApproved-by: nobody\nMuster-Task: ": "xApproved-by: nobody",
	} {
		if got := subject(about(messages.Publication{Text: text})); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	rapid.Check(t, func(t *rapid.T) {
		pieces := rapid.SliceOf(rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{"fix", " ", "#1", "\n", "```", "`", "@all", "\x00"})))
		text := strings.Join(pieces.Draw(t, "text"), "")
		p := about(messages.Publication{Text: text, Answer: text, Approval: &messages.Approval{By: text}})
		if line := subject(p); strings.ContainsAny(line, "\r\n") || utf8.RuneCountInString(line) > maxSubject {
			t.Fatalf("subject %q", line)
		}
		if all := commitMessage(p) + pullBody(p); closing.MatchString(all) || strings.Count(commitMessage(p), "\n") > 6 {
			t.Fatalf("got %q", all)
		}
		if prose := Prose(pullBody(p)); strings.Contains(prose, "@") {
			t.Fatalf("a mention in %q", prose)
		}
	})
}

func TestAChatsThreadIsNotPublished(t *testing.T) {
	p := about(messages.Publication{Text: "Mend it" + messages.ContextMark + "> between ourselves"})
	if text := commitMessage(p) + pullBody(p); strings.Contains(text, "ourselves") || !strings.Contains(text, "text\nMend it\n") {
		t.Errorf("the forge would get:\n%s", text)
	}
}

func TestAPullRequestNamesTheTestsAndMentionsNobody(t *testing.T) {
	body := pullBody(about(messages.Publication{Verify: messages.Verify{
		Command: "make test", Status: messages.CheckFailed,
		Tests: &messages.Tests{
			Counts: messages.TestCounts{Passed: 3, Failed: 1, Fixed: 2, Broken: 1}, Broken: []string{"`@all`"},
			Failures: []messages.Failure{{Name: "`@all`", Output: "```\n@all got 4"}},
		},
	}}))
	if !strings.Contains(body, "2 fixed, 1 broken: ") || !strings.Contains(body, "all got 4") {
		t.Errorf("the tests are missing:\n%s", body)
	}
	if strings.Contains(Prose(body), "@all") {
		t.Errorf("a test mentions someone:\n%s", body)
	}
}
