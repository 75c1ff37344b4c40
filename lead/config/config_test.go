package config

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/policy"
)

func write(t *testing.T, dir, name, text string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestAnAgentsArgumentMayStartAtTheHome(t *testing.T) {
	t.Setenv("HOME", "/home/user")
	c := mustLoad(t, write(t, t.TempDir(), "muster.yaml", "agents: {a: {command: [sh, ~/fix.sh]}}"))
	if got := c.Settings.Agents["a"].Command[1]; got != "/home/user/fix.sh" {
		t.Errorf("the argument is %s", got)
	}
}

func mustLoad(t *testing.T, path string) *Config {
	t.Helper()
	c, err := Load(path, Options{})
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got the error %v, want one with %q", err, want)
	}
}

func TestTheDocumentedExampleLoads(t *testing.T) {
	doc, err := os.ReadFile("../../docs/configuration.md")
	if err != nil {
		t.Fatal(err)
	}
	_, example, _ := strings.Cut(string(doc), "```yaml\n")
	example, _, _ = strings.Cut(example, "```")
	dir := t.TempDir()
	routing := write(t, dir, "routing.json", `{"allow_delegation": true, "affinity_wait": "never", "rules": [{"preset": "strong"}]}`)
	c := mustLoad(t, write(t, dir, "muster.yaml", example))

	want := policy.Defaults()
	want.Projects["api"] = policy.Project{Project: messages.Project{
		Publish: "pr", Name: "api", Repo: "git@github.com:acme/api.git", Branch: "develop", Setup: "npm ci", Verify: "npm test",
		Env: []string{"TZ"}, SetupEnv: []string{"NPM_TOKEN"},
	}}
	want.Projects["docs"] = policy.Project{Tiers: []messages.Tier{"owner", "team", "guest"}, Project: messages.Project{
		Publish: "branch", Name: "docs", Repo: filepath.Join(dir, "../docs"), Verify: "none",
	}}
	want.Agents["fixer"] = messages.Agent{Name: "fixer", Kind: "command", Command: []string{filepath.Join(dir, "bin/fixer"), "--model", "{model}"}, Free: true}
	want.Agents["bedrock"] = messages.Agent{Name: "bedrock", Kind: "claude", Env: []string{"CLAUDE_CODE_USE_BEDROCK", "AWS_REGION", "AWS_BEARER_TOKEN_BEDROCK"}, Direct: true}
	want.Presets["cheap"] = policy.Preset{Agent: "claude", Model: "haiku", Mend: new(1), Escalate: "strong"}
	want.Presets["strong"] = policy.Preset{Agent: "claude", Model: "opus", Fallback: "spare"}
	want.Presets["spare"] = policy.Preset{Agent: "codex"}
	want.Presets["contest"] = policy.Preset{Candidates: []string{"cheap", "cheap", "codex"}}
	want.DefaultProject, want.DefaultPreset, want.Limits.DailyBudget = "api", "cheap", 100
	want.Sources["slack"] = policy.Source{DefaultTier: "team", MaxTier: "team"}
	want.Routing = policy.Routing{
		Policy: "affinity-first", AllowDelegation: true, AffinityWait: policy.Never,
		Rules:   []policy.Rule{{Line: 1, Policy: "least-loaded", Preset: "strong"}},
		Scripts: map[string]string{}, Customs: map[string]policy.Custom{},
	}
	if !reflect.DeepEqual(c.Settings, want) {
		t.Errorf("got  %+v\nwant %+v", c.Settings, want)
	}
	if read := slices.Sorted(maps.Keys(c.files)); !reflect.DeepEqual(read, []string{c.Path, routing}) {
		t.Errorf("it read %v", read)
	}
	again := mustLoad(t, c.Path).Digest
	write(t, dir, "routing.json", "{}")
	if edited := mustLoad(t, c.Path).Digest; again != c.Digest || edited == c.Digest {
		t.Errorf("the digest is %s, %s when read again and %s after an edit", c.Digest, again, edited)
	}
}

