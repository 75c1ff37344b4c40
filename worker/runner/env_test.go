package runner

import (
	"slices"
	"testing"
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
