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

// A part is what a machine does in its fleet, as far as doctor can tell.
type part int

const (
	works         part = iota // it runs `muster up` or `muster run`, or is about to
	worksForALead             // it has a worker's URL
	mayWork                   // it runs a lead alone, or is an operator's
	asksOnly                  // it is a member's, a bridge's or an observer's
)

// examineFleet looks at the server, and then at what depends on it. configOK is
// false if the configuration here has been reported as broken already.
func (o *doctorOptions) examineFleet(ctx context.Context, configOK bool) (here part, findings []finding) {
	running := o.fleet.Running()
	if running {
		here = mayWork
	}
	err := o.fleet.Use(ctx, func(c *client.Client) error {
		id := c.Identity()
		if running {
			rtt, err := c.Conn().RTT()
			if err != nil {
				return connect.AdviseConnect(err)
			}
			said := fmt.Sprintf("NATS %s answers in %s", c.Conn().ConnectedServerVersion(), rtt.Round(10*time.Microsecond))
			if id != messages.LocalOperator {
				said += fmt.Sprintf(", and knows you as %s %s", id.Role, id.Name)
			}
			findings = append(findings, found("server", said, nil))
		}
		switch id.Role {
		case messages.RoleWorker, messages.RoleJoin:
			here = worksForALead
			return nil
		case messages.RoleBridge, messages.RoleObserver:
			here = asksOnly
			return nil
		case messages.RoleMember:
			here = asksOnly
		}
		status, err := c.Status(ctx)
		if !running && !configOK {
			status.ConfigError = ""
		}
		findings = append(findings, o.examineLead(status, running, connect.Advise(err)))
		var workers []messages.Worker
		if err == nil {
			if workers, err = c.Workers(ctx); err != nil {
				findings = append(findings, found("workers", "", connect.Advise(err)))
			}
		}
		if url, _ := o.fleet.URL(); url == "" && slices.ContainsFunc(workers, isHome) {
			here = works
		}
		if queued := status.Tasks[messages.Queued]; err == nil && (running || queued > 0) {
			findings = append(findings, o.examineWorkers(workers, queued))
			findings = append(findings, examineResting(workers)...)
		}
		for _, project := range slices.Sorted(maps.Keys(status.Forges)) {
			findings = append(findings, examineForge(project, status.Forges[project]))
		}
		return nil
	})
	if err != nil {
		findings = append(findings, found("server", "", err))
	}
	return here, findings
}

func isHome(w messages.Worker) bool { return w.Home }

func (o *doctorOptions) examineLead(status messages.FleetStatus, running bool, err error) finding {
	if status.ConfigError != "" {
		err = cli.WithAdvice(errors.New(status.ConfigError),
			"Correct the file. A running lead keeps its last good configuration until then.")
	}
	open := 0
	for _, n := range status.Tasks {
		open += n
	}
	said := fmt.Sprintf("%s open, %d finished", display.Count(open, "task"), status.Finished)
	if !running {
		said = fmt.Sprintf("none is running, and `%s` starts one; %s", o.fleet.Hint("up"), said)
	}
	return found("lead", said, err)
}

// examineResting warns of each agent that a worker has, but cannot use just now.
func examineResting(workers []messages.Worker) (findings []finding) {
	for _, w := range workers {
		for _, agent := range slices.Sorted(maps.Keys(w.Resting)) {
			err := fmt.Errorf("%s is unavailable on %s: %s", agent, w.Name, w.Resting[agent])
			findings = append(findings, found("workers", "", err).excused(""))
		}
	}
	return findings
}

func examineForge(project, trouble string) finding {
	if trouble != "" {
		return found("forge", "", fmt.Errorf("the issues and pull requests of %s are not followed: %s", project, trouble))
	}
	return found("forge", "the issues and pull requests of "+project+" are followed", nil)
}

func (o *doctorOptions) examineWorkers(workers []messages.Worker, queued int) finding {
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
		troubles = append(troubles, fmt.Errorf("no worker takes work, with %s queued; %s, or resume one that is paused",
			display.Count(queued, "task"), o.fleet.HowToAddWorker()))
	}
	if len(workers) == 0 {
		return found("workers", "none yet; "+o.fleet.HowToAddWorker(), errors.Join(troubles...))
	}
	return found("workers", fmt.Sprintf("%d of %d taking tasks", claiming, len(workers)), errors.Join(troubles...))
}
