package policy

import (
	"slices"
	"strings"

	"github.com/muster/muster/messages"
)

// A Destination is a branch of a repository, which several projects may share.
type Destination struct{ Repo, Branch string }

// Destination returns where the project's changes land.
func (p *Project) Destination() Destination {
	repo := strings.TrimSuffix(p.Repo, "/")
	if strings.Contains(repo, ":") { // two folders may differ in just that
		repo = strings.TrimSuffix(repo, ".git")
	}
	return Destination{repo, p.Branch}
}

// SameBranch reports whether two projects are one, or share their Destination.
func (s *Settings) SameBranch(a, b string) bool {
	first, known := s.Projects[a]
	second := s.Projects[b]
	return a == b || known && first.Destination() == second.Destination()
}

// Sharing returns the projects with the Destination of that one, in the order of their names.
func (s *Settings) Sharing(name string) (projects []messages.Project) {
	for other, p := range s.Projects {
		if s.SameBranch(name, other) {
			projects = append(projects, p.Project)
		}
	}
	slices.SortFunc(projects, func(a, b messages.Project) int { return strings.Compare(a.Name, b.Name) })
	return projects
}
