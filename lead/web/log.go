package web

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/muster/muster/messages"
)

// One request reads so many bytes of a log, and shows the last so many lines of them.
const (
	logBytes   = 8 << 20
	shownLines = 1000
)

// logLines is a stretch of a log.
type logLines struct {
	Skipped int // lines before these
	Lines   []logLine
	Next    string // where the rest is, or will be
	Later   bool   // there is no more just now
}

// A logLine is a heading, a use of a tool, other output, or word of damage.
type logLine struct{ Kind, Label, Text string }

func logPath(task string, log messages.Log, from messages.BlobReader) string {
	which := fmt.Sprint("runs/", log.Run)
	if log.Check > 0 {
		which = fmt.Sprint("checks/", log.Check)
	}
	return fmt.Sprintf("/tasks/%s/%s?cursor=%d&offset=%d", task, which, from.Query.Cursor, from.Offset)
}

func (d *Dashboard) moreLog(r *http.Request) (page, error) {
	// First the task, then its log: one that has stopped has stored all of it.
	task, err := d.client.Show(r.Context(), r.PathValue("id"))
	if err != nil {
		return page{}, err
	}
	run, check := int(number(r.PathValue("run"))), int(number(r.PathValue("check")))
	logs := task.Logs()
	i := slices.IndexFunc(logs, func(log messages.Log) bool {
		return log.Check == check && (check > 0 || log.Run == run)
	})
	if i < 0 {
		return page{template: "more-lines", Data: logLines{}}, nil // it has given way to later ones
	}
	shown, err := d.readLog(r, task.ID, logs[i])
	return page{template: "more-lines", Data: shown}, err
}

// readLog reads on from the place that the request names.
func (d *Dashboard) readLog(r *http.Request, task string, log messages.Log) (shown logLines, err error) {
	blob := d.client.Blob(log.Blob)
	blob.Place.Query.Cursor, blob.Place.Offset = number(r.FormValue("cursor")), int64(number(r.FormValue("offset")))

	var kept []string
	start, next := blob.Place.Offset, blob.Place // next is after the last whole line
	text := lines{limit: logBytes}
	text.each = func(line string, _ bool) bool {
		kept = append(kept, line)
		if len(kept) > shownLines {
			kept, shown.Skipped = kept[1:], shown.Skipped+1
		}
		next.Query, next.Offset = blob.Place.Query, start+text.written
		return true
	}
	if _, err = blob.CopyTo(r.Context(), &text); err == nil {
		err = blob.Check(log.Sum)
	}
	switch {
	case errors.Is(err, errEnough):
		shown.Next, err = logPath(task, log, next), nil
	case err == nil && log.Open:
		shown.Next, shown.Later = logPath(task, log, next), true
	case len(text.open) > 0:
		text.flush()
	}
	for _, line := range kept {
		shown.Lines = append(shown.Lines, logLineOf(d.words.Output(line)))
	}
	if errors.Is(err, messages.ErrDamaged) { // the script would ask again after an error, without end
		shown.Lines, err = append(shown.Lines, logLine{Kind: "bad", Text: err.Error()}), nil
	}
	return shown, err
}

func logLineOf(line string) logLine {
	if heading, ok := strings.CutPrefix(line, "== "); ok {
		return logLine{Kind: "heading", Text: heading}
	}
	if use, ok := strings.CutPrefix(line, "→ "); ok {
		tool, about, _ := strings.Cut(use, " ")
		return logLine{"tool", tool, about}
	}
	return logLine{Text: line}
}
