package git

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

var errNoIdentity = errors.New("git has no identity to publish under: run `git config --global user.name NAME` " +
	"and `git config --global user.email ADDRESS` as the worker's user")

var identityVariables = []string{"GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_COMMITTER_NAME", "GIT_COMMITTER_EMAIL"}

// A Publisher makes commits as the user and pushes them to one repository. It
// works in a workspace where no run has been.
type Publisher struct {
	*Workspace
	remote remote
	env    []string
}

// NewPublisher returns a publisher to repo. env is the user's environment.
func NewPublisher(w *Workspace, repo string, env []string) (*Publisher, error) {
	r, err := parseRemote(repo)
	return &Publisher{w, r, env}, err
}

func (p *Publisher) user() command {
	return command{dir: p.own, env: append(asUser(p.env), "GIT_DIR="+p.own)}
}

// An Author makes commits in the user's name.
type Author struct {
	// Committer is the name and address with which git would sign off.
	Committer string

	git  command
	sign bool
}

// Author returns who the user's settings say that they are in a clone of the remote. For a
// repository on this machine, its own name, address and choice of signing come first.
func (p *Publisher) Author(ctx context.Context) (*Author, error) {
	git := p.user()
	git.settings = []string{"user.useConfigOnly=true", "i18n.commitEncoding=UTF-8", p.remote.asInClone()}
	git.env = append(git.env, slices.DeleteFunc(slices.Clone(p.env), func(v string) bool {
		name, _, _ := strings.Cut(v, "=")
		return !slices.Contains(identityVariables, name)
	})...)
	if filepath.IsAbs(p.remote.address) {
		// None of these names a program. With none of them set, git fails.
		local := command{dir: p.remote.address, env: asUser(p.env), settings: []string{p.remote.asInClone()}}
		const names = `^((user|author|committer)\.(name|email)|user\.signingkey|commit\.gpgsign|gpg\.format)$`
		list, _ := local.run(ctx, "config", "-z", "--get-regexp", names)
		for entry := range strings.SplitSeq(list, "\x00") {
			if entry != "" {
				git.settings = append(git.settings, strings.Replace(entry, "\n", "=", 1))
			}
		}
	}
	// With useConfigOnly, git would pass over this variable as it does over the host's name.
	if i := slices.IndexFunc(p.env, func(v string) bool { return strings.HasPrefix(v, "EMAIL=") }); i >= 0 {
		if set, _ := git.run(ctx, "config", "user.email"); set == "" {
			git.settings = append(git.settings, "user.email="+strings.TrimPrefix(p.env[i], "EMAIL="))
		}
	}
	var ident string
	for _, role := range []string{"GIT_AUTHOR_IDENT", "GIT_COMMITTER_IDENT"} {
		var err error
		if ident, err = git.run(ctx, "var", role); said(err, "identity unknown") || said(err, "empty ident") {
			return nil, errNoIdentity
		} else if err != nil {
			return nil, err
		}
	}
	// commit-tree does not read this setting itself.
	sign, err := git.run(ctx, "config", "--type=bool", "--default=false", "commit.gpgSign")
	return &Author{ident[:strings.LastIndexByte(ident, '>')+1], git, sign == "true"}, err
}

// Committer returns the name and address under which the user would publish to repo, which it does not contact.
func Committer(ctx context.Context, repo string, env []string) (string, error) {
	dir, err := os.MkdirTemp("", "muster-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(dir)
	w, err := Open(dir, Base{})
	if err != nil {
		return "", err
	}
	p, err := NewPublisher(w, repo, env)
	if err != nil {
		return "", err
	}
	author, err := p.Author(ctx)
	if err != nil {
		return "", err
	}
	return author.Committer, nil
}

// Commit returns a new commit of the tree.
func (a *Author) Commit(ctx context.Context, tree, message string, parents ...string) (string, error) {
	args := []string{"commit-tree", tree}
	for _, parent := range parents {
		args = append(args, "-p", parent)
	}
	if a.sign {
		args = append(args, "--gpg-sign")
	}
	git := a.git
	git.stdin = strings.NewReader(message)
	return git.run(ctx, args...)
}

// Find returns the first commit after since in the history of head whose message has the text, or "".
// If the workspace lacks since, it searches the whole history.
func (p *Publisher) Find(ctx context.Context, since, head, text string) (string, error) {
	list, err := p.git().run(ctx, "rev-list", "--ignore-missing", "--reverse", "--topo-order",
		"--fixed-strings", "--grep="+text, head, "^"+since)
	first, _, _ := strings.Cut(list, "\n")
	return first, err
}

// Rewrite returns the tree with new content in a file that TopFile found.
func (p *Publisher) Rewrite(ctx context.Context, tree, name string, content []byte) (string, error) {
	id, err := p.addBlob(ctx, bytes.NewReader(content))
	if err != nil {
		return "", err
	}
	list, err := p.git().run(ctx, "ls-tree", "-z", tree)
	if err != nil {
		return "", err
	}
	entries := strings.Split(strings.TrimSuffix(list, "\x00"), "\x00")
	for i, entry := range entries {
		if about, path, _ := strings.Cut(entry, "\t"); path == name {
			entries[i] = about[:strings.LastIndexByte(about, ' ')+1] + id + "\t" + name
		}
	}
	git := p.git()
	git.stdin = nulList(entries)
	return git.run(ctx, "mktree", "-z", "--missing")
}
