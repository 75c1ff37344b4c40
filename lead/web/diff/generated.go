package diff

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

var (
	generatedNames = []string{"go.sum", "go.work.sum", "npm-shrinkwrap.json", "Package.resolved", "packages.lock.json"}
	generatedEnds  = []string{
		".lock", ".lockfile", "-lock.json", "-lock.yaml", ".lock.hcl", ".min.js", ".min.css", ".js.map", ".css.map",
		".pb.go", "_pb2.py",
	}
	generatedMark = regexp.MustCompile(`Code generated .*DO NOT EDIT|@generated\b`)
)

// Generated reports whether a tool wrote the file, going by its name or by a mark in its first lines.
func (f *File) Generated() bool {
	name := path.Base(f.Path)
	ends := func(end string) bool { return strings.HasSuffix(name, end) }
	if slices.Contains(generatedNames, name) || slices.ContainsFunc(generatedEnds, ends) {
		return true
	}
	if len(f.hunks) == 0 || f.hunks[0].new != 1 {
		return false
	}
	top := f.hunks[0].lines
	for _, line := range top[:min(5, len(top))] {
		// A change cannot fold its own edit of an old file away by adding the mark.
		if (f.New || line.Old()) && generatedMark.MatchString(line.Line) {
			return true
		}
	}
	return false
}
