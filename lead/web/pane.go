package web

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"

	"github.com/muster/muster/lead/web/diff"
	"github.com/muster/muster/messages"
)

const (
	// A page comes with the rows of its first files, up to either of these. The script fetches the rest.
	rowsAtFirst, filesAtFirst = 1200, 40
	// longFile is the most rows of a file that is not folded.
	longFile = 500
	// rowsAtOnce is the most rows of one file in one answer.
	rowsAtOnce = 3000
	// rowsAround is how many lines of a gap one click shows.
	rowsAround = 20
)

// diffs are those that a task's page was asked for.
type diffs struct {
	From, To int            // runs; From is 0 for the base
	Runs     []messages.Run // that have a change
	Pane     *pane
	Beside   map[int]*pane // in its place, each candidate's, by run
}

// A pane is one diff.
type pane struct {
	Source         string // of more rows
	Version        string // the script keeps a pane that has not changed, with all that was opened and typed in it
	Patch          string
	Current        bool // it ends in the task's change
	Files          []fileView
	Added, Removed int
}

// Groups returns the files in groups, each of which the browser lays out only as it comes into view.
func (p *pane) Groups() [][]fileView { return slices.Collect(slices.Chunk(p.Files, filesAtFirst)) }

type fileView struct {
	*diff.File
	Index    int
	Folded   string // why
	Rows     *rowsView
	Findings []finding // that sit on none of its rows
}

type rowsView struct {
	Rows []rowView
	More int // where the rest starts, if any is left
}

type rowView struct {
	diff.Row
	Findings []finding
}

func currentRun(t *messages.Task) int {
	for _, run := range t.History {
		if run.Change != nil && run.Change.Current {
			return run.Number
		}
	}
	return 0
}

func (c *changes) diffs(v *visit, t *messages.Task) (d diffs, err error) {
	query := v.URL.Query()
	d.From, d.To = number(query.Get("from")), cmp.Or(number(query.Get("run")), currentRun(t))
	d.Runs = slices.DeleteFunc(slices.Clone(t.History), func(run messages.Run) bool { return run.Change == nil })
	if query.Has("beside") && len(t.Candidates) > 0 {
		d.Beside = map[int]*pane{}
		for _, candidate := range t.Candidates {
			if change := t.ChangeOf(candidate.Run); candidate.Run > 0 && change != nil {
				if d.Beside[candidate.Run], err = c.pane(v, t, span{to: change}); err != nil {
					return d, err
				}
			}
		}
		return d, nil
	}
	s := span{to: t.ChangeOf(d.To)}
	if d.From > 0 {
		s.from = t.ChangeOf(d.From)
	}
	switch {
	case s.to == nil && d.To > 0, s.from == nil && d.From > 0:
		return d, messages.ErrNotFound.Errorf("task %s has no change from that run", t.ID)
	case s.to != nil:
		d.Pane, err = c.pane(v, t, s)
	}
	return d, err
}

func (c *changes) pane(v *visit, t *messages.Task, s span) (*pane, error) {
	files, err := c.filesOf(v, s)
	if err != nil {
		return nil, err
	}
	// By their patches, since a recheck gives a run another.
	source := url.Values{"to": {s.to.Patch}}
	if s.from != nil {
		source.Set("from", s.from.Patch)
	}
	p := &pane{Source: fmt.Sprintf("/tasks/%s/rows?%s", t.ID, source.Encode()), Patch: s.to.Patch, Current: s.to.Current}
	room, findings := rowsAtFirst, findingsOf(t, s)
	p.Version = versionOf(p.Source, p.Current, findings)
	for i, f := range files {
		view := fileView{File: f, Index: i}
		switch found := findings[f.Path]; {
		case found != nil:
			originals, _ := c.originalsOf(v, s) // without them, a finding on an unchanged line heads its file
			view.Rows, view.Findings = withFindings(f, originals, found)
		case f.Generated():
			view.Folded = "generated"
		case f.Len() > longFile || f.TooLong:
			view.Folded = "long"
		case f.Len() <= room && i < filesAtFirst || f.Len() == 0:
			view.Rows = rowsOf(f, 0)
			room -= f.Len()
		}
		p.Files, p.Added, p.Removed = append(p.Files, view), p.Added+f.Added, p.Removed+f.Removed
	}
	return p, nil
}

// rowsOf returns some of a file's rows, after the first skip.
func rowsOf(f *diff.File, skip int) *rowsView {
	rows, more := f.Rows(skip, rowsAtOnce)
	view := viewRows(rows)
	if more {
		view.More = skip + rowsAtOnce
	}
	return view
}

func viewRows(rows []diff.Row) *rowsView {
	view := &rowsView{Rows: make([]rowView, len(rows))}
	for i, row := range rows {
		view.Rows[i].Row = row
	}
	return view
}

// moreRows answers with a file's rows from "skip" on, or with those of the gap that starts at "old" and "new".
func (c *changes) moreRows(v *visit) (page, error) {
	task, err := v.task()
	if err != nil {
		return page{}, err
	}
	changed := messages.ErrNotFound.Errorf("the change is no longer the one that this page shows; load it again")
	s := span{changeWith(task, v.FormValue("from")), changeWith(task, v.FormValue("to"))}
	if s.to == nil || s.from == nil && v.FormValue("from") != "" {
		return page{}, changed
	}
	files, err := c.filesOf(v, s)
	get := func(name string) int { return number(v.FormValue(name)) }
	if err != nil || get("file") >= len(files) {
		return page{}, cmp.Or(err, changed)
	}
	file, open := files[get("file")], v.FormValue("open")
	if open == "" {
		return page{template: "more-rows", Data: rowsOf(file, get("skip"))}, nil
	}
	originals, err := c.originalsOf(v, s)
	n := rowsAround
	if open == "all" {
		n = rowsAtOnce
	}
	gap := diff.Row{Old: get("old"), New: get("new"), Count: get("count")}
	return page{template: "more-rows", Data: viewRows(file.Expand(originals, gap, n, open == "last"))}, err
}

// changeWith returns the task's change that has that patch, or nil.
func changeWith(t *messages.Task, patch string) *messages.RunChange {
	if patch == t.Patch {
		return t.ChangeOf(0)
	}
	for _, run := range t.History {
		if run.Change != nil && run.Change.Patch == patch {
			return run.Change
		}
	}
	return nil
}
