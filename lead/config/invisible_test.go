package config

import (
	"fmt"
	"strings"
	"testing"
)

func TestAnInvisibleCharacterIsNamedWhereverANameIsMeant(t *testing.T) {
	dir := t.TempDir()
	// Each ¤ is a place for one. Without them, each file is right.
	for _, file := range []string{
		`routing: {rules: [{match: {¤source: ¤chat¤, channel: ["¤big ¤team¤", b¤]}, to: [w¤1, "label:o¤s=¤linux"]}]}`,
		`routing: {policy: home-first¤, affinity_wait: 30s¤, rules: [{match: {fan_out: true¤}, project: none¤}]}`,
		`projects: {a¤: {repo: ¤/src/a¤, branch: main¤, dir: api¤, read: [¤/opt], env: [TZ¤], publish: pr¤}}`,
		`projects: {a: {repo: ¤git@example.com:a.git¤, setup: none¤, verify: ¤go ¤test 'a' ./...¤}}`,
		`projects: {a: {repo: /a, forge: {url: "https://git.example.com¤", repo: o/a¤, token_command: gh ¤auth}}}`,
		`{agents: {a: {command: [¤fix, --yes¤]}}, presets: {p: {agent: a¤, model: opus¤, args: [-v¤]}}}`,
		`{prices: {gpt¤: {input: 1¤, output: 2}}, retention: 30d¤, admit: [team¤]}`,
	} {
		parts := strings.Split(file, "¤")
		mustLoad(t, write(t, dir, "muster.yaml", strings.Join(parts, "")))
		for i := 1; i < len(parts); i++ {
			for _, r := range "\u00a0\u202f\u3000\u200b\u200d\u200e\u00ad\ufeff\ufe0f\u3164" {
				text := strings.Join(parts[:i], "") + string(r) + strings.Join(parts[i:], "")
				_, err := Load(write(t, dir, "muster.yaml", text), Options{})
				if err == nil || !strings.Contains(err.Error(), fmt.Sprintf("(%U)", r)) {
					t.Errorf("%+q: got %v", text, err)
				}
			}
		}
	}
}

func TestARulesValueIsRefusedAnEscapedOneToo(t *testing.T) {
	path := write(t, t.TempDir(), "routing.json", `{"rules": [{"match": {"channel": "big\u00a0team"}}]}`)
	_, err := LoadRouting(path, Options{})
	wantError(t, err, `line 1: rule 0: match: channel: "big\u00a0team" has a no-break space`)
}

func TestProseAndEscapesMayHaveInvisibleCharacters(t *testing.T) {
	c := mustLoad(t, write(t, t.TempDir(), "muster.yaml", "# a\u00a0comment\n"+
		"projects: {a: {repo: \"/my\\u00a0repo\", verify: grep '1\u00a0km' out}}\n"+
		"presets: {p: {args: [--prompt, Sois bref\u00a0!]}}\n"+
		"routing: {rules: [{match: {channel: 👩\u200d💻}}]}\n"))
	if p := c.Settings.Projects["a"]; p.Repo != "/my\u00a0repo" || p.Verify != "grep '1\u00a0km' out" {
		t.Errorf("got %+v", p)
	}
}
