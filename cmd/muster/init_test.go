package main_test

import (
	"strings"
	"testing"

	"github.com/muster/muster/lead/config"
)

func TestInitWritesAConfigurationThatLoads(t *testing.T) {
	for name, c := range map[string]struct{ origin, project, repo string }{
		"no origin":      {"", "repo", "/repo"},
		"ssh":            {"git@example.invalid:acme/My.App.git", "my-app", "git@example.invalid:acme/My.App.git"},
		"a token":        {"https://me:hunter2@example.invalid/acme/null", "null", "https://example.invalid/acme/null"},
		"an unruly path": {"../a: b #c/日本", "main", "/a: b #c/日本"},
	} {
		t.Run(name, func(t *testing.T) {
			u := newUser(t)
			if c.origin != "" {
				u.sh("git remote add origin '" + c.origin + "'")
			}
			u.muster("init")
			cfg, err := config.Load(u.path("repo/muster.yaml"), config.Options{})
			u.check(err)
			equal(u, "the project", cfg.Settings.DefaultProject, c.project)
			if repo := cfg.Settings.Projects[c.project].Repo; !strings.HasSuffix(repo, c.repo) {
				t.Errorf("the repository is %q, want %q", repo, c.repo)
			}
			equal(u, "the daily budget", cfg.Settings.Limits.DailyBudget, 50)

			u.write("repo/muster.yaml", "# mine\n")
			u.start("init").fails(1, "there already")
			equal(u, "the file", u.sh("cat muster.yaml"), "# mine\n")
		})
	}
}

func TestInitSaysFirstWhichCheckItFound(t *testing.T) {
	u := newUser(t)
	u.sh("git rm -qr . && git commit -qm Empty")
	if out := u.muster("init"); !strings.HasPrefix(out, "No check was found.") {
		t.Errorf("with no check, init printed %q", out)
	}
	u.sh("git clean -qf; : >pom.xml; : >Cargo.toml; git add -A; git commit -qm Build")
	u.contains(u.muster("init"), "Found the check: cargo test && mvn -B test", "Found the setup: cargo fetch")
}
