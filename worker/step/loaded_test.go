package step

import "testing"

func TestLoadedPathsFollowLinksImportsAndSettings(t *testing.T) {
	texts := map[string]string{
		"CLAUDE.md":             "See src/main.go, and mail a@b.md.\n@docs/style.md and @docs/later.md\n",
		"docs/style.md":         "@deeper.md\n",
		"docs/deeper.md":        "@style.md\n",
		".claude/skills":        "../tools/skills",
		".claude/settings.json": `{"command": "\"$CLAUDE_PROJECT_DIR\"/bin/hook.sh && $CLAUDE_PROJECT_DIR/bin/lint.sh src"}`,
		".mcp.json":             `{"args": ["./server.js"]}`,
		"bin/hook.sh":           "true\n", "bin/lint.sh": "true\n", "server.js": "\n", "src/main.go": "\n", "b.md": "\n",
	}
	files := map[string]string{}
	for name := range texts {
		files[name] = name
	}
	loaded, _ := findLoaded(files, func([]string) (map[string]string, error) { return texts, nil })
	for name, want := range map[string]bool{
		"sub/AGENTS.md": true, "docs/deeper.md": true, "docs/later.md": true, "tools/skills/new/SKILL.md": true,
		"bin/hook.sh": true, "bin/lint.sh": true, "server.js": true, "src/main.go": false, "b.md": false, "tools/a": false,
	} {
		if loaded.has(name) != want {
			t.Errorf("%s is loaded: %v", name, !want)
		}
	}
}
