package git

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"golang.org/x/sync/errgroup"
)

var lfsObject = regexp.MustCompile(`(?m)^oid sha256:([0-9a-f]{64})$`)

// PointLFS returns the tree with a pointer in place of each file that it adds to
// parent or edits, and that its attributes give to LFS. Until then a change holds
// their content, and so depends on no worker. It sends the remote nothing.
func (p *Publisher) PointLFS(ctx context.Context, parent, tree string) (string, error) {
	var entries []string
	err := p.eachLFS(ctx, parent, tree, func(_ command, f Edit, pointer string) error {
		id, err := p.addBlob(ctx, strings.NewReader(pointer))
		entries = append(entries, f.New.Mode+" "+id+"\t"+f.Path)
		return err
	})
	if err != nil || len(entries) == 0 {
		return tree, err
	}
	change, err := p.amend(ctx, tree, entries)
	return change.Tree, err
}

// UploadLFS sends the remote the files that PointLFS replaces in that tree or commit.
func (p *Publisher) UploadLFS(ctx context.Context, parent, tree string) error {
	ctx, cancel := context.WithTimeoutCause(ctx, lfsLimit, errSilent)
	defer cancel()
	return p.eachLFS(ctx, parent, tree, func(lfs command, f Edit, pointer string) error {
		// An empty file, and one that is a pointer already, stay as they are.
		object := lfsObject.FindStringSubmatch(pointer)
		id, err := p.addBlob(ctx, strings.NewReader(pointer))
		if err != nil || id == f.New.ID || object == nil {
			return err
		}
		_, err = lfs.run(ctx, "lfs", "push", "--object-id", "origin", object[1])
		if err == nil {
			return nil
		}
		failed := fmt.Errorf("upload it to %s: %w", p.remote.address, err)
		if denied(err) {
			return &Refusal{error: failed}
		}
		return failed
	})
}

// eachLFS puts each such file in a store of the workspace's own, and calls use with its pointer.
func (p *Publisher) eachLFS(ctx context.Context, parent, tree string, use func(command, Edit, string) error) error {
	if uses, err := usesLFS(ctx, p.git(), tree); !uses {
		return err
	}
	files, err := p.lfsFiles(ctx, parent, tree)
	if err != nil {
		return err
	}
	lfs, objects := command{env: asUser(p.env)}, filepath.Join(p.own, "objects")+"\n"
	if err := lfsRepository(&lfs, filepath.Join(p.dir, "lfs-push"), objects, parent, p.remote); err != nil {
		return err
	}
	for _, f := range files {
		pointer, err := p.pointer(ctx, lfs, f)
		if err == nil {
			err = use(lfs, f, pointer)
		}
		if err != nil {
			return fmt.Errorf("the LFS file %q: %w", f.Path, explainLFS(err))
		}
	}
	return nil
}

func (p *Publisher) lfsFiles(ctx context.Context, parent, tree string) (files []Edit, err error) {
	all, err := p.written(ctx, parent, tree)
	if err != nil || len(all) == 0 {
		return nil, err
	}
	git, index := p.git(), filepath.Join(p.own, "attributes.index")
	defer os.Remove(index)
	git.env = append(git.env, "GIT_INDEX_FILE="+index)
	if _, err := git.run(ctx, "read-tree", tree); err != nil {
		return nil, err
	}
	var paths []string
	for _, f := range all {
		paths = append(paths, f.Path)
	}
	git.stdin = nulList(paths)
	list, err := git.run(ctx, "check-attr", "--cached", "-z", "--stdin", "filter")
	if err != nil {
		return nil, err
	}
	fields := strings.Split(list, "\x00") // a path, the attribute and its value
	for i, f := range all {
		if fields[3*i+2] == "lfs" && strings.HasPrefix(f.New.Mode, "100") {
			files = append(files, f)
		}
	}
	return files, nil
}

// pointer stores the file, and returns the text of its pointer.
func (p *Publisher) pointer(ctx context.Context, lfs command, f Edit) (string, error) {
	content, out := io.Pipe()
	var pointer strings.Builder
	clean := lfs
	clean.stdin, clean.stdout = content, &pointer
	var group errgroup.Group
	group.Go(func() error {
		defer out.Close()
		return p.copyBlob(ctx, f.New.ID, out)
	})
	_, err := clean.run(ctx, "lfs", "clean")
	_ = content.Close()
	if unread := group.Wait(); err == nil {
		err = unread
	}
	return pointer.String(), err
}
