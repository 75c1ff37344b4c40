package agent

import (
	"strings"

	"github.com/muster/muster/worker/runner"
	"github.com/muster/muster/worker/wall"
)

// The hosts of the model services, with those at which a login is refreshed.
const (
	anthropicHosts = "api.anthropic.com console.anthropic.com platform.claude.com claude.ai"
	openAIHosts    = "api.openai.com auth.openai.com chatgpt.com *.chatgpt.com" // a workspace may have its own
	geminiHosts    = "generativelanguage.googleapis.com cloudcode-pa.googleapis.com oauth2.googleapis.com"
	vertexHosts    = "aiplatform.googleapis.com oauth2.googleapis.com"
)

// hostsByKey says where an agent goes that is given a key in that variable.
var hostsByKey = map[string]string{
	"ANTHROPIC_API_KEY": anthropicHosts, "ANTHROPIC_AUTH_TOKEN": anthropicHosts, "CLAUDE_CODE_OAUTH_TOKEN": anthropicHosts,
	"OPENAI_API_KEY": openAIHosts, "CODEX_API_KEY": openAIHosts,
	"GEMINI_API_KEY": geminiHosts, "GOOGLE_GENERATIVE_AI_API_KEY": geminiHosts, "GOOGLE_API_KEY": geminiHosts + " " + vertexHosts,
	"OPENROUTER_API_KEY": "openrouter.ai", "DEEPSEEK_API_KEY": "api.deepseek.com", "GROQ_API_KEY": "api.groq.com",
	"MISTRAL_API_KEY": "api.mistral.ai", "XAI_API_KEY": "api.x.ai", "TOGETHER_API_KEY": "api.together.xyz",
	"FIREWORKS_API_KEY": "api.fireworks.ai", "CEREBRAS_API_KEY": "api.cerebras.ai", "OPENCODE_API_KEY": "opencode.ai",
}

// wall returns the job's, open to the model services that the agent's own variables
// name: by an address, or by a key of a provider that is known.
func (j Job) wall() wall.Wall {
	w := j.Bounds.Wall
	for _, entry := range runner.Pick(j.WorkerEnv, j.Agent.Env...) {
		if name, value, _ := strings.Cut(entry, "="); !strings.HasSuffix(strings.ToUpper(name), "_PROXY") {
			w = w.Naming(value).Allowing(strings.Fields(hostsByKey[name])...)
			if name == "AWS_REGION" {
				w = w.Allowing("bedrock-runtime."+value+".amazonaws.com", "bedrock."+value+".amazonaws.com")
			}
		}
	}
	return w
}

// allow opens the wall to hosts of the agent's own model service.
func (l *launch) allow(hosts string) {
	l.Bounds.Wall = l.Bounds.Wall.Allowing(strings.Fields(hosts)...)
}

// inside returns the path at which the agent finds one of the job's.
func (j Job) inside(path string) string { return j.Bounds.Sandbox.Inside(path) }
