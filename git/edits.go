package git

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
)

// An Edit is a file in which a change differs from the base. A rename is two.
type Edit struct {
	Path     string
	Old, New Entry
}

// An Entry is a file in a tree. The zero Entry stands for none.
type Entry struct {
	Mode, ID string
	Size     int64
}

const submoduleMode = "160000"

// Edits lists what the change does to the base.
func (w *Workspace) Edits(ctx context.Context, change Change) ([]Edit, error) {
	edits, err := w.between(ctx, w.base.Commit, change.Tree)
	if err != nil || len(edits) == 0 {
		return nil, err
	}
	var entries []*Entry
	var ids strings.Builder
	for i := range edits {
		for _, entry := range []*Entry{&edits[i].Old, &edits[i].New} {
			if entry.ID != "" {
				entries = append(entries, entry)
				ids.WriteString(entry.ID + "\n")
			}
		}
	}
	git := w.git()
	git.stdin = strings.NewReader(ids.String())
	sizes, err := git.run(ctx, "cat-file", "--batch-check=%(objectsize)")
	if err != nil {
		return nil, err
	}
	for i, size := range strings.Split(sizes, "\n") {
		entries[i].Size, _ = strconv.ParseInt(size, 10, 64) // a submodule's commit may be missing
	}
	return edits, nil
}

// A comparison is the edits from one commit or tree to another.
type comparison struct {
	from, to string
	edits    []Edit
}

// between is compare, for the ids of objects. It remembers its last answer, which a capture needs many times.
func (w *Workspace) between(ctx context.Context, from, to string) ([]Edit, error) {
	if last := w.compared.Load(); last != nil && last.from == from && last.to == to {
		return slices.Clone(last.edits), nil
	}
	edits, err := compare(ctx, w.git(), from, to)
	if err == nil && commitID.MatchString(from) && commitID.MatchString(to) {
		w.compared.Store(&comparison{from, to, slices.Clone(edits)})
	}
	return edits, err
}

// compare lists the edits from one commit or tree to another, without their sizes.
func compare(ctx context.Context, git command, from, to string) (edits []Edit, err error) {
	list, err := git.run(ctx, "diff-tree", "-r", "--raw", "--no-renames", "-z", from, to)
	entry := func(mode, id string) Entry {
		if strings.Trim(id, "0") == "" {
			return Entry{}
		}
		return Entry{Mode: mode, ID: id}
	}
	for fields := strings.Split(list, "\x00"); len(fields) > 1; fields = fields[2:] {
		about := strings.Fields(fields[0][1:]) // two modes, two ids and a letter
		edits = append(edits, Edit{fields[1], entry(about[0], about[2]), entry(about[1], about[3])})
	}
	return edits, err
}

// written is between, for the files that are added or altered. A submodule counts as no file.
func (w *Workspace) written(ctx context.Context, from, to string) (files []Edit, err error) {
	edits, err := w.between(ctx, from, to)
	for _, e := range edits {
		if e.Old.Mode == submoduleMode {
			e.Old = Entry{}
		}
		if e.New.Mode != "" && e.New.Mode != submoduleMode {
			files = append(files, e)
		}
	}
	return files, err
}

// Added writes the change as a patch with no context, in which a moved file adds nothing.
func (w *Workspace) Added(ctx context.Context, change Change, out io.Writer) error {
	git := w.git()
	git.stdout, git.settings = out, []string{"core.quotePath=false"}
	_, err := git.run(ctx, w.diff(change, "--patch", "--unified=0", "--diff-filter=d")...)
	return err
}

// A Substitute is what Compose puts at a path: the entry, with Text as its content if that is set.
type Substitute struct {
	Path string
	Entry
	Text string
}

// Compose returns a commit of the change's tree with other files at some paths.
func (w *Workspace) Compose(ctx context.Context, change Change, files []Substitute) (string, error) {
	if err := w.disarm(ctx); err != nil {
		return "", err
	}
	const ref = "refs/heads/composed"
	stream := &bytes.Buffer{}
	fmt.Fprintf(stream, "commit %s\ncommitter %s <%s> now\ndata 0\nfrom %s\nM 040000 %s \"\"\n", ref, authorName, authorEmail, w.base.Commit, change.Tree)
	for _, f := range files { // removals first: a folder may make way for a file
		if f.Mode == "" {
			fmt.Fprintf(stream, "D %s\n", quotePath(f.Path))
		}
	}
	for _, f := range files {
		if f.Text != "" {
			fmt.Fprintf(stream, "M %s inline %s\ndata %d\n%s\n", f.Mode, quotePath(f.Path), len(f.Text), f.Text)
		} else if f.Mode != "" {
			fmt.Fprintf(stream, "M %s %s %s\n", f.Mode, f.ID, quotePath(f.Path))
		}
	}
	git := w.git()
	git.stdin = stream
	if _, err := git.run(ctx, "fast-import", "--quiet", "--force", "--date-format=now"); err != nil {
		return "", err
	}
	return w.git().run(ctx, "rev-parse", ref)
}

var pathEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

func quotePath(name string) string { return `"` + pathEscapes.Replace(name) + `"` }
