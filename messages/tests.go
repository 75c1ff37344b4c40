package messages

import (
	"fmt"
	"strings"
)

// Limits on Tests, which keep a task's record small whatever the size of the suite.
const (
	MaxTestNames  = 20      // in each list
	MaxTestName   = 200     // bytes
	MaxFailures   = 10      // tests whose output is kept
	MaxTestOutput = 2 << 10 // bytes of each
)

// Tests says what a change did to each test of its check.
type Tests struct {
	Counts TestCounts `json:"counts"` // how many tests there are of each kind

	// Each list has the first MaxTestNames of its kind.

	Fixed   []string `json:"fixed"`   // the tests that fail on the base, and pass now
	Broken  []string `json:"broken"`  // those that fail now, and did not fail on the base
	Failing []string `json:"failing"` // those that fail on both
	Added   []string `json:"added"`   // those that the base lacks; one that fails is also broken
	Gone    []string `json:"gone"`    // those that ran on the base, and are missing or skipped now
	Flaky   []string `json:"flaky"`   // those that failed in one of two checks of the change

	// Failures are the first MaxFailures of the broken tests.
	Failures []Failure `json:"failures,omitempty"`

	// NoWorse says that the check failed only because of tests that fail on the base too, are flaky or are ignored.
	NoWorse bool `json:"no_worse,omitempty"`
	// Trouble is a failure that is no test's, such as a build's, or why a later stage is in doubt.
	Trouble string `json:"trouble,omitempty"`
	// NothingRan, if set, is how a runner or make said so.
	NothingRan string `json:"nothing_ran,omitempty"`
	// Unread, if set, says why no test could be told apart.
	Unread string `json:"unread,omitempty"`
	// Alone says that there are no results of the base to compare with, so each test that fails is listed as broken.
	Alone bool `json:"alone,omitempty"`
}

// TestCounts are whole, also where a list of names is not.
type TestCounts struct {
	Passed  int `json:"passed"`  // the tests that pass
	Failed  int `json:"failed"`  // those that fail
	Skipped int `json:"skipped"` // those that were skipped
	Ignored int `json:"ignored"` // those that ignore_tests names, which are in no other count

	Fixed   int `json:"fixed"`   // those that fail on the base, and pass now
	Broken  int `json:"broken"`  // those that fail now, and did not on the base
	Failing int `json:"failing"` // those that fail on both
	Added   int `json:"added"`   // those that the base lacks
	Gone    int `json:"gone"`    // those that ran on the base, and are missing or skipped now
	Flaky   int `json:"flaky"`   // those that failed in one of two checks
	NotRun  int `json:"not_run"` // those that ran on the base, and that a failed check never came to
}

// A Failure is what one test printed.
type Failure struct {
	Name   string `json:"name"`            // the test's name
	Where  string `json:"where,omitempty"` // its file or package
	Output string `json:"output"`          // what it printed
}

// Title names the test, and where it is unless its name says so.
func (f Failure) Title() string {
	if strings.Contains(f.Name, f.Where) {
		return f.Name
	}
	return f.Name + " (" + f.Where + ")"
}

// String returns the one line that people see, or "" if t is nil.
func (t *Tests) String() string {
	if t == nil {
		return ""
	}
	n := t.Counts
	parts := []string{t.headline()}
	add := func(count int, one, many string, names []string) {
		if count == 1 {
			many = one
		}
		if count > 0 {
			parts = append(parts, fmt.Sprintf("%d %s%s", count, many, naming(names, count, 3)))
		}
	}
	add(n.Failing, "fails as on the base", "fail as on the base", t.Failing)
	add(n.Gone, "gone", "gone", t.Gone)
	add(n.Flaky, "flaky", "flaky", t.Flaky)
	add(n.NotRun, "did not run", "did not run", nil)
	add(n.Ignored, "ignored", "ignored", nil)
	if t.Trouble != "" {
		parts = append(parts, t.Trouble)
	}
	return strings.Join(parts, "; ")
}

