package agent

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/worker/proxy"
)

const (
	// maxLine bounds one event. Longer ones are tools' output, which only the
	// log would show.
	maxLine = 4 << 20
	// maxStep bounds the log's line about one use of a tool.
	maxStep = 200
	// maxTools bounds the running tools that are kept track of.
	maxTools = 1024
)

// A stream is what an agent's events have told so far.
type stream struct {
	log     io.Writer
	result  Result // the outcome is empty until the final event
	answer  []byte
	worked  bool            // the model has answered
	called  bool            // it has begun to, which may be all that an agent tells before its tool ends
	resumed bool            // the session is an earlier run's
	idled   bool            // the agent was stopped for showing no sign of life
	tools   map[string]bool // those that are running

	// What the agent says of this run alone: its cost, or else its tokens by model.
	usd         *float64
	tokens      map[string]proxy.Usage
	costPending bool // opencode has begun a step, and tells its cost at the end
	// Codex names no model, and counts from the start of the session.
	model         string
	before, total *proxy.Usage // nil when unknown
}

// decode reads an event. A field of an unexpected type is left empty, so that
// a new release of an agent does not lose the rest. Other output is logged.
func (s *stream) decode(line []byte, event any) bool {
	err := json.Unmarshal(line, event)
	if _, mistyped := errors.AsType[*json.UnmarshalTypeError](err); err != nil && !mistyped {
		s.print(string(line))
		return false
	}
	return true
}

func (s *stream) over() bool { return s.result.Outcome != "" }

// resume takes back the final event, for an agent that works on.
func (s *stream) resume() { s.result.Outcome, s.result.Reason = "", "" }

func (s *stream) succeed() { s.result.Outcome, s.result.Reason = messages.OutcomeOK, "" }

func (s *stream) fail(outcome messages.Outcome, reason string) {
	s.result.Outcome = outcome
	s.result.Reason = cmp.Or(strings.TrimSpace(reason), "the agent reported an error and gave no reason")
}

// refuse puts a reason for stopping, if there is one, in place of the agent's
// answer to being stopped.
func (s *stream) refuse(r *proxy.Refusal) {
	if r != nil {
		s.fail(r.Outcome, r.Reason)
		s.result.RetryAt = cmp.Or(r.RetryAt, s.result.RetryAt)
	}
}

// heard reports whether the session holds the run's prompt.
func (s *stream) heard() bool { return s.worked || s.called }

func (s *stream) session(id string) {
	if sessionName.MatchString(id) {
		s.result.Session = id
	}
}

// spent adds to the cost of the run.
func (s *stream) spent(usd float64) {
	const absurd = 1e9
	if usd >= 0 && usd < absurd {
		s.usd = new(*cmp.Or(s.usd, new(0.0)) + usd)
	}
}

// running records that a tool has begun or ended.
func (s *stream) running(id string, begun bool) {
	if s.tools == nil {
		s.tools = map[string]bool{}
	}
	id = clip(id, maxStep)
	if delete(s.tools, id); begun && len(s.tools) < maxTools {
		s.tools[id] = true
	}
}

// say logs a whole message of the agent's. The last one is its answer.
func (s *stream) say(text string) {
	s.answer = s.answer[:0]
	s.extend(text)
	s.print(text)
}

// extend adds to the answer, up to a little more than can be reported.
func (s *stream) extend(text string) {
	s.worked = true
	s.answer = append(s.answer, text[:min(len(text), 2*messages.MaxAnswer-len(s.answer))]...)
}

// toolInput holds the arguments that best say what a use of a tool is about.
type toolInput struct {
	Command     string `json:"command"`
	Pattern     string `json:"pattern"`
	FilePath    string `json:"file_path"`
	FilePathAlt string `json:"filePath"`
	Path        string `json:"path"`
	URL         string `json:"url"`
	Query       string `json:"query"`
	Description string `json:"description"`
}

// step logs a use of a tool, in one line.
func (s *stream) step(tool string, in toolInput) {
	s.worked = true
	about := cmp.Or(in.Command, in.Pattern, in.FilePath, in.FilePathAlt, in.Path, in.URL, in.Query, in.Description)
	s.print("→ " + strings.Join(strings.Fields(clip(tool+" "+about, maxStep)), " "))
}

func (s *stream) print(text string) {
	if text = strings.TrimSpace(text); text != "" {
		_, _ = fmt.Fprintln(s.log, clip(text, messages.MaxAnswer))
	}
}

// lines is a writer that passes on each line, and drops one over maxLine.
type lines struct {
	each    func(line []byte)
	pending []byte
	tooLong bool
}

func (l *lines) Write(p []byte) (int, error) {
	for part := range bytes.Lines(p) {
		if l.tooLong = l.tooLong || len(l.pending)+len(part) > maxLine; !l.tooLong {
			l.pending = append(l.pending, part...)
		}
		if part[len(part)-1] == '\n' {
			l.flush()
		}
	}
	return len(p), nil
}

// flush ends the current line.
func (l *lines) flush() {
	if len(l.pending) > 0 && !l.tooLong {
		l.each(l.pending)
	}
	l.pending, l.tooLong = l.pending[:0], false
}
