package git

import (
	"bytes"
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"
)

// Apply is Carry for a change whose base is lost, given what Patch wrote. A text file that its part of
// the patch does not fit is named in the Conflict, and ends with that part between conflict markers.
func (w *Workspace) Apply(ctx context.Context, patch []byte, onto string) (string, error) {
	git := w.git()
	git.env = append(git.env, "GIT_INDEX_FILE="+filepath.Join(w.own, "applied.index"))
	if _, err := git.run(ctx, "read-tree", onto); err != nil {
		return "", err
	}
	var conflicts Conflict
	err := applyTo(ctx, git, patch)
	if exitedWithOne(err) {
		conflicts, err = w.applyEach(ctx, git, patch, onto)
	}
	if err != nil {
		return "", err
	}
	tree, err := git.run(ctx, "write-tree")
	if err == nil && len(conflicts) > 0 {
		err = conflicts
	}
	return tree, err
}

func applyTo(ctx context.Context, index command, patch []byte, flags ...string) error {
	index.stdin = bytes.NewReader(patch)
	_, err := index.run(ctx, append([]string{"apply", "--cached", "--whitespace=nowarn"}, flags...)...)
	return err
}

// applyEach applies each file's part of a patch, and marks those that neither fit nor are there already.
func (w *Workspace) applyEach(ctx context.Context, index command, patch []byte, onto string) (Conflict, error) {
	const start = "diff --git "
	var conflicts Conflict
	for _, rest := range bytes.Split(append([]byte("\n"), patch...), []byte("\n"+start))[1:] {
		part := slices.Concat([]byte(start), rest, []byte("\n"))
		err := applyTo(ctx, index, part)
		if exitedWithOne(err) {
			err = applyTo(ctx, index, part, "--reverse", "--check")
		}
		if exitedWithOne(err) {
			var name string
			name, err = w.mark(ctx, index, part, onto)
			conflicts = append(conflicts, name)
		}
		if err != nil {
			return nil, err
		}
	}
	return conflicts, nil
}

// mark adds a part of a patch to the end of its file, and returns the file's name.
func (w *Workspace) mark(ctx context.Context, index command, part []byte, onto string) (string, error) {
	index.stdin = bytes.NewReader(part)
	stat, err := index.run(ctx, "apply", "--numstat", "-z")
	if err != nil {
		return "", err
	}
	name := strings.TrimSuffix(strings.SplitN(stat, "\t", 3)[2], "\x00")
	entry, err := w.git().run(ctx, "ls-tree", onto, "--", ":(literal)"+name)
	mode, _, _ := strings.Cut(entry, " ")
	if binary := strings.HasPrefix(stat, "-"); err != nil || binary || entry != "" && !strings.HasPrefix(mode, "100") {
		return name, err
	}
	var content bytes.Buffer
	if entry != "" {
		if err := w.copyBlob(ctx, strings.Fields(entry)[2], &content); err != nil {
			return name, err
		}
	}
	content.WriteString("\n<<<<<<< the branch has the lines above\n=======\n" + string(part))
	content.WriteString(">>>>>>> the task's change to them, as a patch\n")
	id, err := w.addBlob(ctx, &content)
	if err == nil {
		_, err = index.run(ctx, "update-index", "--add", "--replace", "--cacheinfo", cmp.Or(mode, "100644"), id, name)
	}
	return name, err
}
