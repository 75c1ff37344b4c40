package listen

import (
	"cmp"
	"errors"
	"io"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/worker/check/results"
)

// A scripted runner is heard by a script inside its process, which writes a line of JSON for each entry.
type scripted struct {
	deaf
	name    string // that its records start with
	install func(*kit) error
}

// An entry is a test's result, some trouble, or the end of a run.
type entry struct {
	Suite  string `json:"suite"`
	File   string `json:"file"`
	Name   string `json:"name"`
	Title  string `json:"title"`
	Result string `json:"result"`
	Output string `json:"output"`

	Trouble string `json:"trouble"`
	Plain   bool   `json:"plain"` // a script has passed, and named no test

	End     bool `json:"end"`
	Failed  bool `json:"failed"`  // the runner's own verdict
	Partial bool `json:"partial"` // it left tests out
}

var resultNames = map[string]results.Result{
	"passed": results.Passed, "failed": results.Failed, "skipped": results.Skipped,
}

func (s scripted) prepare(k *kit) error { return s.install(k) }

func (s scripted) collect(h *harvest) error {
	return h.records(s.name, func(r io.Reader) error {
		run := results.Run{Unfinished: true}
		var failed, torn bool
		err := eachLine(r, func(line []byte) error {
			if torn {
				return errors.New("they are malformed")
			}
			var e entry
			// The last line is torn if the runner was killed.
			torn = messages.Decode(line, &e) != nil
			run.Trouble = cmp.Or(run.Trouble, e.Trouble)
			h.unnamed = h.unnamed || e.Plain
			if e.End {
				run.Unfinished, run.Partial, failed = false, e.Partial, e.Failed
			}
			if torn || resultNames[e.Result] == 0 {
				return nil
			}
			return h.keep(&run, results.Test{
				Suite: h.relative(e.Suite), File: h.relative(e.File), Name: e.Name, Title: e.Title,
				Result: resultNames[e.Result], Output: e.Output,
			})
		})
		blame(&run, s.name, failed)
		h.add(s.name, run)
		return err
	})
}
