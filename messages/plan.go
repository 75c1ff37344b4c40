package messages

import (
	"crypto/sha256"
	"encoding/base64"
)

// BuiltinAgents lists the agents that muster can drive with no configuration,
// in the order in which one is chosen for a task that names none.
var BuiltinAgents = []string{"claude", "codex", "gemini", "opencode"}

// Kinds of agent beside the built-in ones.
const (
	KindCommand = "command" // any program
	KindEcho    = "echo"    // answers with the task's text and starts no process
)

// VerifyNone, as a project's setup or verify command, turns that step off.
const VerifyNone = "none"

// A Plan is all that a worker needs to know of the configuration for one step.
type Plan struct {
	Project *Project `json:"project,omitempty"` // nil: the agent runs in an empty folder
	Agent   Agent    `json:"agent,omitzero"`
	Model   string   `json:"model,omitempty"`
	Args    []string `json:"args,omitempty"` // the preset's
	Limits  Limits   `json:"limits"`
	// Prices is by model. A model has the price of the longest name that it starts with.
	Prices map[string]Price `json:"prices,omitempty"`
}

// A Price is in USD for a million tokens.
type Price struct {
	Input      float64 `json:"input"`
	Output     float64 `json:"output"`
	CacheRead  float64 `json:"cache_read"`
	CacheWrite float64 `json:"cache_write"`
}

// The ways to publish a change.
const (
	PublishBranch = "branch"
	PublishPush   = "push"
	PublishPR     = "pr"
)

// UsualPrefix starts the name of a task's branch, unless its project has a BranchPrefix.
const UsualPrefix = "muster/"

// A Forge hosts a project's pull requests and CI. What is empty follows from the repository's URL.
type Forge struct {
	Kind         string `json:"kind,omitempty"`          // github or gitea
	URL          string `json:"url,omitempty"`           // of its web pages
	Repo         string `json:"repo,omitempty"`          // OWNER/NAME
	TokenEnv     string `json:"token_env,omitempty"`     // the worker's variable that holds the token
	TokenCommand string `json:"token_command,omitempty"` // a shell command that prints it
}

// A Project is a git repository and how to work in it.
type Project struct {
	Name     string   `json:"name"`
	Repo     string   `json:"repo"`             // a URL or an absolute path
	Branch   string   `json:"branch,omitempty"` // empty: the remote's default
	Commit   string   `json:"commit,omitempty"` // if set, the base, in place of the branch's head
	Setup    string   `json:"setup,omitempty"`  // empty: detected
	Verify   string   `json:"verify,omitempty"` // empty: detected
	Env      []string `json:"env,omitempty"`    // names of worker variables that runs see
	SetupEnv []string `json:"setup_env,omitempty"`

	Dir        string `json:"dir,omitempty"`         // in a monorepo: where setup and the check are detected, and run
	NoEvidence bool   `json:"no_evidence,omitempty"` // `evidence: false`
	Publish    string `json:"publish,omitempty"`     // empty: PublishBranch
	Forge      Forge  `json:"forge,omitzero"`

	BranchPrefix string `json:"branch_prefix,omitempty"` // of its tasks' branches; empty: UsualPrefix
	SignOff      bool   `json:"sign_off,omitempty"`      // its commits end with Signed-off-by

	Reports     []string `json:"reports,omitempty"`      // patterns for the JUnit XML files that the check writes, from Dir
	IgnoreTests []string `json:"ignore_tests,omitempty"` // patterns for the names of tests that do not count

	// Paths on the worker, beyond what the sandbox gives every run. "~/" is the worker's home.
	SetupFiles []string `json:"setup_files,omitempty"` // setup alone may read them
	Read       []string `json:"read,omitempty"`
	Write      []string `json:"write,omitempty"`
	Sockets    []string `json:"sockets,omitempty"`

	Network Network `json:"network,omitempty"`
}

// Digest differs between two versions of a project's settings.
func (p *Project) Digest() string {
	sum := sha256.Sum256(Encode(p))
	return base64.RawURLEncoding.EncodeToString(sum[:9])
}

// CheckDigest differs between two versions of the settings that could give one tree different verdicts.
func (p Project) CheckDigest() string {
	p.Name, p.Repo, p.Branch, p.Commit, p.Publish, p.Forge = "", "", "", "", "", Forge{}
	p.BranchPrefix, p.SignOff = "", false
	return p.Digest()
}

// An Agent is a program that works on tasks.
type Agent struct {
	Name    string   `json:"name"`
	Kind    string   `json:"kind"`              // a built-in agent, KindCommand or KindEcho
	Command []string `json:"command,omitempty"` // for a built-in kind, what to run in place of its usual program
	Env     []string `json:"env,omitempty"`     // names of worker variables that the agent alone sees
	Free    bool     `json:"free,omitempty"`    // reserves no budget, and is charged nothing
	// Unreserved reserves no budget, and costs nothing unless it reports a cost, as `muster run --exec` does.
	Unreserved bool `json:"unreserved,omitempty"`
	Direct     bool `json:"direct,omitempty"` // `proxy: false`
}

// Program returns what a worker must have to run the agent, or "" for nothing.
func (a Agent) Program() string {
	switch {
	case len(a.Command) > 0:
		return a.Command[0]
	case a.Kind == KindEcho:
		return ""
	default:
		return a.Kind
	}
}

// Limits bound one run.
type Limits struct {
	RunTimeout    Duration `json:"run_timeout"`
	VerifyTimeout Duration `json:"verify_timeout"`
	RunBudget     float64  `json:"run_budget"` // USD
	// IdleTimeout ends a built-in agent that has shown no sign of life for so long.
	IdleTimeout Duration `json:"idle_timeout,omitempty"`
	Memory      int64    `json:"memory,omitempty"`    // bytes, for all of a command's processes; 0: no cap
	Processes   int      `json:"processes,omitempty"` // 0: no cap
}
