package git

import (
	"context"
	"io"
	"strings"
)

// How many bytes Originals picks.
const (
	maxOriginal  = 1 << 20
	maxOriginals = 32 << 20
)

// Originals returns the ids of the base's files that the edits alter or remove, but for large ones.
func Originals(edits []Edit) (ids []string) {
	room := int64(maxOriginals)
	for _, e := range edits {
		if size := e.Old.Size; e.Old.ID != e.New.ID && size > 0 && size <= min(room, maxOriginal) && e.Old.Mode != "160000" {
			ids, room = append(ids, e.Old.ID), room-size
		}
	}
	return ids
}

// WriteObjects writes each object after a line with its id, type and size, as git cat-file --batch does.
func (w *Workspace) WriteObjects(ctx context.Context, ids []string, out io.Writer) error {
	git := w.git()
	git.stdin, git.stdout = strings.NewReader(strings.Join(ids, "\n")+"\n"), out
	_, err := git.run(ctx, "cat-file", "--batch")
	return err
}
