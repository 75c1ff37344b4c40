package display

import (
	"strings"
	"testing"

	"github.com/muster/muster/messages"
)

func TestAReportSaysWhatBecameOfTheTests(t *testing.T) {
	counts := messages.TestCounts{Passed: 2, Failed: 1, Fixed: 2, Failing: 1}
	old := messages.Tests{Counts: counts, Failing: []string{"old"}}
	excused, worse := old, old
	excused.NoWorse = true
	worse.Counts.Broken, worse.Broken = 1, []string{"adds"}
	worse.Failures = []messages.Failure{{Name: "adds", Where: "sum.js", Output: "got \x1b[2J4"}}
	for tests, want := range map[*messages.Tests][]string{
		&excused: {"failed, but no worse than on the base: make", "2 fixed, none broken; 1 fails as on the base: old"},
		&worse:   {"failed (worse than before the change): make", "1 broken: adds", "Broken: adds (sum.js)\n  got "},
	} {
		task := &messages.Task{ID: "1", State: messages.Ready, Tree: "t", Verify: messages.Verify{
			Command: "make", Status: messages.CheckFailed, BaseStatus: "failed", Tests: tests,
		}}
		var report strings.Builder
		New(&report).Task(task)
		for _, words := range want {
			if !strings.Contains(report.String(), words) || strings.Contains(report.String(), "\x1b") {
				t.Errorf("want %q in:\n%s", words, &report)
			}
		}
		if brief := strings.Join(Brief(task), "\n"); !strings.Contains(brief, "Tests: "+tests.String()) {
			t.Errorf("a chat is told:\n%s", brief)
		}
	}
}
