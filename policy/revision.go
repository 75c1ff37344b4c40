package policy

import (
	"crypto/sha256"
	"encoding/base64"
	"strconv"
	"strings"

	"github.com/muster/muster/messages"
)

// AttemptLimit is how many failed checks and rejections one revision may have.
const AttemptLimit = 2

// TextDigest returns a digest of a text that ignores letter case and spacing.
func TextDigest(text string) string {
	sum := sha256.Sum256([]byte(strings.Join(strings.Fields(strings.ToLower(text)), " ")))
	return base64.RawURLEncoding.EncodeToString(sum[:12])
}

// Revision returns what a task's attempts count against. digest is the TextDigest of its whole text.
func Revision(project string, s *messages.Submission, digest string) string {
	switch {
	case s.Unit != nil:
		return project + " workflow:" + s.Unit.Instance + ":" + s.Unit.Root
	case s.Signal != "":
		return project + " signal:" + TextDigest(s.Signal)
	default:
		return project + " " + digest
	}
}

// Origin returns what no two open tasks may share: the issue, item or signal that
// a task serves. It is empty for any other task.
func Origin(project string, s *messages.Submission) string {
	switch {
	case s.Issue != nil:
		return project + " issue:" + strconv.FormatInt(s.Issue.Number, 10)
	case s.Item != nil:
		return project + " item:" + TextDigest(s.Item.Title)
	case s.Signal != "":
		return project + " signal:" + TextDigest(s.Signal)
	default:
		return ""
	}
}
