package check

import (
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/muster/muster/worker/check/detect"
	"github.com/muster/muster/worker/check/roles"
)

// An Edit is one file that a change adds, alters or deletes.
type Edit struct {
	Path           string
	Added, Deleted bool
	Unread         bool // it is too large to be taken apart
}

// A Swap puts something else in the place of an Edit's new version: the old
// one, or Text if that is set.
type Swap struct {
	Edit int // its index
	Text string
}

// Evidence says which trees to check beside the change's own. Each is that tree with some swaps.
type Evidence struct {
	// Guard gives the base's tests and check on the new code. It is empty unless the change touches them.
	Guard []Swap
	// Suspects are the files by which the change may have weakened them. With none, it only adds plain tests.
	Suspects []string
	// Proof gives the new tests on the base's code. It is empty unless the change touches both.
	Proof []Swap
}

// newPlanner works out the evidence for the edits between two trees. The trace is that of the base's check.
func newPlanner(edits []Edit, trace *roles.Trace, base, change *roles.Tree) *planner {
	p := &planner{edits: edits, base: base, change: change, trace: trace}
	var read []string
	for _, e := range edits {
		if roles.IsSource(e.Path) && !e.Unread {
			read = append(read, e.Path)
		}
	}
	base.Preload(read)
	change.Preload(read)
	p.old, p.added, p.addsExit = trace.In(base), trace.In(change), sync.OnceValue(p.countExits)
	p.revendors = slices.ContainsFunc(edits, func(e Edit) bool {
		return strings.HasSuffix(e.Path, "vendor/modules.txt")
	})
	for i := range edits {
		p.plan(i)
	}
	return p
}

func (p *planner) evidence() Evidence {
	e := p.Evidence
	if !p.tested {
		e.Proof = nil
	}
	return e
}

type planner struct {
	Evidence
	edits        []Edit
	base, change *roles.Tree
	trace        *roles.Trace
	old, added   *roles.Cast // of those two trees
	addsExit     func() bool
	revendors    bool // the change brings other versions of Go's vendored modules
	tested       bool // the change brings tests of its own
}

// guard has the guard take an edit back, or put text in its place.
func (p *planner) guard(i int, text string, suspect bool) {
	p.Guard = append(p.Guard, Swap{i, text})
	if suspect {
		p.Suspects = append(p.Suspects, p.edits[i].Path)
	}
}

// prove has the proof do so.
func (p *planner) prove(i int, text string) { p.Proof = append(p.Proof, Swap{i, text}) }

func (p *planner) plan(i int) {
	e := p.edits[i]
	graft := grafter(e.Path, p.trace.Tools())
	switch name := path.Base(e.Path); {
	case roles.IsTestPath(e.Path):
	case graft != nil && !e.Deleted && (!e.Added || name == "pyproject.toml"):
		if e.Unread {
			p.guard(i, "", true)
		} else if text, differs := graft(p.change.Read(e.Path), p.base.Read(e.Path)); differs {
			p.guard(i, text, true)
		}
		return
	case e.Added && name == "go.mod" && e.Path != name: // it hides its folder from ./...
	case detect.IsManifest(name) && !p.trace.IsSettings(e.Path):
		return // new tests may need new dependencies
	case p.revendors && strings.Contains("/"+e.Path, "/vendor/"):
		return // likewise
	}
	roleOf := p.old.Of
	if e.Added {
		roleOf = p.added.OfAdded
	}
	switch roleOf(e.Path) {
	case roles.Prose:
		p.prose(i)
	case roles.Settings:
		p.settings(i)
	case roles.Test:
		p.guard(i, "", !e.Added || mayDisarm(e, p.change))
		p.tested = p.tested || !e.Deleted
	case roles.Code:
		p.code(i)
		p.meddling(i)
	}
}

// prose plans for a document. A runner's settings may make tests of its examples.
func (p *planner) prose(i int) {
	e := p.edits[i]
	if e.Added || e.Unread {
		return
	}
	was, is := p.base.Read(e.Path), p.change.Read(e.Path)
	if !keepsExamples(pyExample, was, is) || !keepsExamples(fenced, was, is) && p.old.IsRustDoc(e.Path) {
		p.guard(i, "", true)
	}
}

// settings plans for a file that defines the check. Its lists of sources go with the code.
func (p *planner) settings(i int) {
	e := p.edits[i]
	if e.Added || e.Deleted || e.Unread {
		p.guard(i, "", true)
		return
	}
	var moved []string
	for _, other := range p.edits {
		if (other.Added || other.Deleted) && roles.IsSource(other.Path) && !roles.IsTestPath(other.Path) {
			moved = append(moved, roles.Stem(other.Path))
		}
	}
	if was := p.base.Read(e.Path); len(moved) > 0 && listsOnly(was, p.change.Read(e.Path), moved) {
		p.prove(i, "")
	} else {
		p.guard(i, "", true)
	}
}

// code plans for a file of code, which may have tests in it.
func (p *planner) code(i int) {
	e := p.edits[i]
	switch ending := path.Ext(e.Path); {
	case ending == ".rs" && e.Unread:
		p.guard(i, "", true)
	case ending == ".rs":
		p.rust(i)
	case ending == ".py" && !e.Added && !e.Deleted && !e.Unread:
		if old := oldPythonDoctests(p.base.Read(e.Path), p.change.Read(e.Path)); old != "" {
			p.guard(i, p.change.Read(e.Path)+old, true)
		}
		p.prove(i, "")
	default:
		p.prove(i, "")
	}
}

func (p *planner) rust(i int) {
	e := p.edits[i]
	oldCode, oldTests := roles.SplitRust(p.base.Read(e.Path))
	newCode, newTests := roles.SplitRust(p.change.Read(e.Path))
	doctests := oldRustDoctests(oldCode, newCode)
	switch {
	case e.Deleted && oldTests != "":
		p.guard(i, "", true) // with its code: the base's other tests may need it
	case !e.Deleted && (oldTests != newTests || doctests != ""):
		suspect := oldTests+doctests != "" || disarming[".rs"].MatchString(newTests)
		p.guard(i, strings.TrimRight(newCode+"\n"+oldTests+doctests, "\n")+"\n", suspect)
		// The base's code does not declare a new module, so its tests would not run there.
		p.tested = p.tested || !e.Added && !slices.Contains([]string{"", oldTests}, newTests)
	}
	switch {
	case e.Deleted, e.Added && newTests == "":
		p.prove(i, "")
	case oldCode != newCode:
		p.prove(i, oldCode+"\n"+newTests)
	}
}
