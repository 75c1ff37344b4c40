package side

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/worker/runner"
	"github.com/muster/muster/worker/sandbox"
	"github.com/muster/muster/worker/wall"
)

// personsModules is where setup finds the person's Go modules on a machine.
const personsModules = sandbox.Top + "/go-modules"

// A Setup is what makes a checkout of one commit ready for use.
type Setup struct {
	Command  string // empty: none
	Dir      string // where it runs, from the top
	Key      string // differs between two commits if it has to run for each
	BaseKey  string // the Key of the base
	Optional bool   // it was detected, so work goes on if it fails
	Include  string // the base's git.IncludeFile
}

// A setupID stands for a project's setup command on any commit.
type setupID struct{ project, command string }

// A SetupError is a setup that ran and did not succeed.
type SetupError struct {
	Ending
	// Fault is what it would be if the commit were not to blame: sure if it looks like the
	// network or a missing tool, or if the same command has worked here before.
	Fault messages.Fault
	// Withheld says that it ran on unreviewed code, and so without the secrets that the project gives it.
	Withheld bool
}

func (e *SetupError) Error() string {
	end := e.Output[max(0, len(e.Output)-messages.MaxReason/2):]
	return fmt.Sprintf("setup %s: %s", e.Exit, strings.ToValidUTF8(strings.TrimSpace(end), ""))
}

// Text returns the error's, or "" if e is nil.
func (e *SetupError) Text() string {
	if e == nil {
		return ""
	}
	return e.Error()
}

// run runs setup in a room of its own, on a worktree that has just been reset to
// commit. On a machine, it returns the layer that setup wrote, which the side's home
// then lies above. Only reviewed code gets the project's secrets, and the code hosts.
func (p *preparation) run(ctx context.Context, commit string) (home string, err error) {
	if err := p.tree.Include(p.included); err != nil || p.Command == "" {
		return "", err
	}
	reviewed, machine := p.at.trusts(commit) || p.at.Granted, p.host.machines()
	needsSecrets := p.host.hasSecrets(p.at.Plan.Project)
	secret := reviewed && needsSecrets
	if !machine && !secret {
		home = p.room.home
	}
	r, err := p.newRoom(string(p.name)+".setup", home)
	if err != nil {
		return "", err
	}
	r.below = p.room.below
	c := p.command(r, reviewed)
	if secret {
		if c, err = p.withSecrets(c, r); err != nil {
			return "", err
		}
	}
	ending, err := p.shell(ctx, c, "setup", p.Setup.Dir, p.Command)
	if err == nil && secret {
		err = p.withhold(context.WithoutCancel(ctx), p.tree, r.home)
	}
	switch err = errors.Join(err, emptyFolders(r.tmp, r.out)); {
	case err != nil:
		return "", err
	case ending.Stopped:
		return "", context.Cause(ctx)
	case machine:
		p.room.below = slices.Concat([]string{r.home}, r.below)
	}
	if ending.Code != 0 {
		return "", &SetupError{ending, p.faultOf(ending), needsSecrets && !secret}
	}
	p.host.worked.Store(p.id(), true)
	return r.home, nil
}

func (p *preparation) command(r room, reviewed bool) (c runner.Command) {
	c.Env, c.Bounds = p.surroundings(r)
	if reviewed {
		c.Wall = c.Wall.Allowing(wall.CodeHosts...)
	}
	if strings.Contains(p.Command, "MUSTER_GO_MODULES") {
		modules := p.host.person.goModules()
		if p.host.machines() { // whose own module cache may have that path
			c.Sandbox.Machine.Borrowed = map[string]string{personsModules: modules.Path}
			modules.Path = personsModules
		} else {
			c.Sandbox = c.Sandbox.Reading(modules.Path)
		}
		c.Env = append(c.Env, "MUSTER_GO_MODULES="+modules.String())
	}
	return c
}

// withSecrets adds the project's setup_env and setup_files, and the registries that they name.
func (p *preparation) withSecrets(c runner.Command, r room) (runner.Command, error) {
	project := p.at.Plan.Project
	env, files := runner.Pick(p.host.person, project.SetupEnv...), p.host.paths(project.SetupFiles)
	c.Env, c.Sandbox = slices.Concat(c.Env, env), c.Sandbox.Reading(files...)
	c.Wall = c.Wall.Naming(addressesIn(strings.Join(env, "\n"))...)
	for _, file := range files {
		c.Wall = c.Wall.Naming(addressesIn(readText(file))...)
	}
	if p.host.machines() {
		return c, nil
	}
	// Tools look for a file such as ~/.npmrc in the home that they are given.
	home, err := os.OpenRoot(r.home) // follows no link out of it
	if err != nil {
		return c, err
	}
	defer home.Close()
	for _, file := range files {
		name, _ := filepath.Rel(p.host.person.get("HOME"), file)
		if !filepath.IsLocal(name) || name == "." {
			continue
		}
		err := errors.Join(home.RemoveAll(name), home.MkdirAll(filepath.Dir(name), 0o700), home.Symlink(file, name))
		if err != nil {
			return c, fmt.Errorf("give setup %s: %w", file, err)
		}
	}
	return c, nil
}
