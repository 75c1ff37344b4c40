package todo

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// The signals: work that has no line in the file.
const (
	SignalCI   = "ci"
	SignalDeps = "deps"
)

// A Target is PROJECT or PROJECT:WHAT. It has at most one field beside Project.
type Target struct {
	Project  string
	Line     int
	Priority Priority
	Tag      string
	Signal   string
	All      bool  // of the open items
	Issue    int64 // of the forge
}

// ParseTarget reads a target. What follows the colon may be in any letter case.
func ParseTarget(text string) (Target, error) {
	project, what, narrowed := strings.Cut(strings.TrimSpace(text), ":")
	t, what := Target{Project: project}, strings.ToLower(what)
	line, err := strconv.Atoi(what)
	number, isIssue := strings.CutPrefix(what, "gh:")
	issue, _ := strconv.ParseUint(strings.TrimPrefix(number, "#"), 10, 32)
	switch {
	case project == "":
		return t, fmt.Errorf("the target %.80q names no project", text)
	case !narrowed:
	case err == nil && line > 0:
		t.Line = line
	case what != "" && slices.Contains(ranks, Priority(what)):
		t.Priority = Priority(what)
	case len(what) > 1 && what[0] == '#':
		t.Tag = what[1:]
	case what == "all":
		t.All = true
	case isIssue && issue > 0 && issue < math.MaxInt32:
		t.Issue = int64(issue)
	case what == SignalCI || what == SignalDeps:
		t.Signal = what
	default:
		const known = "a line number, critical, high, medium, low, all, #TAG, gh:N, ci or deps"
		return t, fmt.Errorf("%.80q is no target: after the colon, give %s", text, known)
	}
	return t, nil
}

// Top reports whether the target asks for one item, the first that can be dispatched.
func (t Target) Top() bool { return t == Target{Project: t.Project} }

func (t Target) String() string {
	switch {
	case t.Top():
		return t.Project
	case t.Line > 0:
		return t.Project + ":" + strconv.Itoa(t.Line)
	case t.All:
		return t.Project + ":all"
	case t.Issue > 0:
		return fmt.Sprintf("%s:gh:%d", t.Project, t.Issue)
	case t.Tag != "":
		return t.Project + ":#" + t.Tag
	default:
		return t.Project + ":" + string(t.Priority) + t.Signal
	}
}

// Select returns the open items that a target names, most urgent first, or an
// error that says why there is none. For a bare project those are all of them.
// A sub-item is left to the item around it, if that is one of them.
func (l *List) Select(t Target) ([]Item, error) {
	if t.Line > 0 {
		return l.at(t.Line)
	}
	var items []Item
	covered := 0
	for _, item := range l.Items {
		named := (t.Priority == "" || item.Priority == t.Priority) && (t.Tag == "" || slices.Contains(item.Tags, t.Tag))
		if named && item.Line > covered && item.closed() == nil {
			items, covered = append(items, item), item.last
		}
	}
	slices.SortStableFunc(items, func(a, b Item) int { return slices.Index(ranks, a.Priority) - slices.Index(ranks, b.Priority) })
	switch {
	case len(items) > 0:
		return items, nil
	case t.Priority != "":
		return nil, fmt.Errorf("%s has no open item under a %q heading, #manual ones aside", File, t.Priority)
	case t.Tag != "":
		return nil, fmt.Errorf("%s has no open item with the tag #%.80s, #manual ones aside", File, t.Tag)
	default:
		return nil, fmt.Errorf("%s has no open item, #manual ones aside; write one as `- [ ] what to do`", File)
	}
}

func (l *List) at(line int) ([]Item, error) {
	i := slices.IndexFunc(l.Items, func(item Item) bool { return item.Line == line })
	if i < 0 {
		return nil, fmt.Errorf("line %d of %s is not an item; the file is read from the remote, so push it first", line, File)
	} else if err := l.Items[i].closed(); err != nil {
		return nil, err
	}
	return l.Items[i : i+1], nil
}

// Distinct returns an error for an open item that Open and Tick cannot reach,
// because an earlier open one has its title.
func (l *List) Distinct(item Item) error {
	if first := l.Items[l.byTitle[fold(item.Title)]]; first.Line != item.Line {
		return fmt.Errorf("line %d of %s has the same title, and is the one that publishing would tick; reword one of them", first.Line, File)
	}
	return nil
}
