package web

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func init() { _ = flag.Set("rapid.seed", "1") } // -rapid.seed=0 tries other cases

func parse(patch string) (*diff, error) {
	d := &diff{visible: func(s string) string { return s }}
	_, err := io.WriteString(&lines{limit: diffRead, each: d.line}, patch)
	return d, err
}

func TestAPatchFromGitIsShownFileByFile(t *testing.T) {
	git := exec.CommandContext(t.Context(), "sh", "-ec", `git init -q .
		mkdir 'a b'; printf 'one\n-- two\nthree\n' >'a b/c'
		echo gone >gone; echo moved >from; echo tool >tool; git add .; base=$(git write-tree)
		printf 'one\n++ b/two\ndiff --git a/x b/x\nthree' >'a b/c'; rm gone; mv from 'to "é"'; chmod +x tool
		printf '\0\1' >bin; ln -s tool 'lïnk'; git add -A
		git diff-tree -r --find-renames --patch --binary $base $(git write-tree)`)
	git.Dir = t.TempDir()
	git.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + git.Dir, "GIT_CONFIG_NOSYSTEM=1"}
	patch, err := git.Output()
	if err != nil {
		t.Fatal(err)
	}
	d, err := parse(string(patch))
	var files []string
	for _, f := range d.Files {
		files = append(files, fmt.Sprintf("%s %q +%d -%d", f.Path, f.Notes, f.Added, f.Removed))
	}
	want := []string{
		`a b/c [] +3 -2`, `bin ["new" "binary"] +0 -0`, `gone ["deleted"] +0 -1`, `lïnk ["new, symbolic link"] +1 -0`,
		`to "é" ["was from"] +0 -0`, `tool ["old mode 100644" "new mode 100755"] +0 -0`,
	}
	if err != nil || d.Cut || !slices.Equal(files, want) {
		t.Fatalf("got %q (cut: %v, %v), want %q", files, d.Cut, err, want)
	}
	rows := []row{
		{"same", "one", 1, 1}, {"del", "-- two", 2, 0}, {"del", "three", 3, 0}, {"add", "++ b/two", 0, 2},
		{"add", "diff --git a/x b/x", 0, 3}, {"add", "three", 0, 4}, {"note", " No newline at end of file", 0, 0},
	}
	if got := d.Files[0].Hunks[0].Rows; !slices.Equal(got, rows) {
		t.Errorf("got %v, want %v", got, rows)
	}
}

func TestAPatchThatIsNotShownWholeSaysSo(t *testing.T) {
	const start = "diff --git a/f b/f\n@@ -0,0 +1 @@\n"
	if d, err := parse(start + strings.Repeat("+x\n", 10*diffRows)); !errors.Is(err, errEnough) || d.rows > diffRows {
		t.Errorf("many lines: %d rows are kept, and the error is %v", d.rows, err)
	}
	long, err := parse(start + "+" + strings.Repeat("x", diffBytes) + "\n+end\n")
	if d := long; err != nil || !d.Cut || d.bytes > 2*maxLine || d.Files[0].Added != 2 {
		t.Errorf("a long line: %d bytes are kept, cut is %v, and the error is %v", d.bytes, d.Cut, err)
	}
}

func TestLinesDoNotDependOnWhereChunksEnd(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := rapid.SliceOf(rapid.StringMatching(`[aé ]{0,9}`)).Draw(t, "lines")
		var text []byte
		for _, line := range want {
			text = append(text, line+"\n"...)
		}
		var got []string
		l := lines{limit: logBytes, each: func(line string, _ bool) bool { got = append(got, line); return true }}
		for chunk := range slices.Chunk(text, rapid.IntRange(1, 20).Draw(t, "size")) {
			_, _ = l.Write(chunk)
		}
		if !slices.Equal(got, want) || l.written != int64(len(text)) {
			t.Fatalf("got %q in %d bytes", got, l.written)
		}
	})
}

func TestALineWithoutEndStopsAtTheLimit(t *testing.T) {
	var got string
	l := lines{limit: 2 * maxLine, each: func(line string, _ bool) bool { got = line; return true }}
	if _, err := l.Write(make([]byte, 3*maxLine)); !errors.Is(err, errEnough) || len(got) != maxLine+len("…") {
		t.Errorf("got %d bytes and %v", len(got), err)
	}
}
