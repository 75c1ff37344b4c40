// Package roles tells the files that make up a project's check from the code that
// it judges. It follows what the check's command runs, includes and compares with,
// and then who uses a file. It only reads, and runs nothing.
package roles

import (
	"path"
	"slices"
)

// A Role is what a file is to the check.
type Role int

// The roles.
const (
	Code     Role = iota
	Prose         // neither judges nor is judged
	Test          // a test, a script of the check, or a helper or expected output that only those use
	Settings      // says what the check runs, or how a tool of it behaves
)

// A Cast gives the files of one tree their roles. It is not safe for concurrent use.
type Cast struct {
	trace *Trace
	tree  *Tree
	index *index // nil until a file's users are asked for
	roles map[string]Role
}

// In returns the cast of a tree: the base's, or a change's for the files that it adds.
func (t *Trace) In(tree *Tree) *Cast { return &Cast{trace: t, tree: tree, roles: map[string]Role{}} }

// Of returns the role of a file of the tree.
func (c *Cast) Of(name string) Role {
	role, known := c.roles[name]
	if !known {
		c.roles[name] = Test // so helpers that use each other are still helpers
		role = c.find(name)
		c.roles[name] = role
	}
	return role
}

// OfAdded is Of for a file that the base lacks.
func (c *Cast) OfAdded(name string) Role {
	if shadowPath.MatchString(name) || c.trace.targets.cover(name) {
		return Settings
	}
	return c.Of(name)
}

func (c *Cast) find(name string) Role {
	t := c.trace
	switch {
	case t.IsSettings(name):
		return Settings
	case t.scripts.cover(name), t.expected.cover(name) && (!IsSource(name) || fixtureName.MatchString(name)):
		return c.unlessCode(name)
	case IsTestPath(name):
		return c.unlessCode(name)
	case proseName.MatchString(path.Base(name)) && !fixtureName.MatchString(name):
		return Prose
	case IsSource(name) && c.isHelper(name), !IsSource(name) && c.isFixture(name):
		return Test
	default:
		return Code
	}
}

// unlessCode is the role of a file that seems to be a test.
// If the code imports it, or the project ships it, it is none.
func (c *Cast) unlessCode(name string) Role {
	if !IsSource(name) || language(name) == ".go" && testName.MatchString(name) {
		return Test
	}
	if !testName.MatchString(name) && c.isProgram(name) || slices.ContainsFunc(c.importers(name), c.isProduct) {
		return Code
	}
	return Test
}

// judges reports whether a source is part of the check.
func (c *Cast) judges(s *source) bool {
	return s.inTests || c.Of(s.name) == Test || c.Of(s.name) == Settings
}

// isProduct reports whether a source is code that the project exists for.
func (c *Cast) isProduct(s *source) bool {
	return !asideFolder.MatchString(s.name) && !IsTestPath(s.name) && !c.judges(s)
}
