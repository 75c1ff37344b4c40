package start

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/muster/muster/cmd/internal/cli"
	"github.com/muster/muster/cmd/internal/connect"
	"github.com/muster/muster/cmd/internal/display"
	"github.com/muster/muster/messages"
	"github.com/muster/muster/messages/client"
)

// examineFleet looks at the server, and then at what depends on it.
func (o *doctorOptions) examineFleet(ctx context.Context) (findings []finding) {
	err := o.fleet.Use(ctx, func(c *client.Client) error {
		rtt, err := c.Conn().RTT()
		if err != nil {
			return connect.AdviseConnect(err)
		}
		version, rtt := c.Conn().ConnectedServerVersion(), rtt.Round(10*time.Microsecond)
		findings = append(findings, found("server", fmt.Sprintf("NATS %s answers in %s", version, rtt), nil))
		status, err := c.Status(ctx)
		findings = append(findings, examineLead(status, connect.Advise(err)))
		if err == nil {
			findings = append(findings, o.examineWorkers(ctx, c, status.Tasks[messages.Queued]))
		}
		for _, project := range slices.Sorted(maps.Keys(status.Forges)) {
			findings = append(findings, examineForge(project, status.Forges[project]))
		}
		return nil
	})
	if err != nil {
		findings = append(findings, found("server", "", err))
	}
	return findings
}

func examineLead(status messages.FleetStatus, err error) finding {
	if status.ConfigError != "" {
		err = cli.WithAdvice(errors.New(status.ConfigError),
			"Correct the file. A running lead keeps its last good configuration until then.")
	}
	open := 0
	for _, n := range status.Tasks {
		open += n
	}
	return found("lead", fmt.Sprintf("%s open, %d finished", display.Count(open, "task"), status.Finished), err)
}

func examineForge(project, trouble string) finding {
	if trouble != "" {
		return found("forge", "", fmt.Errorf("the issues and pull requests of %s are not followed: %s", project, trouble))
	}
	return found("forge", "the issues and pull requests of "+project+" are followed", nil)
}

func (o *doctorOptions) examineWorkers(ctx context.Context, c *client.Client, queued int) finding {
	workers, err := c.Workers(ctx)
	if err != nil {
		return found("workers", "", connect.Advise(err))
	}
	claiming := 0
	var troubles []error
	for _, w := range workers {
		if w.Claiming {
			claiming++
		}
		if w.State == "unfit" {
			troubles = append(troubles,
				fmt.Errorf("%s takes no work: %s; mend that on its machine, and it goes on by itself", w.Name, w.Unfit))
		}
	}
	for _, w := range workers {
		for _, project := range slices.Sorted(maps.Keys(w.RestingProjects)) {
			troubles = append(troubles, fmt.Errorf("%s takes no work on %s: %s; it tries again by itself",
				w.Name, project, w.RestingProjects[project]))
		}
	}
	if claiming == 0 && queued > 0 {
		troubles = append(troubles, fmt.Errorf("no worker takes work, with %s queued; "+
			"start one with `%s` or `%s`, or resume one that is paused",
			display.Count(queued, "task"), o.fleet.Hint("up"), o.fleet.Hint("worker")))
	}
	if len(workers) == 0 {
		return found("workers", fmt.Sprintf("none yet; `%s` starts one", o.fleet.Hint("up")), errors.Join(troubles...))
	}
	return found("workers", fmt.Sprintf("%d of %d taking tasks", claiming, len(workers)), errors.Join(troubles...))
}
