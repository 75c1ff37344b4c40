package check

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/muster/muster/git"
	"github.com/muster/muster/worker/check/roles"
)

// The most bytes of one file, and of all, that are read to tell the check from the code.
const (
	maxReadFile = 4 << 20
	maxRead     = 128 << 20
)

// A reader gives the files of a workspace's commits to code that does no I/O of its own.
type reader struct {
	space *git.Workspace
	texts map[string]string // by id
	room  int64
	err   error // the first; what is worked out after it is void
}

func newReader(space *git.Workspace) *reader {
	return &reader{space: space, texts: map[string]string{}, room: maxRead}
}

// tree returns the tree of files, which has their ids by their names.
func (r *reader) tree(ctx context.Context, files map[string]string) *roles.Tree {
	return roles.NewTree(slices.Collect(maps.Keys(files)), func(names []string) map[string]string {
		var ids []string
		for _, name := range names {
			if _, read := r.texts[files[name]]; !read {
				ids = append(ids, files[name])
			}
		}
		found, err := r.space.ReadSmall(ctx, ids, maxReadFile, r.room)
		r.err = cmp.Or(r.err, err)
		for id, text := range found {
			r.texts[id], r.room = text, r.room-int64(len(text))
		}
		texts := map[string]string{}
		for _, name := range names {
			texts[name] = r.texts[files[name]]
		}
		return texts
	})
}

// planner sorts a change's edits. Its trees go on reading with the reader.
func (c Checker) planner(ctx context.Context, change Inspected) (*planner, *reader, error) {
	before, after := c.Recipe.files, maps.Clone(c.Recipe.files)
	edits := make([]Edit, len(change.Edits))
	room := int64(maxRead / 2) // the edited files are read first
	for i, e := range change.Edits {
		edits[i] = Edit{Path: e.Path, Added: e.Old.Mode == "", Deleted: e.New.Mode == ""}
		if after[e.Path] = e.New.ID; edits[i].Deleted {
			delete(after, e.Path)
		}
		edits[i].Unread = max(e.Old.Size, e.New.Size) > min(maxReadFile, room)
		if !edits[i].Unread && roles.IsSource(e.Path) {
			room -= e.Old.Size + e.New.Size
		}
	}
	r := newReader(c.Place.Space)
	base := r.tree(ctx, before)
	p := newPlanner(edits, c.Recipe.traceIn(base, r), base, r.tree(ctx, after))
	return p, r, r.err
}

// A lazyTrace is that of a recipe's commands. Only evidence needs it, so no agent waits for it.
type lazyTrace struct {
	mu    sync.Mutex
	trace *roles.Trace
}

// traceIn follows the recipe's commands in its base, which read gives.
func (r Recipe) traceIn(base *roles.Tree, read *reader) *roles.Trace {
	r.trace.mu.Lock()
	defer r.trace.mu.Unlock()
	trace := r.trace.trace
	if trace == nil {
		trace = roles.Follow(base, r.Dir, r.Check, r.setup)
	}
	if read.err == nil {
		r.trace.trace = trace
	}
	return trace
}

// compose returns a commit of the change with some of its files swapped.
func (c Checker) compose(ctx context.Context, change Inspected, swaps []Swap) (string, error) {
	return c.Place.Space.Compose(ctx, change.Change, substitutes(change, swaps))
}

func substitutes(change Inspected, swaps []Swap) []git.Substitute {
	files := make([]git.Substitute, len(swaps))
	for i, swap := range swaps {
		e := change.Edits[swap.Edit]
		files[i] = git.Substitute{Path: e.Path, Entry: e.Old, Text: swap.Text}
		if swap.Text != "" {
			files[i].Entry = e.New
		}
	}
	return files
}
