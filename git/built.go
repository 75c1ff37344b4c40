package git

import (
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"golang.org/x/sys/unix"
)

// dependencyFolder matches a path among installed dependencies.
var dependencyFolder = regexp.MustCompile(
	`(^|/)(node_modules|bower_components|\.yarn|\.?venv|\.tox|site-packages|\.bundle|vendor|_?deps|third_party)(/|$)`)

// DropBuilt removes what setup built from the sources, and leaves what it installed. A file or
// folder of setup's counts as built if anything in it is named after a tracked source.
func (t *Worktree) DropBuilt(isSource func(name string) bool) error {
	stem := func(name string) string {
		stem, _, _ := strings.Cut(path.Base(name), ".")
		return stem
	}
	sources := map[string]bool{}
	for dir, l := range t.inv.Stamps {
		for i, name := range l.Names {
			if l.Stamps[i].is(unix.S_IFREG) && isSource(name) && t.inv.Origins[path.Join(dir, name)] != madeBySetup {
				sources[stem(name)] = stem(name) != ""
			}
		}
	}
	built := map[string]bool{}
	for name, origin := range t.inv.Origins {
		if origin == madeBySetup && sources[stem(name)] && !dependencyFolder.MatchString(name) {
			for t.inv.Origins[path.Dir(name)] == madeBySetup {
				name = path.Dir(name)
			}
			built[name] = true
		}
	}
	if len(built) == 0 {
		return nil
	}
	for name := range built {
		if err := RemoveAll(filepath.Join(t.Dir, name)); err != nil {
			return fmt.Errorf("remove what setup built: %w", err)
		}
	}
	// The rest of setup's work is still whole, and what is built there from now on is any run's litter.
	for name := range t.inv.Origins {
		if built[name] || within(built, name) {
			t.inv.Stamps.replace(name, stamp{})
			delete(t.inv.Stamps, name)
			delete(t.inv.Origins, name)
		}
	}
	return t.inv.save(t.inventory())
}
