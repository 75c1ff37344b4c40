package web

import (
	"errors"
	"fmt"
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

type logView struct {
	messages.Log
	Lines  logLines
	Latest bool // it is of the latest run, or of a candidate
	Shown  bool // at first
}

// logsOf returns a task's logs, newest first. The script fetches their lines.
func logsOf(t *messages.Task) (logs []logView) {
	for _, log := range slices.Backward(t.Logs()) {
		latest := log.Open || log.Run == t.Runs || log.Candidate != ""
		shown := log.Open || len(logs) == 0 && (t.Patch == "" || t.State == messages.Failed)
		logs = append(logs, logView{log, logLines{Next: logPath(t.ID, log, messages.BlobReader{})}, latest, shown})
	}
	return logs
}

func moreLog(v *visit) (page, error) {
	// First the task, then its log: one that has stopped has stored all of it.
	task, err := v.task()
	if err != nil {
		return page{}, err
	}
	run, check := number(v.PathValue("run")), number(v.PathValue("check"))
	logs := task.Logs()
	i := slices.IndexFunc(logs, func(log messages.Log) bool {
		return log.Check == check && (check > 0 || log.Run == run)
	})
	if i < 0 {
		return page{template: "more-lines", Data: logLines{}}, nil // it has given way to later ones
	}
	shown, err := readLog(v, task.ID, logs[i])
	return page{template: "more-lines", Data: shown}, err
}

// readLog reads on from the place that the request names.
func readLog(v *visit, task string, log messages.Log) (shown logLines, err error) {
	blob := v.client.Blob(log.Blob)
	blob.Place.Query.Cursor = uint64(number(v.FormValue("cursor")))
	blob.Place.Offset = int64(number(v.FormValue("offset")))

	var kept []string
	start, next := blob.Place.Offset, blob.Place // next is after the last whole line
	text := lines{limit: logBytes}
	text.each = func(line string) {
		kept = append(kept, line)
		if len(kept) > shownLines {
			kept, shown.Skipped = kept[1:], shown.Skipped+1
		}
		next.Query, next.Offset = blob.Place.Query, start+text.written
	}
	if _, err = blob.CopyTo(v.Context(), &text); err == nil {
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
		shown.Lines = append(shown.Lines, logLineOf(v.words.Output(line)))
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
