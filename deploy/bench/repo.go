package main

import (
	"bufio"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// A tree calls add for each of its files.
type tree func(add func(path, content string)) error

// newRepo returns a packed repository with one commit and nothing checked out, and its number of files.
func (b *bench) newRepo(ctx context.Context, files tree) (dir string, count int, err error) {
	if dir, err = os.MkdirTemp(b.dir, "repo"); err != nil {
		return "", 0, err
	}
	if err := b.git(ctx, dir, "init -b main"); err != nil {
		return "", 0, err
	}
	r, w := io.Pipe()
	defer r.Close()
	go func() {
		stream := bufio.NewWriter(w)
		fmt.Fprint(stream, "commit refs/heads/main\ncommitter bench <bench@localhost> 0 +0000\ndata 0\n")
		err := files(func(path, content string) {
			count++
			fmt.Fprintf(stream, "M 644 inline %s\ndata %d\n%s\n", path, len(content), content)
		})
		if err == nil {
			err = stream.Flush()
		}
		w.CloseWithError(err)
	}()
	load := b.command(ctx, dir, "git", "-c", "core.compression=1", "fast-import", "--quiet", "--depth=0")
	load.Stdin = r
	if _, err := output(load); err != nil {
		return "", 0, err
	}
	return dir, count, nil
}

// advance adds five commits to main, each of one file.
func (b *bench) advance(ctx context.Context, repo string) error {
	var stream strings.Builder
	from := "from refs/heads/main^0\n"
	for i := range 5 {
		content := rand.Text()
		fmt.Fprintf(&stream, "commit refs/heads/main\ncommitter bench <bench@localhost> 0 +0000\ndata 0\n%s", from)
		fmt.Fprintf(&stream, "M 644 inline news/%d/file\ndata %d\n%s\n", i, len(content), content)
		from = ""
	}
	load := b.command(ctx, repo, "git", "fast-import", "--quiet")
	load.Stdin = strings.NewReader(stream.String())
	_, err := output(load)
	return err
}

// git runs commands whose arguments hold no space.
func (b *bench) git(ctx context.Context, dir string, commands ...string) error {
	for _, command := range commands {
		if _, err := output(b.command(ctx, dir, "git", strings.Fields(command)...)); err != nil {
			return err
		}
	}
	return nil
}

// goSource is the src folder of the Go toolchain.
func goSource(ctx context.Context) tree {
	return func(add func(path, content string)) error {
		root, err := output(exec.CommandContext(ctx, "go", "env", "GOROOT"))
		if err != nil {
			return err
		}
		src := os.DirFS(filepath.Join(root, "src"))
		return fs.WalkDir(src, ".", func(path string, entry fs.DirEntry, err error) error {
			if err != nil || !entry.Type().IsRegular() {
				return err
			}
			content, err := fs.ReadFile(src, path)
			add(path, string(content))
			return err
		})
	}
}

// madeUp has n files of 1 KB, a hundred to a folder.
func madeUp(n int) tree {
	return func(add func(path, content string)) error {
		for i := range n {
			add(fmt.Sprintf("d%d/d%d/f%d.txt", i/10000, i/100%100, i%100),
				strings.Repeat(fmt.Sprintf("line %010d\n", i), 64))
		}
		return nil
	}
}

// goModule has ten packages of 200 functions and a test, each importing the one before.
func goModule(add func(path, content string)) error {
	add("go.mod", "module sample\n\ngo 1.22\n")
	for p := range 10 {
		var code strings.Builder
		fmt.Fprintf(&code, "package p%d\n\n", p)
		if p > 0 {
			fmt.Fprintf(&code, "import _ \"sample/p%d\"\n\n", p-1)
		}
		for f := range 200 {
			fmt.Fprintf(&code, "func F%d(n int) int { return n * %[1]d }\n", f)
		}
		add(fmt.Sprintf("p%d/p.go", p), code.String())
		add(fmt.Sprintf("p%d/p_test.go", p), fmt.Sprintf(
			"package p%d\n\nimport \"testing\"\n\nfunc TestF(t *testing.T) {\n"+
				"\tif F2(2) != 4 {\n\t\tt.Fail()\n\t}\n}\n", p))
	}
	return nil
}
