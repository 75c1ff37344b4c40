package git

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"time"
)

const (
	// contactLimit is how long a remote may take to start sending.
	contactLimit = 30 * time.Second
	// stallLimit is how long a fetch may then show no progress. git is silent
	// while it checks the objects of a large repository.
	stallLimit = 5 * time.Minute
	// maxPacks is the number of packs past which the small ones are merged.
	maxPacks = 32
)

var (
	commitID  = regexp.MustCompile(`^[0-9a-f]{40}$`)
	errSilent = errors.New("it does not answer")
)

// ErrNoCommit says that a repository lacks a commit, as it may after a force-push.
var ErrNoCommit = errors.New("it has no commit")

// leftovers match what a fetch that was killed leaves in a clone.
var leftovers = []string{"*.lock", "objects/pack/*.keep", "objects/pack/tmp_*", "objects/pack/.tmp-*", "refs/*/*.lock"}

// A Source says where a base comes from.
type Source struct {
	Repo   string // a URL or an absolute path
	Branch string // empty: the remote's default
	Commit string // if set, the base, whether or not a ref holds it

	superproject string // the repository that has it as a submodule, and chose Repo
}

// A Base is a commit in a clone.
type Base struct {
	Commit  string
	root    string // the repository's commit under it, if it is made of other tasks' changes
	objects string // the clone's object folder
	tags    string // in the format of packed-refs
	branch  string // whose head it counts as, after Named
	shallow string // the clone's list of commits whose parents it lacks
	parts          // after Complete
}

// A Clone holds the objects of one repository for all its worktrees. It keeps
// no URL, and drops no object. It is safe for concurrent use, but its folder
// must be no other Clone's.
type Clone struct {
	dir     string
	env     []string
	contact time.Duration
	hold    hold

	defaultBranch defaultBranch

	turn  chan struct{} // full while a fetch runs
	swept bool          // needs the turn

	completing chan struct{} // full while a base's parts are fetched
	plain      string        // the last commit that had none; needs completing

	mu        sync.Mutex
	next      map[Source]*fetch // that have not started
	completed map[string]parts  // by commit
}

// A fetch is shared by all who asked before it started. It needs the turn.
type fetch struct {
	done bool
	base Base
	err  error
}

// NewClone returns the clone in dir, which the first Fetch makes. env is the
// user's environment, for their credentials and ssh settings.
func NewClone(dir string, env []string) *Clone {
	return &Clone{
		dir: dir, env: env, contact: contactLimit, turn: make(chan struct{}, 1), completing: make(chan struct{}, 1),
		next: map[Source]*fetch{}, completed: map[string]parts{},
	}
}

// Fetch returns the source's commit as it was at some time after the call. It
// never prompts, and gives up on a silent remote.
func (c *Clone) Fetch(ctx context.Context, source Source) (Base, error) {
	c.mu.Lock()
	f := c.next[source]
	if f == nil {
		f = &fetch{}
		c.next[source] = f
	}
	c.mu.Unlock()

	select {
	case c.turn <- struct{}{}:
		defer func() { <-c.turn }()
	case <-ctx.Done():
		return Base{}, context.Cause(ctx)
	}
	if !f.done {
		c.mu.Lock()
		delete(c.next, source)
		c.mu.Unlock()
		f.base, f.err = c.fetch(ctx, source)
		f.done = ctx.Err() == nil // one caller's cancellation is no answer to the others
	}
	return f.base, f.err
}

