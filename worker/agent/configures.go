package agent

import (
	"slices"
	"strings"
)

// configuration names the files and folders from which built-in agents load instructions, hooks, skills and servers.
var configuration = strings.Fields(`
	CLAUDE.md CLAUDE.local.md .claude .mcp.json
	AGENTS.md AGENTS.override.md .agents .codex
	GEMINI.md .gemini .geminiignore
	CONTEXT.md opencode.json opencode.jsonc .opencode`)

// Configures reports whether a built-in agent may load the file at this path of a repository by itself.
func Configures(path string) bool {
	return slices.ContainsFunc(strings.Split(path, "/"), func(name string) bool {
		return slices.Contains(configuration, name)
	})
}
