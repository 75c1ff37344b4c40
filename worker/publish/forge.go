package publish

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/muster/muster/git"
	"github.com/muster/muster/git/forge"
	"github.com/muster/muster/worker/runner"
)

const (
	maxToken     = 16 << 10
	tokenTimeout = time.Minute
)

// usualTokens are the variables that may hold the token of each kind of forge.
var usualTokens = map[string][]string{
	forge.GitHub: {"GITHUB_TOKEN", "GH_TOKEN"},
	forge.Gitea:  {"GITEA_TOKEN", "FORGEJO_TOKEN"},
}

// Forge returns the project's forge, and asks it nothing yet.
func (r Remote) Forge() (*forge.Forge, error) {
	c, err := r.forgeConfig()
	if err != nil {
		return nil, err
	}
	return forge.Open(c)
}

// Watch is Forge for one who reads it again and again.
func (r Remote) Watch(now func() time.Time) (*forge.Watch, error) {
	c, err := r.forgeConfig()
	if err != nil {
		return nil, err
	}
	return forge.NewWatch(c, now)
}

func (r Remote) forgeConfig() (c forge.Config, err error) {
	set := r.Project.Forge
	c = forge.Config{Kind: set.Kind, URL: set.URL, Repo: set.Repo}
	if c.Remote, err = git.Address(r.Project.Repo); err != nil {
		return c, err
	}
	f, err := forge.Open(c)
	if err != nil {
		return c, err
	}
	c.Token = func(ctx context.Context) (string, error) { return r.token(ctx, f.Kind()) }
	switch {
	case set.TokenCommand != "":
		c.TokenSource = "forge.token_command"
	case set.TokenEnv != "": // not by its name, which could be a token that was pasted there
		c.TokenSource = "the variable of forge.token_env"
	default:
		c.TokenSource = strings.Join(usualTokens[f.Kind()], " or ")
	}
	return c, nil
}

// TryToken asks the forge whether the token can see the repository, and says where the token is from.
func (r Remote) TryToken(ctx context.Context) (source string, err error) {
	c, err := r.forgeConfig()
	if err != nil {
		return "", err
	}
	token, err := c.Token(ctx)
	if err != nil {
		return "", err
	} else if token == "" {
		return "", fmt.Errorf("there is no token for its forge; set %s where the worker starts", c.TokenSource)
	}
	c.Token = func(context.Context) (string, error) { return token, nil }
	f, err := forge.Open(c)
	if err != nil {
		return "", err
	}
	return c.TokenSource, f.Reach(ctx)
}

// token reads the forge's token afresh.
func (r Remote) token(ctx context.Context, kind string) (string, error) {
	c, names := r.Project.Forge, usualTokens[kind]
	switch {
	case c.TokenCommand != "":
		return r.askForToken(ctx, c.TokenCommand)
	case c.TokenEnv != "":
		names = []string{c.TokenEnv}
	}
	for _, name := range names {
		if token := strings.TrimSpace(runner.Getenv(r.Env, name)); token != "" {
			return token, nil
		}
	}
	if c.TokenEnv != "" {
		return "", fmt.Errorf("the variable that forge.token_env names is not set on worker %s", r.Worker)
	}
	return "", nil // a public repository can be read without one
}

// askForToken returns no error that holds what the command printed.
func (r Remote) askForToken(ctx context.Context, command string) (string, error) {
	out := runner.NewTail(maxToken)
	exit, err := runner.Run(ctx, runner.Command{
		Args: []string{"/bin/sh", "-c", command}, Dir: "/", Env: r.Env, Stdout: out, Timeout: tokenTimeout,
	})
	words := strings.Fields(out.String())
	switch {
	case err != nil:
		return "", fmt.Errorf("forge.token_command: %w", err)
	case exit.Code != 0:
		return "", fmt.Errorf("forge.token_command %s on worker %s: run it there to see why", exit, r.Worker)
	case len(words) != 1:
		const advice = "it must print the token alone"
		return "", fmt.Errorf("forge.token_command printed %d words on worker %s: %s", len(words), r.Worker, advice)
	}
	return words[0], nil
}