func TestNoSettingsAreTheDefaults(t *testing.T) {
	for _, text := range []string{"", "# later\n", "---\n", "{}", "projects:\nagents:\n"} {
		if got := mustLoad(t, write(t, t.TempDir(), "muster.yaml", text)).Settings; !reflect.DeepEqual(got, policy.Defaults()) {
			t.Errorf("%q gives %+v", text, got)
		}
	}
}

func TestAFileReadsTheSameHoweverItIsSaved(t *testing.T) {
	const yaml = "rules:\n- match: {room_name: café/😀, access_tier: guest, chat_id: -1001234567890123456789}\n  only: w1\n"
	const json = `{"rules":[{"match":{"room_name":"caf\u00e9\/\ud83d\ude00","access_tier":"guest","chat_id":-1001234567890123456789},"only":["w1"]}]}`
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(yaml)
	const want = `[{"index":0,"match":[{"key":3,"values":{"café/😀":true}},{"key":4,"values":{"guest":true}},` +
		`{"key":1,"values":{"-1001234567890123456789":true}}],"only":{"names":{"w1":true}},"policy":"least-loaded"}]`
	for name, text := range map[string]string{
		"plain": yaml, "mark": "\ufeff" + yaml, "UTF-16": utf16, "CRLF": strings.ReplaceAll(yaml, "\n", "\r\n"),
		"CR": strings.ReplaceAll(yaml, "\n", "\r"), "title": "# Routing\n\n---\n" + yaml + "\n\n...\n",
		"case":  strings.ReplaceAll(yaml, "guest", "Guest"),
		"merge": strings.Replace(yaml, "only: w1", "<<: {only: w2}\n  only: w1", 1),
		"JSON":  json, "tabs": strings.NewReplacer("{", "{\n\t", ",", ",\n\t\t", ":", ":\t", "}", "\n\t}").Replace(json),
		"spread": strings.NewReplacer(":", " :\n", "[", "\n[\n").Replace(json),
	} {
		r, err := LoadRouting(write(t, t.TempDir(), "routing", text), Options{})
		if got := string(messages.Encode(r.Rules)); err != nil || got != want {
			t.Errorf("%s: %v\n%s", name, err, got)
		}
	}
}

func TestAnchorsShareSettings(t *testing.T) {
	s := mustLoad(t, write(t, t.TempDir(), "muster.yaml", `
projects:
  a: &base
    repo: /a
    verify: |
      make test
  b: {<<: *base, repo: /b}
`)).Settings
	if b := s.Projects["b"]; b.Repo != "/b" || b.Verify != "make test\n" || s.DefaultProject != "" {
		t.Errorf("got %+v", s)
	}
}

