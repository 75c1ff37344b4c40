package config

import (
	"fmt"
	"testing"
)

func TestReportsAndIgnoredTests(t *testing.T) {
	file := func(keys string) string {
		return write(t, t.TempDir(), "muster.yaml", "projects: {a: {repo: /a, "+keys+"}}")
	}
	p := mustLoad(t, file(`reports: ./out/**/*.xml, ignore_tests: [TestA, "sum > adds *"]`)).Settings.Projects["a"]
	if got := fmt.Sprintf("%q %q", p.Reports, p.IgnoreTests); got != `["out/**/*.xml"] ["TestA" "sum > adds *"]` {
		t.Errorf("got %s", got)
	}
	for keys, want := range map[string]string{
		"reports: /tmp/a.xml": "inside the project's folder",
		"reports: ../a.xml":   "inside the project's folder",
		`reports: "[a"`:       "a path or a pattern",
		`ignore_tests: "*"`:   "a test's name",
	} {
		_, err := Load(file(keys), Options{})
		wantError(t, err, want)
	}
}
