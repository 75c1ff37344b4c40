package tasks

import (
	"context"
	"errors"
	"slices"

	"github.com/muster/muster/cmd/internal/cli"
	"github.com/muster/muster/messages"
	"github.com/muster/muster/messages/client"
	"github.com/muster/muster/policy"
)

// campaign gives each of the projects, or with none every project, a copy of
// each submission that names no project itself.
func campaign(
	ctx context.Context, c *client.Client, projects []string, submissions []messages.Submission,
) ([]messages.Submission, error) {
	projects, err := knownProjects(ctx, c, projects)
	if err != nil {
		return nil, err
	}
	lines := linesByKey(submissions)
	// after renames the lines that are copied: to the copy for the same project, or else to all.
	after := func(s messages.Submission, projects ...string) (names []string) {
		for _, name := range s.After {
			if i, isLine := lines[name]; !isLine || submissions[i].Project != "" {
				names = append(names, name)
				continue
			}
			for _, project := range projects {
				names = append(names, name+":"+project)
			}
		}
		return names
	}
	var all []messages.Submission
	for _, s := range submissions {
		if s.Project != "" {
			s.After = after(s, projects...)
			all = append(all, s)
			continue
		}
		for _, name := range projects {
			each := s
			each.Project, each.After = name, after(s, name)
			if s.Key != "" { // one key is one task
				each.Key += ":" + name
			}
			all = append(all, each)
		}
	}
	return all, nil
}

// knownProjects returns the projects if the lead has them all or, given none, all that it has.
func knownProjects(ctx context.Context, c *client.Client, projects []string) ([]string, error) {
	known, err := c.Projects(ctx)
	switch {
	case err != nil:
		return nil, err
	case len(known) == 0:
		return nil, cli.Usage(errors.New("the lead's configuration has no projects; " +
			"add them to muster.yaml, which `muster init` writes"))
	case len(projects) == 0:
		projects = known
	}
	for _, name := range projects {
		if !slices.Contains(known, name) {
			return nil, cli.Usage(cli.WithAdvice(policy.Unknown("project", name, known), "Nothing was submitted."))
		}
	}
	return projects, nil
}
