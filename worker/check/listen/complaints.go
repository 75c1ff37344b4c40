package listen

import (
	"regexp"
	"strings"

	"github.com/muster/muster/messages"
)

// complaints hears the failures that a runner prints, for a check whose tests cannot be told apart.
type complaints struct{ lines []string }

const maxComplaints = 8

var (
	failureMarks = []string{"not ok", "FAIL", "[FAIL", "✘", "✖", "✗"}
	// noFailure matches a line with such a mark that counts no failures, or expects one.
	noFailure = regexp.MustCompile(`^\S+[:=]? *0\b|(?i)# *(TODO|SKIP)\b`)
)

func (*complaints) prepare(*kit) error { return nil }

func (c *complaints) hear(line string) {
	line = strings.TrimLeft(line, " \t")
	for _, mark := range failureMarks {
		if strings.HasPrefix(line, mark) && len(c.lines) < maxComplaints && !noFailure.MatchString(line) {
			c.lines = append(c.lines, messages.Head(line, messages.MaxTestName))
		}
	}
}

func (c *complaints) collect(h *harvest) error {
	h.complaints = strings.Join(c.lines, "\n")
	return nil
}
