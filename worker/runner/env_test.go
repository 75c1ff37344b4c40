package runner

import (
	"slices"
	"strings"
	"testing"

	"github.com/muster/muster/worker/sandbox"
	"github.com/muster/muster/worker/sandbox/sandboxtest"
)

func TestEnvironKeepsCredentialsOut(t *testing.T) {
	want := []string{"PATH=/bin", "LC_ALL=C", "https_proxy=http://proxy", "GOFLAGS=-mod=mod", "NAMED=a=b"}
	worker := append([]string{
		"MUSTER_URL=x", "SSH_AUTH_SOCK=x", "GITHUB_TOKEN=x", "GH_TOKEN=x", "GIT_ASKPASS=x", "NPM_TOKEN=x",
		"ANTHROPIC_API_KEY=x", "OPENAI_API_KEY=x", "GOOGLE_API_KEY=x", "CARGO_REGISTRY_TOKEN=x", "PATHS=x",
	}, want...)
	if got := append(Environ(worker), Pick(worker, "NAMED", "UNSET")...); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestAConfinedCommandGetsEachVariableOnce(t *testing.T) {
	dir := t.TempDir()
	var out strings.Builder
	c := Command{
		Args: []string{"env"}, Dir: dir, Stdout: &out,
		Env: []string{"HOME=/person", "PATH=/usr/bin:/bin", "PWD=/elsewhere", "A=1", "HOME=/run", "A="},
	}
	c.Sandbox = sandbox.New(sandboxtest.Need(t), sandbox.Host{}).Writing(dir)
	if _, err := Run(t.Context(), c); err != nil {
		t.Fatal(err)
	}
	if want := "PATH=/usr/bin:/bin\nHOME=/run\nA=\nPWD=" + dir + "\n"; out.String() != want {
		t.Errorf("got:\n%swant:\n%s", &out, want)
	}
}
