package own

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"

	"github.com/muster/muster/cmd/internal/cli"
	"github.com/muster/muster/lead/config"
	"github.com/muster/muster/messages"
	"github.com/muster/muster/messages/client"
)

// Today returns a command's Settings: what the configuration now says about each of its
// tasks that came from `muster run` on this machine.
func Today(ctx context.Context, c *client.Client, command messages.Command) (map[string]*messages.OwnRun, error) {
	if c.Identity().Role != messages.RoleOperator {
		return nil, nil
	}
	settings := map[string]*messages.OwnRun{}
	for _, id := range append([]string{command.Task}, command.Tasks...) {
		if id == "" {
			continue
		}
		task, err := c.Show(ctx, id)
		if err == nil && ranHere(task) {
			settings[task.ID], err = renewed(ctx, *task.Own)
		}
		if err != nil && !errors.Is(err, messages.ErrNotFound) { // which the command itself reports
			return nil, err
		}
	}
	return settings, nil
}

func ranHere(task *messages.Task) bool {
	if task.Own == nil || task.Own.Flags == nil {
		return false
	}
	_, err := os.Stat(task.Own.Flags.Dir)
	return err == nil
}

// renewed keeps the task's base and its choice of agents, and reads all else again.
func renewed(ctx context.Context, o messages.OwnRun) (*messages.OwnRun, error) {
	cfg, err := cli.LoadConfig(config.FindIn(o.Flags.Dir, o.Flags.Config))
	if err != nil {
		return nil, err
	}
	before := o.Plan.Project
	checkout, err := Inspect(ctx, before.Repo)
	if err != nil {
		return nil, fmt.Errorf("the task's repository cannot be read: %w", err)
	}
	checkout.Commit, checkout.Branch = before.Commit, before.Branch
	o.Plan.Project, _ = Project(cfg.Settings, checkout, o.Flags)
	o.Plan.Project.Name, o.Plan.Limits = before.Name, Limits(cfg.Settings, o.Flags)

	o.Agents = maps.Clone(o.Agents)
	for name := range o.Agents {
		if agent, ok := cfg.Settings.Agents[name]; ok {
			o.Agents[name], o.Plan.Prices = agent, cfg.Settings.Prices
		}
	}
	if agent, ok := o.Agents[o.Plan.Agent.Name]; ok {
		o.Plan.Agent = agent
	}
	return &o, nil
}