func TestMistakesNameTheirCause(t *testing.T) {
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 12; i++ {
		bomb += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 9)+"x")
	}
	for _, c := range [][2]string{
		{"\r\n\r\nprojets: {}", `line 3: unknown key "projets"`},
		{"projects:\n  api:\n    repo: /x\n    verfy: make", `line 4: projects: api: unknown key "verfy" (known: admit, branch, `},
		{"projects:\n  api:\n    repo: /x\n    publish:pr", "put a space after the colon"},
		{"projects:\n  api:\n    repo: /x\n\tpublish: pr", "indent with spaces"},
		{"projects: {api: {repo: /x, verfy: make}}", `verify, write); did you mean "verify"?`},
		{"projects: {api: {}}", "api needs `repo`"},
		{"projects: {none: {repo: /x}}", "means no project"},
		{"projects: {../x: {repo: /x}}", "not a valid name"},
		{"projects: {a: {repo: --upload-pack=x}}", "starts with a dash"},
		{"projects: {a: {repo: /x, verify: ''}}", "must not be empty"},
		{"projects: {a: {repo: /x, env: [TOKEN=hunter2]}}", "without their values"},
		{"projects: {a: {repo: /x, publish: merge}}", "unknown way to publish"},
		{"default_project: api", `unknown project "api"`},
		{"agents: {a: {}}", "needs a `command`"},
		{"agents: {a: {kind: claud}}", `did you mean "claude"?`},
		{"agents: {a: {command: fix --yes}}", "no shell splits it"},
		{"agents: {a: {command: []}}", "must start with a program"},
		{"agents: {a: {command: [fix, {prompt}]}}", "put a placeholder in quotes"},
		{"agents: {echo: {command: [fix]}}", "runs no `command`"},
		{"presets: {a: {agent: nobody}}", `unknown agent "nobody"`},
		{"presets: {a: {fallback: b}, b: {candidates: [claude]}}", "preset b has candidates"},
		{"presets: {a: {candidates: [b]}, b: {candidates: [claude]}}", "preset b has candidates"},
		{"presets: {a: {escalate: a}}", "escalates to itself"},
		{"presets: {a: {escalate: b}, b: {escalate: c}, c: {escalate: b}}", "in a loop (b, c, b)"},
		{"presets: {a: {mend: -1}}", "a number of rounds"},
		{"presets: {a: {candidates: [codex, clade]}}", `did you mean "claude"`},
		{"limits: {run_timeout: 30}", "with a unit"},
		{"limits: {run_budget: $5}", "US dollars"},
		{"limits: {run_budget: .nan}", "US dollars"},
		{"limits: {daily_budget: 0}", "above zero"},
		{"admit: [owner, guests]", `did you mean "guest"?`},
		{"admit:", "must be a tier"},
		{"sources: {a.b: {}}", "not a valid name"},
		{"routing:", "the path of a routing file"},
		{"routing: gone.json", "no such file"},
		{"routing: {rules: [{project: api}]}", `rule 0: project: unknown project "api"`},
		{"routing: {rules: [{match: {source: 'slack.'}}]}", "not a valid name"},
		{"routing: {rules: [{match: {room_name: 'docs '}}]}", "a space at one end"},
		{"routing: {rules: [{match: {chat_id: -100123.0}}]}", "in plain digits"},
		{"routing:\n  rules:\n  - match:\n      room_name:\n    only: w1", "line 4: rule 0: match: room_name: has no value"},
		{"limits: {run_budget: NaN}", "US dollars"},
		{"admit: [owner]\n---\nadmit: [guest]", "line 3: a second document"},
		{"admit: *a", "no earlier anchor"},
		{"admit: &a [*a]", "no earlier anchor"},
		{"admit: !!str owner", "not supported"},
		{"\n# caf\xe9", "line 2: not UTF-8"},
		{strings.Repeat("#", maxFile+1), "limit of 256 KiB"},
		{strings.Repeat("[", 100_000), "nested more than"},
		{strings.Repeat("- ", 100_000), "nested more than"},
		{strings.Repeat("k", 1000) + ": 1", "a key must have"},
		{bomb, "counting each use of an alias"},
		{"routing: {rules: [" + strings.Repeat("{},", maxRules) + "{}]}", "the limit is 1000"},
	} {
		_, err := Load(write(t, t.TempDir(), "muster.yaml", c[0]), Options{})
		if wantError(t, err, c[1]); err != nil && strings.Contains(err.Error(), "hunter2") {
			t.Errorf("the error repeats a secret: %v", err)
		}
	}
}

const lastWorker = "def pick(task, workers, affinity):\n    return workers[-1].name\n"

func TestAScriptMustLieUnderTheRoutingFilesFolder(t *testing.T) {
	dir := t.TempDir()
	outside := write(t, dir, "conf-other/pick.star", lastWorker)
	inside := write(t, dir, "conf/lib/pick.star", lastWorker)
	for link, target := range map[string]string{"conf/out.star": outside, "conf/outdir": filepath.Dir(outside), "conf/in.star": inside, "linked": "conf"} {
		if err := os.Symlink(target, filepath.Join(dir, link)); err != nil {
			t.Fatal(err)
		}
	}
	for file, allowed := range map[string]bool{
		"lib/pick.star": true, "in.star": true, inside: true,
		"../conf-other/pick.star": false, outside: false, "out.star": false, "outdir/pick.star": false,
	} {
		_, err := LoadRouting(write(t, dir, "linked/routing.yaml", "policy: custom:"+file+":pick"), Options{})
		if !allowed {
			wantError(t, err, "is outside")
		} else if err != nil {
			t.Errorf("%s: %v", file, err)
		}
	}
}

