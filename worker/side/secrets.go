package side

import (
	"context"
	"io"
	"os"
	"slices"
	"sync"

	"github.com/muster/muster/git"
	"github.com/muster/muster/messages"
	"github.com/muster/muster/worker/layer"
	"github.com/muster/muster/worker/mask"
	"github.com/muster/muster/worker/runner"
)

// maxWord is the length of the longest secret that each new base is searched for.
// A longer one is hardly an ordinary word, and is looked for only once a change has it.
const maxWord = 20

// publicWords are the would-be secrets that a project's latest base holds.
type publicWords struct {
	mu    sync.Mutex
	base  string
	words mask.Secrets
}

func (h *Host) publicOf(p *messages.Project) *publicWords {
	public, _ := h.public.LoadOrStore(p.Name+"\x00"+p.Repo, new(publicWords))
	return public.(*publicWords)
}

// Secrets returns the worker's secrets, with those of the project, if there is one.
func (h *Host) Secrets(p *messages.Project) mask.Secrets {
	if p == nil {
		return h.known
	}
	public := h.publicOf(p)
	public.mu.Lock()
	defer public.mu.Unlock()
	return h.withProject(h.known, p).Without(public.words)
}

func (h *Host) withProject(s mask.Secrets, p *messages.Project) mask.Secrets {
	return s.WithEnv(h.person, append([]string{p.Forge.TokenEnv}, p.SetupEnv...)...).
		WithURL(p.Repo).WithFiles(h.paths(p.SetupFiles)...)
}

// Examine finds the words that a step's base holds, which are no secrets of the
// project's whatever the worker's variables say, and has the step's log show them.
func (h *Host) Examine(ctx context.Context, at Place) {
	p := at.Plan.Project
	public := h.publicOf(p)
	public.mu.Lock()
	defer public.mu.Unlock()
	if public.base != at.Base() && !at.Unreviewed {
		words := slices.DeleteFunc(h.withProject(nil, p), func(secret []byte) bool { return len(secret) > maxWord })
		if held, err := at.Space.BaseHolds(ctx, words); err == nil { // else they stay secrets
			public.base, public.words = at.Base(), held
		}
	}
	at.Log.Forget(public.words)
}

// hasSecrets reports whether the project gives its setup any that this worker has.
func (h *Host) hasSecrets(p *messages.Project) bool {
	return len(runner.Pick(h.person, p.SetupEnv...)) > 0 || len(p.SetupFiles) > 0
}

// holdsSecret returns a test of whether a file that setup wrote has one of setup's
// secrets, in its name or its content. One that cannot be read may.
func (h *Host) holdsSecret(p *messages.Project) func(file string) bool {
	given := mask.Secrets{}.WithEnv(runner.Pick(h.person, p.SetupEnv...), p.SetupEnv...).WithFiles(h.paths(p.SetupFiles)...)
	secrets := given.Without(given.Without(h.Secrets(p))).WithBase64()
	return func(file string) bool {
		if len(secrets) == 0 {
			return false
		}
		holds, err := secrets.Holds(func(out io.Writer) error { return writeEntry(out, file) })
		return holds || err != nil && !os.IsNotExist(err)
	}
}

// writeEntry writes a file's name, and its content or its link's target.
func writeEntry(out io.Writer, file string) error {
	info, err := os.Lstat(file)
	if err != nil {
		return err
	}
	target, _ := os.Readlink(file) // most are no link
	if _, err := io.WriteString(out, info.Name()+"\n"+target); err != nil || !info.Mode().IsRegular() {
		return err
	}
	f, err := os.Open(file)
	if err != nil {
		return err
	}
	defer f.Close()
	_, err = io.Copy(out, f)
	return err
}

// withhold takes what may hold setup's secrets out of the worktree, and out of the home that it had.
func (s *Side) withhold(ctx context.Context, tree *git.Worktree, home string) error {
	holds := s.host.holdsSecret(s.at.Plan.Project)
	names, err := tree.Withhold(ctx, holds)
	for _, name := range names[:min(len(names), 10)] {
		s.at.Log.Note("setup wrote one of its secrets to %s, so that is undone", name)
	}
	if err != nil {
		return err
	}
	if !s.host.machines() {
		return git.Discard(home)
	}
	return layer.Strip(home, installs, holds)
}
