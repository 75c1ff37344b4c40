package flow

import (
	"fmt"
	"slices"
	"strings"

	"github.com/muster/muster/messages"
)

// A grade sums up a change's verdict and flags. Lower is better.
type grade int

const (
	gradePlainGreen grade = iota
	gradeGreen            // with flags that need no force
	gradeUnchecked        // its project has no check
	gradeNoWorse
	gradeForced   // it passed, with a flag that needs force
	gradeUnjudged // its check could not judge it, or has yet to
	gradeRed
	gradeLeaks
	gradeNothing // there is no change
)

func (c *Change) grade() grade {
	switch {
	case c == nil:
		return gradeNothing
	case c.flagged(messages.FlagLeak):
		return gradeLeaks
	case c.Verdict == nil, c.status() == messages.Unable:
		return gradeUnjudged
	case c.status() == messages.Passed && c.Obstacle() != "", c.status() == messages.NoCheck && c.Obstacle() != "":
		return gradeForced
	case c.status() == messages.NoCheck:
		return gradeUnchecked
	case c.status() == messages.Passed && len(c.Flags)+len(c.tests().Flags()) == 0: // findings rank after votes
		return gradePlainGreen
	case c.status() == messages.Passed:
		return gradeGreen
	case c.tests().NoWorse && c.Obstacle() == "":
		return gradeNoWorse
	default:
		return gradeRed
	}
}

func (c *Change) green() bool { return c.grade() <= gradeGreen }

var noTests = &messages.Tests{}

// tests returns what the check said of each test, which may be nothing.
func (c *Change) tests() *messages.Tests {
	if c == nil || c.Verdict == nil || c.Verdict.Tests == nil {
		return noTests
	}
	return c.Verdict.Tests
}

// harm counts the tests that the change leaves failing, or that it has lost or kept from running.
func (c *Change) harm() int {
	n := c.tests().Counts
	return n.Broken + n.Failing + n.Gone + n.NotRun
}

func (c *Change) findings() []messages.Finding {
	if c == nil || c.Review == nil {
		return nil
	}
	return c.Review.Findings
}

func (c *Change) blocking() (blocking []messages.Finding) {
	for _, f := range c.findings() {
		if f.Blocking {
			blocking = append(blocking, f)
		}
	}
	return blocking
}

func listFindings(findings []messages.Finding) string {
	var list strings.Builder
	for _, f := range findings {
		fmt.Fprintf(&list, "%s:%d: %s\n", f.Path, f.Line, f.Text)
	}
	return list.String()
}

// problems says what is wrong with a change, for the agent that goes on with it.
func (c *Change) problems() string {
	var text strings.Builder
	tests := c.tests()
	fmt.Fprintf(&text, "$ %s\n", c.Verdict.Command)
	if tests != noTests && tests.Unread == "" {
		fmt.Fprintf(&text, "Tests: %s\n", tests)
	}
	text.WriteString(tests.BrokenOutput())
	if len(tests.Failures) == 0 || tests.Trouble != "" {
		text.WriteString(c.Verdict.Output)
	}
	for _, flag := range c.AllFlags() {
		if slices.Contains(messages.ForceFlags, flag.Name) {
			fmt.Fprintf(&text, "\n%s: %s\n", flag.Name, flag.Detail)
		}
	}
	return messages.Head(text.String(), messages.MaxFeedback)
}