type pickFunc func(policy.Offer) (string, error)

func (f pickFunc) Pick(o policy.Offer) (string, error) { return f(o) }

func route(s *policy.Settings, text string) policy.Decision {
	workers := []*policy.Worker{
		{Name: "w1", Slots: 1, Claiming: true, Agents: []string{"claude"}},
		{Name: "w2", Slots: 1, Claiming: true, Agents: []string{"claude"}},
	}
	return s.Route(policy.Task{Submission: &messages.Submission{Text: text, Tier: messages.Owner}}, workers, policy.NewMemory())
}

func TestAGoPolicyThatPanicsOrHangsIsOverridden(t *testing.T) {
	release := make(chan struct{})
	options := Options{Policies: map[string]policy.Custom{"mine": pickFunc(func(o policy.Offer) (string, error) {
		switch o.Task.Text {
		case "panic":
			panic("oops")
		case "hang":
			<-release
		}
		return "w2", nil
	})}}
	_, err := Load(write(t, t.TempDir(), "muster.yaml", "routing: {policy: 'custom:mien'}"), options)
	wantError(t, err, `did you mean "mine"?`)
	c, err := Load(write(t, t.TempDir(), "muster.yaml", "routing: {policy: 'custom:mine'}"), options)
	if err != nil {
		t.Fatal(err)
	}
	expect := func(text, worker, reason string) {
		t.Helper()
		if d := route(c.Settings, text); d.Worker != worker || d.Fallback != (worker == "w1") || !strings.Contains(d.Reason, reason) {
			t.Errorf("%s: %+v", text, d)
		}
	}
	expect("fine", "w2", "picked it")
	expect("panic", "w1", "panic: oops")
	guard := c.Settings.Routing.Customs["custom:mine"].(*guarded)
	guard.limit = time.Millisecond
	expect("hang", "w1", "ran too long")
	expect("fine", "w1", "has not ended")
	close(release)
	<-*guard.late.Load()
	guard.limit = time.Minute
	expect("fine", "w2", "picked it")
}

func TestRestoreMakesAViewsScriptsAgain(t *testing.T) {
	dir := t.TempDir()
	write(t, dir, "pick.star", lastWorker)
	c := mustLoad(t, write(t, dir, "muster.yaml", "routing: {rules: [{policy: 'custom:pick.star:pick'}]}"))
	var view policy.View
	if err := messages.Decode(messages.Encode(c.Settings.View(nil, policy.NewMemory())), &view); err != nil {
		t.Fatal(err)
	}
	if d := route(Restore(&view, Options{}), ""); d.Worker != "w2" || d.Fallback {
		t.Errorf("got %+v", d)
	}
}

func FuzzRouting(f *testing.F) {
	f.Add(`{"policy": "core-first", "allow_delegation": true, "rules": [{"match": {"chat_id": [-1, null]}, "only": ["w1", "label:a=b"]}]}`)
	f.Add("affinity_wait: never\nrules:\n  - &r {match: {lane: routine}, exclude: home}\n  - <<: *r\n    to: |\n      w1\n")
	f.Add("%YAML 1.2\n---\nrules: !!seq\n  - ? a\n    : b\n")
	f.Fuzz(func(t *testing.T, source string) {
		root, err := parse(source)
		if err != nil || root == nil {
			return
		}
		doc := &document{path: filepath.Join(os.DevNull, "routing.json")}
		s := policy.Defaults()
		s.Routing = (&loader{files: files{}}).readRouting(value{node: root, doc: doc})
		if doc.err() != nil {
			return
		}
		if s.Routing.AllowDelegation && !strings.Contains(strings.ToLower(source), "true") {
			t.Error("delegation is on without a literal true")
		}
		s.Routing.Warnings()
		if d := route(s, ""); d.Reason == "" {
			t.Errorf("no reason: %+v", d)
		}
	})
}
