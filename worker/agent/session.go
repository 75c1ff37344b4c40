package agent

import (
	"encoding/json"
	"io"
	"os"
	"regexp"
	"syscall"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/worker/proxy"
)

// sessionName matches what can be both an argument and a file's name.
var sessionName = regexp.MustCompile(`^\w[\w-]{0,127}$`)

// A savedSession is what muster knows of a session. It lies in the private home,
// beside the session itself.
type savedSession struct {
	Kind string
	Dir  string // from any other, Gemini CLI fails and opencode hangs
	// Total is what Codex has reported for the whole session. It is nil after
	// a run that did not report.
	Total *proxy.Usage
}

func sessionPath(session string) string { return ".muster/sessions/" + session }

// resumable returns what was saved of the job's session, if that is here.
func (l *launch) resumable() (b savedSession, ok bool) {
	if !sessionName.MatchString(l.Session) || l.ResumePrompt == "" {
		return b, false
	}
	f, err := l.home.OpenFile(sessionPath(l.Session), os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return b, false
	}
	defer func() { _ = f.Close() }()
	err = json.NewDecoder(io.LimitReader(f, 64<<10)).Decode(&b)
	// If the worker dies in this run, the total will be out of date.
	l.remove(sessionPath(l.Session))
	return b, err == nil && b.Kind == l.Agent.Kind && b.Dir == l.inside(l.Dir)
}

// saveSession records the run's session. Without a record, the next run starts afresh.
func (l *launch) saveSession(s *stream) {
	// An agent that was stopped before the model's first answer may not have stored its prompt.
	if s.result.Session == "" || !s.heard() && !s.resumed {
		return
	}
	path := sessionPath(s.result.Session)
	l.remove(path)
	_ = l.home.WriteFile(path, messages.Encode(savedSession{l.Agent.Kind, l.inside(l.Dir), s.total}), 0o600)
}
