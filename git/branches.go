package git

import (
	"context"
	"fmt"
	"os"
	"strings"
)

// Branches are a repository's branches at one moment.
type Branches struct {
	Heads   map[string]string // commits, by name
	Default string
}

// Free reports whether a branch of that name can be made. A branch a rules out a/b, and the reverse.
func (b Branches) Free(name string) bool {
	for other := range b.Heads {
		if strings.HasPrefix(name+"/", other+"/") || strings.HasPrefix(other, name+"/") {
			return false
		}
	}
	return true
}

// ListBranches asks a repository for its branches. env is the user's environment.
func ListBranches(ctx context.Context, repo string, env []string) (Branches, error) {
	r, err := parseRemote(repo)
	if err != nil {
		return Branches{}, err
	}
	// Outside any repository, so that only the user's own settings apply.
	git := command{dir: "/", env: append(asUser(env), "GIT_DIR="+os.DevNull)}
	list, err := r.reach(ctx, git, 2*contactLimit, "ls-remote", "--symref", "--", r.address, "HEAD", "refs/heads/*")
	if err != nil {
		return Branches{}, fmt.Errorf("list the branches of %s: %w", r.address, ofRemote(err))
	}
	b := Branches{Heads: map[string]string{}}
	for line := range strings.SplitSeq(list, "\n") {
		value, ref, _ := strings.Cut(line, "\t")
		if target, symbolic := strings.CutPrefix(value, "ref: refs/heads/"); symbolic && ref == "HEAD" {
			b.Default = target
		} else if name, ok := strings.CutPrefix(ref, "refs/heads/"); ok && !symbolic {
			b.Heads[name] = value
		}
	}
	return b, nil
}