func (t *Tests) headline() string {
	n := t.Counts
	switch {
	case t.Unread != "":
		return "no tests could be read: " + t.Unread
	case n.Passed+n.Failed == 0:
		return "no tests ran"
	case t.Alone:
		return fmt.Sprintf("%d passed, %d failed%s", n.Passed, n.Failed, naming(t.Broken, n.Broken, 3))
	}
	var parts []string
	if n.Fixed > 0 {
		parts = append(parts, fmt.Sprintf("%d fixed", n.Fixed))
	}
	if n.Added > 0 {
		parts = append(parts, fmt.Sprintf("%d added", n.Added))
	}
	if len(parts) == 0 {
		parts = append(parts, fmt.Sprintf("%d passed", n.Passed))
	}
	if n.Broken == 0 {
		return strings.Join(parts, ", ") + ", none broken"
	}
	return fmt.Sprintf("%s, %d broken%s", strings.Join(parts, ", "), n.Broken, naming(t.Broken, n.Broken, 3))
}

// naming returns a colon and the first few of so many names, or "" if there are none.
func naming(names []string, count, most int) string {
	names = names[:min(most, len(names))]
	switch more := count - len(names); {
	case len(names) == 0:
		return ""
	case more > 0:
		return fmt.Sprintf(": %s and %d more", strings.Join(names, ", "), more)
	default:
		return ": " + strings.Join(names, ", ")
	}
}

// Told reports whether any test was told apart, or is missed. t may be nil.
func (t *Tests) Told() bool { return t != nil && t.Counts != TestCounts{} }

// Excuse reports whether the tests excuse a check that has that status: it failed, and is no worse. t may be nil.
func (t *Tests) Excuse(status Status) bool { return t != nil && t.NoWorse && status == CheckFailed }

// BrokenOutput returns the name and output of each broken test that has them, as plain text. t may be nil.
func (t *Tests) BrokenOutput() string {
	if t == nil {
		return ""
	}
	var text strings.Builder
	for _, f := range t.Failures {
		fmt.Fprintf(&text, "--- %s\n%s\n", f.Title(), f.Output)
	}
	return text.String()
}

// Flags returns the flags that the tests raise. t may be nil.
func (t *Tests) Flags() (flags []Flag) {
	if t == nil {
		return nil
	}
	if t.Counts.Gone > 0 {
		flags = append(flags, Flag{FlagTestsGone, "missing or newly skipped" + naming(t.Gone, t.Counts.Gone, 8)})
	}
	if t.NothingRan != "" {
		flags = append(flags, Flag{FlagNoTests, t.NothingRan})
	}
	if t.Counts.Flaky > 0 {
		flags = append(flags, Flag{FlagFlaky, "failed in one of two checks" + naming(t.Flaky, t.Counts.Flaky, 8)})
	}
	return flags
}

// Bounded returns a copy that keeps to the limits, and in which no list is nil. t may be nil.
func (t *Tests) Bounded() *Tests {
	if t == nil {
		return nil
	}
	b := *t
	for _, list := range []*[]string{&b.Fixed, &b.Broken, &b.Failing, &b.Added, &b.Gone, &b.Flaky} {
		names := make([]string, min(len(*list), MaxTestNames))
		for i := range names {
			names[i] = oneLine((*list)[i])
		}
		*list = names
	}
	b.Failures = nil
	for _, f := range t.Failures[:min(len(t.Failures), MaxFailures)] {
		output := Head(f.Output, MaxTestOutput-len("…"))
		b.Failures = append(b.Failures, Failure{oneLine(f.Name), oneLine(f.Where), output})
	}
	b.Trouble, b.NothingRan, b.Unread = oneLine(b.Trouble), oneLine(b.NothingRan), oneLine(b.Unread)
	return &b
}

func oneLine(text string) string { return Head(strings.Join(strings.Fields(text), " "), MaxTestName) }
