package agent

import (
	"crypto/sha256"
	"encoding/hex"
	"io/fs"
	"os"
	"path"
	"regexp"
)

// subagentName finds the name in the front matter of a subagent's file.
var subagentName = regexp.MustCompile(`(?m)^name:[ \t]*["']?([\w-]+)`)

// geminiSubagents returns the digest of each of the worktree's subagents, by name.
// Gemini CLI loads only those that it has on record as accepted.
func geminiSubagents(worktree string) object {
	digests := object{}
	root, err := os.OpenRoot(worktree)
	if err != nil {
		return digests // The agent cannot start there either.
	}
	defer func() { _ = root.Close() }()
	const folder = ".gemini/agents"
	if info, err := root.Stat(folder); err != nil || !info.IsDir() {
		return digests
	}
	files, _ := fs.ReadDir(root.FS(), folder)
	for _, file := range files {
		text := readSmall(root, path.Join(folder, file.Name()))
		if m := subagentName.FindSubmatch(text); m != nil && path.Ext(file.Name()) == ".md" {
			sum := sha256.Sum256(text)
			digests[string(m[1])] = hex.EncodeToString(sum[:])
		}
	}
	return digests
}