func (c *Clone) fetch(ctx context.Context, source Source) (Base, error) {
	remote, err := parseRemote(source.Repo)
	if err != nil {
		return Base{}, err
	}
	theirs, ours := "HEAD", "refs/muster/default"
	switch {
	case source.Commit != "":
		if !commitID.MatchString(source.Commit) {
			const limit = "SHA-256 repositories are not supported"
			return Base{}, fmt.Errorf("%.80q is not the full SHA-1 id of a commit; %s", source.Commit, limit)
		}
		theirs, ours = source.Commit, "refs/muster/commit"
	case source.Branch != "":
		// Hashed, since a branch a/b may one day replace a branch a.
		theirs, ours = "refs/heads/"+source.Branch, fmt.Sprintf("refs/muster/%x", sha256.Sum256([]byte(source.Branch)))
	}
	if err := c.prepare(ctx); err != nil {
		return Base{}, fmt.Errorf("prepare the clone of %s: %w", remote.address, err)
	}
	err = c.download(ctx, source, remote, "+"+theirs+":"+ours)
	if said(err, "pack-objects") && filepath.IsAbs(remote.address) {
		// A partial clone lacks the files of its history, but has those of its checkout.
		err = c.download(ctx, source, remote, "+"+theirs+":"+ours, "--depth=1")
	}
	switch {
	case said(err, "couldn't find remote ref HEAD"):
		const advice = "push one, or set the project's branch"
		return Base{}, fmt.Errorf("fetch %s: %w on its default branch: %s", remote.address, ErrNoCommits, advice)
	case said(err, "couldn't find remote ref"):
		return Base{}, fmt.Errorf("fetch %s: it has no branch %q", remote.address, source.Branch)
	case said(err, "not our ref"), said(err, "unadvertised object"):
		return Base{}, fmt.Errorf("fetch %s: %w %s", remote.address, ErrNoCommit, source.Commit)
	case err != nil:
		return Base{}, fmt.Errorf("fetch %s: %w", remote.address, ofRemote(err))
	}
	return c.base(ctx, ours)
}

// prepare makes the clone, clears what a killed fetch left, and keeps the number of packs down.
func (c *Clone) prepare(ctx context.Context) error {
	if !c.swept {
		for _, pattern := range leftovers {
			for _, name := range c.glob(pattern) {
				if err := os.Remove(filepath.Join(c.dir, name)); err != nil {
					return err
				}
			}
		}
		c.swept = true
	}
	if len(c.glob("HEAD")) == 0 {
		c.mu.Lock()
		clear(c.completed)
		c.mu.Unlock()
		return writeRepository(c.dir, nil)
	}
	if len(c.glob("objects/pack/*.pack")) <= maxPacks {
		return nil
	}
	// Unlike gc, this keeps the objects that no ref holds.
	_, err := c.git(sealed).run(ctx, "repack", "-d", "-n", "--geometric=2", "--no-write-bitmap-index")
	return err
}

func (c *Clone) glob(pattern string) []string {
	names, _ := fs.Glob(os.DirFS(c.dir), pattern) // fails only on a bad pattern
	return names
}

func (c *Clone) download(ctx context.Context, source Source, r remote, refspec string, flags ...string) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	silence := time.AfterFunc(c.contact, func() { cancel(errSilent) })
	defer silence.Stop()
	git := c.git(asUser(c.env))
	git.settings = []string{
		"protocol.version=2",  // serves any commit by its id
		"fetch.unpackLimit=1", // a pack shows its progress, and is synced to disk
		"core.fsync=reference",
		"fetch.writeCommitGraph=false",
	}
	git.progress = func() { silence.Reset(stallLimit) }
	r.authorize(&git)
	if source.superproject != "" {
		// As git itself does, allow only the protocols that start no helper.
		git.env, flags = append(git.env, "GIT_PROTOCOL_FROM_USER=0"), append(flags, "--no-tags")
		if filepath.IsAbs(source.superproject) || strings.HasPrefix(source.superproject, "file://") {
			git.settings = append(git.settings, "protocol.file.allow=always")
		}
	}
	args := append([]string{
		"fetch", "--progress", "--update-shallow", "--no-write-fetch-head",
		"--no-prune", "--no-recurse-submodules", "--no-auto-gc",
	}, flags...)
	_, err := git.run(ctx, append(args, "--", r.address, refspec)...)
	return err
}

func (c *Clone) base(ctx context.Context, ref string) (Base, error) {
	refs, err := c.git(sealed).run(ctx, "show-ref")
	if err != nil {
		return Base{}, err
	}
	shallow, err := os.ReadFile(filepath.Join(c.dir, "shallow"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return Base{}, err
	}
	base := Base{objects: filepath.Join(c.dir, "objects"), shallow: string(shallow)}
	var tags strings.Builder
	for line := range strings.SplitSeq(refs, "\n") {
		if id, name, _ := strings.Cut(line, " "); name == ref {
			base.Commit = id
		} else if strings.HasPrefix(name, "refs/tags/") {
			tags.WriteString(line + "\n")
		}
	}
	base.tags = tags.String()
	return base, nil
}
