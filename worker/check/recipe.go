package check

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"path"
	"strings"
	"sync"

	"github.com/muster/muster/git"
	"github.com/muster/muster/messages"
	"github.com/muster/muster/worker/changelog"
	"github.com/muster/muster/worker/check/detect"
	"github.com/muster/muster/worker/side"
)

// A Recipe says how to prepare a project's worktrees and check a change. It is
// fixed at the base, so a run cannot choose its own check.
type Recipe struct {
	Check     string // empty: none
	Dir       string // where setup and the check run, from the top
	Changelog bool   // the project keeps one
	Generator string // the tool that writes that changelog, if any

	setup   string // empty: none
	guessed bool   // setup was detected, so its failure is not the run's
	baseKey string // the key of setup on the base
	include string // the base's git.IncludeFile
	rebuild string // the part of setup that builds from the sources; empty: none

	files map[string]string // the ids of the base's, by name
	trace *lazyTrace        // of setup and the check

	memory *baseMemory
}

// Command returns the check as it travels in an update.
func (r Recipe) Command() string { return messages.Head(r.Check, messages.MaxOutput) }

// Recipes remembers each project's latest recipe, since most steps share their
// base. Its zero value is ready for use, and it is safe for concurrent use.
type Recipes struct {
	projects sync.Map // *latestRecipe, by name
}

type latestRecipe struct {
	mu     sync.Mutex
	asked  string
	base   string
	recipe Recipe
}

// At returns a project's recipe at the workspace's base.
func (r *Recipes) At(ctx context.Context, space *git.Workspace, p *messages.Project) (Recipe, error) {
	entry, _ := r.projects.LoadOrStore(p.Name, &latestRecipe{})
	latest, base := entry.(*latestRecipe), space.Base().Commit
	latest.mu.Lock()
	defer latest.mu.Unlock()
	asked := strings.Join([]string{base, p.Setup, p.Verify, p.Dir}, "\x00")
	if asked == latest.asked {
		return latest.recipe, nil
	}
	files, err := space.FilesAfter(ctx, latest.base, latest.recipe.files, base)
	if err != nil {
		return Recipe{}, err
	}
	found, err := findRecipe(ctx, space, files, p)
	if err == nil {
		latest.asked, latest.base, latest.recipe = asked, base, found
	}
	return found, err
}

func findRecipe(
	ctx context.Context, space *git.Workspace, files map[string]string, p *messages.Project,
) (Recipe, error) {
	read, base := newReader(space), space.Base().Commit
	tree, dir := read.tree(ctx, files), path.Clean(p.Dir)
	if dir != "." && len(tree.Under(dir)) == 0 {
		return Recipe{}, fmt.Errorf("the project's dir, %q, is not a folder of commit %.12s", p.Dir, base)
	}
	found := detect.In(tree, dir, p.Verify != "")
	r := Recipe{
		Check: setting(p.Verify, found.Check), Dir: dir, Changelog: files[changelog.File] != "",
		setup: setting(p.Setup, found.Setup), guessed: p.Setup == "", files: files, trace: &lazyTrace{},
		memory: &baseMemory{},
	}
	if r.Changelog {
		r.Generator = changelog.Generator(tree)
	}
	r.include = tree.Read(git.IncludeFile)
	r.baseKey, r.rebuild = r.key(files), detect.Rebuild(tree, dir, r.setup)
	return r, read.err
}

func setting(configured, detected string) string {
	if configured == messages.VerifyNone {
		return ""
	}
	return cmp.Or(configured, detected)
}

// SetupAt returns the setup of a commit of the workspace.
func (r Recipe) SetupAt(ctx context.Context, space *git.Workspace, commit string) (side.Setup, error) {
	setup := side.Setup{
		Command: r.setup, Dir: r.Dir, Key: r.baseKey, BaseKey: r.baseKey, Optional: r.guessed, Include: r.include,
	}
	if r.setup == "" || commit == space.Base().Commit {
		return setup, nil
	}
	files, err := space.FilesAfter(ctx, space.Base().Commit, r.files, commit)
	setup.Key = r.key(files)
	return setup, err
}

// key stands for the setup command, the manifests and lock files, and the files that the command names.
func (r Recipe) key(files map[string]string) string {
	if r.setup == "" {
		return ""
	}
	named := map[string]bool{}
	for word := range strings.FieldsSeq(r.setup) {
		named[path.Join(r.Dir, strings.Trim(word, `"';()`))] = true
	}
	inputs := maps.Clone(files)
	maps.DeleteFunc(inputs, func(name, _ string) bool { return !named[name] && !detect.IsManifest(path.Base(name)) })
	sum := sha256.Sum256([]byte(r.Dir + "\x00" + r.setup + string(messages.Encode(inputs)))) // Encode sorts a map
	return fmt.Sprintf("%x", sum[:6])
}
