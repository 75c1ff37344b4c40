package git

import (
	"bytes"
	"context"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A Redactor takes secrets out of files.
type Redactor interface {
	// Hide returns a text without secrets.
	Hide(text string) string
	// Holds reports whether there is a secret in what content writes.
	Holds(content func(io.Writer) error) (bool, error)
	// Rewrite writes a file's new content without the secrets that its old content lacks.
	Rewrite(out io.Writer, old, content func(io.Writer) error) error
}

// Redact returns the change with the secrets taken out of the content and the
// names of its files, and the files in which there were any.
func (w *Workspace) Redact(ctx context.Context, change Change, r Redactor) (Change, []string, error) {
	files, err := w.written(ctx, w.base.Commit, change.Tree)
	if err != nil {
		return Change{}, nil, err
	}
	var entries, paths []string
	// Halving finds a few files among many with few processes, and a clean change takes one.
	var search func(files []Edit) error
	search = func(files []Edit) error {
		holds, err := r.Holds(w.contents(ctx, files))
		if err != nil || !holds {
			return err
		}
		if half := len(files) / 2; half > 0 {
			if err := search(files[:half]); err != nil {
				return err
			}
			return search(files[half:])
		}
		f, path := files[0], files[0].Path
		if f.Old.ID == "" {
			path = r.Hide(path)
		}
		id, err := w.rewrite(ctx, f, r)
		if id != f.New.ID || path != f.Path {
			entries = append(entries, "0 "+f.New.ID+"\t"+f.Path, f.New.Mode+" "+id+"\t"+path)
			paths = append(paths, path)
		}
		return err
	}
	if err := search(files); err != nil || len(paths) == 0 {
		return change, nil, err
	}
	change, err = w.amend(ctx, change.Tree, entries)
	return change, paths, err
}

// contents writes the names and the new content of files.
func (w *Workspace) contents(ctx context.Context, files []Edit) func(io.Writer) error {
	return func(out io.Writer) error {
		var ids strings.Builder
		for _, f := range files {
			ids.WriteString(f.New.ID + "\n")
			if _, err := io.WriteString(out, f.Path+"\n"); err != nil {
				return err
			}
		}
		git := w.git()
		git.stdin, git.stdout = strings.NewReader(ids.String()), out
		_, err := git.run(ctx, "cat-file", "--batch", "--buffer")
		return err
	}
}

// rewrite stores a file without its secrets, and returns its id.
func (w *Workspace) rewrite(ctx context.Context, f Edit, r Redactor) (string, error) {
	blob := func(id string) func(io.Writer) error {
		return func(out io.Writer) error {
			if id == "" {
				return nil
			}
			return w.copyBlob(ctx, id, out)
		}
	}
	file, err := os.Create(filepath.Join(w.own, "redacted"))
	if err != nil {
		return "", err
	}
	defer file.Close()
	if err := r.Rewrite(file, blob(f.Old.ID), blob(f.New.ID)); err != nil {
		return "", err
	}
	return w.git().run(ctx, "hash-object", "-w", "--no-filters", file.Name())
}

// BaseHolds returns those of the values that a text file of the base holds.
func (w *Workspace) BaseHolds(ctx context.Context, values [][]byte) (held [][]byte, err error) {
	values = slices.DeleteFunc(slices.Clone(values), func(value []byte) bool { return bytes.ContainsAny(value, "\n\x00") })
	if len(values) == 0 {
		return nil, nil
	}
	git := w.git()
	git.stdin = bytes.NewReader(bytes.Join(values, []byte("\n"))) // an argument would show to other users
	found, err := git.run(ctx, "grep", "--fixed-strings", "--only-matching", "-I", "-h", "-f", "-", w.base.Commit)
	if err != nil && !exitedWithOne(err) {
		return nil, err
	}
	return slices.DeleteFunc(values, func(value []byte) bool { return !strings.Contains(found, string(value)) }), nil
}
