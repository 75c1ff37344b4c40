package cli

import (
	"os"
	"os/exec"
	"regexp"
	"strings"

	"github.com/muster/muster/cmd/internal/display"
)

// Program returns what the user types to start this binary.
func Program() string {
	if self, err := exec.LookPath(os.Args[0]); err == nil && strings.Contains(self, "/go-build") {
		return "go run ./cmd/muster"
	}
	return Quote(os.Args[0])
}

var plainWord = regexp.MustCompile(`^[\w./:,=+-]+$`)

// Quote returns s as one word for a shell.
func Quote(s string) string {
	if plainWord.MatchString(s) {
		return s
	}
	return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'"
}

// A Suggestion is a command to try, and what it does.
type Suggestion struct{ command, does string }

// Suggest returns the suggestion of a whole command line.
func Suggest(command, does string) Suggestion { return Suggestion{command, does} }

// Next prints suggestions that can be pasted into a shell, so none is cut to fit.
func (s *Streams) Next(suggestions ...Suggestion) {
	if len(suggestions) == 0 {
		return
	}
	width := 0
	for _, next := range suggestions {
		width = max(width, len(next.command))
	}
	s.Out.Printf("\n%s\n", display.Bold.Of("Next"))
	for _, next := range suggestions {
		padding := strings.Repeat(" ", width-len(next.command))
		s.Out.Printf("  %s%s  %s\n", display.Cyan.Of(next.command), padding, display.Dim.Of("# "+next.does))
	}
}
