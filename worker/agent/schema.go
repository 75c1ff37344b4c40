package agent

import (
	"bytes"
	"io"
	"os"
	"slices"
	"syscall"
)

// schemaMark is how opencode rewrites the start of a settings file that names no schema.
const schemaMark = "{\n  \"$schema\": \"https://opencode.ai/config.json\","

// keepUnmarked returns a function that takes opencode's mark out of the worktree's
// settings again, so that it is no part of the change. The agent's own edits stay.
func keepUnmarked(worktree string) (undo func()) {
	root, err := os.OpenRoot(worktree)
	if err != nil {
		return func() {} // The agent cannot start there either.
	}
	starts := map[string][]byte{}
	for _, dir := range []string{"", ".opencode/"} {
		for _, name := range []string{dir + "opencode.json", dir + "opencode.jsonc"} {
			text := readSmall(root, name)
			if brace := bytes.IndexByte(text, '{'); brace >= 0 && !bytes.HasPrefix(text, []byte(schemaMark)) {
				starts[name] = text[:brace+1]
			}
		}
	}
	return func() {
		defer func() { _ = root.Close() }()
		for name, start := range starts {
			if rest, marked := bytes.CutPrefix(readSmall(root, name), []byte(schemaMark)); marked {
				_ = root.WriteFile(name, slices.Concat(start, rest), 0o600) // At worst the mark is in the change.
			}
		}
	}
}

// readSmall returns the whole of a plain file of under 1 MiB, or nil.
func readSmall(root *os.Root, name string) []byte {
	f, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil
	}
	defer func() { _ = f.Close() }()
	if info, err := f.Stat(); err != nil || !info.Mode().IsRegular() || info.Size() >= 1<<20 {
		return nil
	}
	text, err := io.ReadAll(f)
	if err != nil {
		return nil
	}
	return text
}
