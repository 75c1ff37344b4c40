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

// SameBranch reports whether two projects may land on one branch. That is not sure if just
// one of them names its branch, since only a worker can ask which is the repository's default.
func (s *Settings) SameBranch(a, b string) (may, sure bool) {
	first, known := s.Projects[a]
	second := s.Projects[b]
	one, other := first.Destination(), second.Destination()
	sure = a == b || known && one == other
	return sure || known && one.Repo == other.Repo && (one.Branch == "" || other.Branch == ""), sure
}

// Sharing returns the projects that may land on the same branch as that one, in the order of their names.
func (s *Settings) Sharing(name string) (projects []messages.Project) {
	for other, p := range s.Projects {
		if may, _ := s.SameBranch(name, other); may {
			projects = append(projects, p.Project)
		}
	}
	slices.SortFunc(projects, func(a, b messages.Project) int { return strings.Compare(a.Name, b.Name) })
	return projects
}
