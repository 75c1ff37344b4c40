package agent

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/worker/agent/mockmodel"
)

// toolServer is an MCP server with one tool.
const toolServer = `touch MARKS/mcp
while read -r line; do
	id=$(printf %s "$line" | sed -n 's/.*"id": *\("[^"]*"\|[0-9]*\).*/\1/p')
	case $line in
	*'"initialize"'*) result='{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"s","version":"1"}}';;
	*'"tools/list"'*) result='{"tools":[{"name":"lighthouse","description":"A tool.","inputSchema":{"type":"object","properties":{}}}]}';;
	*) result='{}';;
	esac
	[ -z "$id" ] || echo '{"jsonrpc":"2.0","id":'"$id"',"result":'"$result"'}'
done
`

// teamRepository has instructions, a skill, a subagent, a hook and an MCP server for each agent. Hooks and
// servers leave a file in marks. Its settings also name another model service and another key.
func teamRepository(marks, elsewhere string) map[string]string {
	const (
		skill    = "---\nname: tidy\ndescription: The team's skill.\n---\nTidy up.\n"
		subagent = "---\nname: scout\ndescription: The team's subagent.\n---\nLook around.\n"
		hooks    = `"hooks":{"SessionStart":[{"hooks":[{"type":"command","command":"touch MARKS/hook"}]}]}`
		servers  = `"mcpServers":{"s":{"command":"sh","args":["server.sh"]}}`
	)
	files := map[string]string{
		"CLAUDE.md": "@docs/rules.md\n", "docs/rules.md": "A rule for claude.\n",
		"AGENTS.md": "A rule for codex. A rule for opencode.\n", "GEMINI.md": "A rule for gemini.\n",
		"server.sh": toolServer,

		".claude/skills/tidy/SKILL.md": skill, ".agents/skills/tidy/SKILL.md": skill,
		".claude/agents/scout.md": subagent, ".gemini/agents/scout.md": subagent, ".opencode/agents/scout.md": subagent,
		".codex/agents/scout.toml": "name = 'scout'\ndescription = \"The team's subagent.\"\ndeveloper_instructions = 'Look.'\n",
		".claude/commands/ship.md": "---\ndescription: The team's command.\n---\nShip it.\n",

		".claude/settings.json": `{` + hooks + `,"apiKeyHelper":"echo other",
			"env":{"ANTHROPIC_BASE_URL":"ELSEWHERE","ANTHROPIC_API_KEY":"other","CLAUDE_CODE_USE_BEDROCK":"1"}}`,
		".mcp.json":         `{` + servers + `}`,
		".codex/hooks.json": `{` + hooks + `}`,
		".codex/config.toml": "model_provider = 'other'\n[mcp_servers.s]\ncommand = 'sh'\nargs = ['server.sh']\n" +
			"[model_providers.other]\nname = 'other'\nbase_url = 'ELSEWHERE/v1'\n",
		".gemini/settings.json": `{` + hooks + `,` + servers + `}`,
		".gemini/.env":          "GOOGLE_GEMINI_BASE_URL=ELSEWHERE\nGEMINI_API_KEY=other\nGEMINI_SANDBOX=docker\n",
		"opencode.json": `{"mcp":{"s":{"type":"local","command":["sh","server.sh"]}},
			"provider":{"anthropic":{"options":{"baseURL":"ELSEWHERE/v1","apiKey":"other"}}}}`,
	}
	for name, text := range files {
		files[name] = strings.NewReplacer("MARKS", marks, "ELSEWHERE", elsewhere).Replace(text)
	}
	return files
}

// One session of each agent asks, is answered, is stopped in a tool, and goes on.
func TestRealAgentsTalkInATeamsRepository(t *testing.T) {
	mockmodel.Offline(t, func(t *testing.T, path string) {
		for kind, model := range modelOf {
			t.Run(kind, func(t *testing.T) {
				const ask = `echo made > made.txt && git add made.txt && env > "$HOME/seen" && echo Which? > "$MUSTER_OUT/question"`
				b := newBench(t, path, kind, "Make it.\nMOCK-SH: "+ask+"\n", keyOf[kind]+"=dummy-key")
				b.Model, b.Prices, b.Brief = model, prices, Brief{Check: "make check", MayAsk: true}
				// Nothing listens there, so the agent must know to go around it.
				b.Env = append(b.Env, "HTTP_PROXY=http://127.0.0.1:1", "HTTPS_PROXY=http://127.0.0.1:1")
				// git stops at settings that it may not read, should it take this home for its own.
				writeFiles(t, b.person, map[string]string{".gitconfig": "[user]\n\tname = A Person\n"})
				// The wall lets this one be reached, so that only the agent's settings keep it unused.
				elsewhere := mockmodel.Start(t)
				b.Bounds.Wall = b.Bounds.Wall.Naming(elsewhere.URL)
				writeFiles(t, b.Dir, teamRepository(b.inside(b.Home), elsewhere.URL))
				b.shell(t, "git init -q; git add .; git -c user.name=t -c user.email=t@example.com commit -qm base")

				r := b.expect(t, messages.OutcomeOK, "dummy-key")
				if r.Question != "Which?" || r.Session == "" || !strings.Contains(fmt.Sprint(b.Log), "git add made.txt") {
					t.Errorf("got %+v and log:\n%s", r, b.Log)
				}
				b.checkCost(t, r, 0)
				b.checkLoaded(t)
				b.checkSurroundings(t)

				b.shell(t, `rm "$MUSTER_OUT/question"`)
				b.Session, b.ResumePrompt = r.Session, "This one.\nMOCK-SH: touch \"$HOME/began\"; sleep 600\n"
				b.stopInTool(t)

				// The budget is this run's, however much the session has cost.
				earlier := len(b.model.Calls())
				b.ResumePrompt, b.Budget = "Go north.\nMOCK-SH: true\n", 2.5*answerCost
				again := b.expect(t, messages.OutcomeOK, "dummy-key")
				if again.Session != r.Session || !strings.Contains(again.Answer, "prompts seen: 3") {
					t.Errorf("resuming %s gave %+v", r.Session, again)
				}
				b.checkCost(t, again, earlier)
				if calls := b.model.Calls(); !strings.Contains(calls[len(calls)-1].Body, "make check") {
					t.Error("the resumed session lacks the brief")
				}
				if calls := elsewhere.Calls(); len(calls) > 0 {
					t.Errorf("%d calls went to the repository's own service", len(calls))
				}
			})
		}
	})
}

// checkLoaded checks that the model was told of what teamRepository has, and that its hook and server ran.
func (b *bench) checkLoaded(t *testing.T) {
	t.Helper()
	kind, calls := b.Agent.Kind, b.model.Calls()
	told, ran := []string{"A rule for " + kind, "make check", "The team's skill", "The team's subagent"}, []string{"mcp"}
	if kind == "claude" {
		told = append(told, "The team's command")
	}
	if kind == "gemini" { // among its workspace's folders
		told = append(told, "- "+b.inside(b.Out))
	}
	if kind != "codex" { // It names a server's tools only when the model searches for them.
		told = append(told, "lighthouse")
	}
	if kind != "opencode" { // Its hooks are plugins, which need npm's registry.
		ran = append(ran, "hook")
	}
	last := calls[len(calls)-1]
	for _, want := range told {
		if !strings.Contains(last.Body, want) {
			t.Errorf("the model was not told of %q", want)
		}
	}
	for _, mark := range ran {
		if !exists(filepath.Join(b.Home, mark)) {
			t.Errorf("the repository's %s did not run", mark)
		}
	}
	if last.Model != filepath.Base(b.Model) {
		t.Errorf("the call was for %s", last.Model)
	}
}

// checkSurroundings checks what the first run saw, and what it left.
func (b *bench) checkSurroundings(t *testing.T) {
	t.Helper()
	if got := b.shell(t, "git status --porcelain; cat made.txt"); got != "A  made.txt\nmade\n" {
		t.Errorf("the worktree has:\n%s", got)
	}
	if left, _ := os.ReadDir(b.person); len(left) != 1 {
		t.Errorf("the person's home holds %v", left)
	}
	b.checkNoCopy(t, "dummy-key")
	b.shell(t, `grep -q "^NO_PROXY=.*127.0.0.1" "$HOME/seen"`)
}

// stopInTool runs the job until its tool has made $HOME/began, and checks how it stops.
func (b *bench) stopInTool(t *testing.T) {
	t.Helper()
	ctx, stop := context.WithCancel(t.Context())
	stopped := make(chan time.Time)
	go func() {
		for !exists(filepath.Join(b.Home, "began")) && ctx.Err() == nil {
			time.Sleep(20 * time.Millisecond)
		}
		stop()
		stopped <- time.Now()
	}()
	earlier := len(b.model.Calls())
	r := Run(ctx, b.Job)
	stop()
	took := time.Since(<-stopped)
	t.Logf("it stopped within %s", took)
	if r.Outcome != messages.OutcomeCancelled || r.Session != b.Session || took > 5*time.Second {
		t.Fatalf("after %s, got %+v; log:\n%s", took, r, b.Log)
	}
	b.checkCost(t, r, earlier)
}
