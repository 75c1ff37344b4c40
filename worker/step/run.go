package step

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/muster/muster/git"
	"github.com/muster/muster/messages"
	"github.com/muster/muster/messages/todo"
	"github.com/muster/muster/worker/agent"
	"github.com/muster/muster/worker/check"
	"github.com/muster/muster/worker/fault"
	"github.com/muster/muster/worker/rest"
	"github.com/muster/muster/worker/runner"
	"github.com/muster/muster/worker/side"
)

// run has an agent work on the task, and checks its change if the assignment allows that.
func (s step) run(ctx context.Context) messages.Update {
	s.logger.Info().Str("agent", s.Plan.Agent.Name).Msg("run started")
	return s.inSlot(ctx,
		func(at side.Place) messages.Update { return s.runAt(ctx, at) },
		func(err error) messages.Update { return s.unstarted(ctx, err) })
}

func (s step) runAt(ctx context.Context, at side.Place) messages.Update {
	ready, err := mending(s, at.Slot, func() (readyRun, error) { return s.makeReady(ctx, at) })
	defer s.blame(at.Slot, err)
	if err != nil {
		s.restFor(ctx, err)
		return s.noted(at, s.unstarted(ctx, err))
	}
	defer ready.side.Close()
	verifier := s.verifier(ready.Checker)
	defer verifier.Stop()
	checks := s.ThenCheck && ready.Recipe.Check != ""
	if checks {
		verifier.StartBase(ctx)
	}
	if err := s.announce(ctx); err != nil {
		return s.noted(at, s.unstarted(ctx, err))
	}

	last, change := s.work(ctx, ready)
	last = s.noted(at, last)
	if r := last.Result; !checks || r.Outcome != messages.OutcomeOK || r.Change == nil || r.Question != "" {
		return last
	}
	ready.side.Close()
	last.Result.Checking = true
	s.began = time.Now()
	return s.verify(ctx, verifier, change, s.surrounded(at, last))
}

var finished = map[messages.StepKind]string{messages.StepRun: "run finished", messages.StepReview: "review finished"}

// noted writes how a run or a review ended to the logs.
func (s step) noted(at side.Place, last messages.Update) messages.Update {
	if last.Result.Outcome != messages.OutcomeOK {
		at.Log.Note("%s: %s", last.Result.Outcome, last.Reason)
	} else if last.Result.Question != "" {
		at.Log.Note("question: %s", last.Result.Question)
	}
	s.logger.Info().Str("outcome", string(last.Result.Outcome)).Msg(finished[s.Kind])
	return last
}

// A refusal says why the task's TODO.md item is not to be worked on.
type refusal struct{ error }

// unstarted returns the last update of a run that ended before its agent, at no cost.
func (s step) unstarted(ctx context.Context, err error) messages.Update {
	u := s.ended(ctx, err)
	r := u.Result
	r.CostUSD, r.Change = new(0.0), s.From
	if s.From != nil {
		r.Base, r.Flags = s.From.Base, s.From.Flags
	}
	switch {
	case r.Outcome != messages.OutcomeFailed:
	case errors.As(err, new(refusal)):
		r.Outcome = messages.OutcomeRefused
	default:
		r.Outcome = messages.OutcomeNotStarted
		s.blameDisk(&u)
	}
	return u
}

// A readyRun has all that its agent needs.
type readyRun struct {
	source    // with no project, only its place
	text      string
	side      *side.Side
	in        inbound
	tree      side.Checkout  // zero with no project
	leftovers []git.Leftover // of earlier runs
}

// makeReady is all that comes before the agent. The caller closes the side.
func (s step) makeReady(ctx context.Context, at side.Place) (ready readyRun, err error) {
	ready.Place = at
	var survey git.Survey
	if s.Plan.Project != nil {
		var surveying sync.WaitGroup
		surveying.Go(func() { survey = side.Work.Survey(at.Slot) })
		ready.source, err = s.fetch(ctx, at)
		surveying.Wait()
		if err == nil {
			err = s.findItem(ctx, ready.Place)
		}
		if err != nil {
			return readyRun{}, err
		}
	}
	if ready.text, err = s.text(ctx); err != nil {
		return readyRun{}, err
	}
	if ready.side, err = s.worker.Host.Open(side.Work, ready.Place); err != nil {
		return readyRun{}, err
	}
	if s.Plan.Project != nil {
		if ready.tree, err = checkOut(ctx, ready.side, survey, ready.source); err == nil {
			s.worker.Projects.Worked(s.Plan.Project)
			ready.leftovers, err = s.offerLeftOut(ctx, ready.side.Out)
		}
	}
	if err == nil {
		ready.in, err = s.receive(ctx, at, ready.side)
	}
	if err != nil {
		ready.side.Close()
		return readyRun{}, err
	}
	return ready, nil
}

// findItem returns a refusal unless the task's TODO.md item, if it has one, is open at the base.
func (s step) findItem(ctx context.Context, at side.Place) error {
	if s.Item == nil {
		return nil
	}
	file, err := at.Space.TopFile(ctx, at.Base(), todo.File, todo.MaxSize)
	if err != nil {
		return err
	}
	list, err := todo.Parse(file)
	if err != nil {
		return err
	}
	if _, why := list.Open(s.Item.Title); why != nil {
		return refusal{why}
	}
	return nil
}

// checkOut prepares the agent's worktree. A setup that fails is a fault, unless the earlier work is to blame.
func checkOut(ctx context.Context, s *side.Side, survey git.Survey, src source) (side.Checkout, error) {
	try := func(survey git.Survey, commit string) (side.Checkout, error) {
		setup, err := src.Recipe.SetupAt(ctx, src.Place.Space, commit)
		if err != nil {
			return side.Checkout{}, err
		}
		return s.Checkout(ctx, survey, commit, setup)
	}
	tree, err := try(survey, src.head.Commit)
	var failed *side.SetupError
	if !errors.As(err, &failed) {
		return tree, err
	}
	if src.head.Commit != src.Place.Base() {
		src.Place.Log.Note("setting up the base, to see whether the earlier work is to blame")
		_, err = try(side.Work.Survey(src.Place.Slot), src.Place.Base())
		switch {
		case err == nil && failed.Outage() != "":
			return tree, fault.Mark(messages.FaultUnsure, failed)
		case err == nil:
			return tree, failed
		case !errors.As(err, &failed):
			return tree, err
		}
	}
	return tree, fault.Mark(failed.Fault, failed)
}

// announce returns nil once an agent that may spend money is free to start.
func (s step) announce(ctx context.Context) error {
	if s.Plan.Agent.Free {
		return nil
	}
	return s.lease.Announce(ctx, messages.Update{StepID: s.StepID, Kind: s.Kind, Phase: messages.Working})
}

// work runs the agent, and keeps what it leaves.
func (s step) work(ctx context.Context, ready readyRun) (messages.Update, check.Inspected) {
	if ready.tree.Worktree == nil {
		return s.afterAgent(ctx, s.runAgent(ctx, ready), kept{}, nil), check.Inspected{}
	}
	k := keeper{s, ready.Place, ready.head, ready.leftovers}
	stop := k.startCheckpoints(ctx, ready.tree.Worktree)
	result := s.runAgent(ctx, ready)
	if tool := ready.Recipe.Generator; tool != "" && result.Changelog != "" {
		ready.Place.Log.Note("the drafted changelog entries are dropped, since %s writes the changelog", tool)
		result.Changelog = ""
	}
	work, err := k.keep(ready.tree.Worktree, stop())
	s.discardIfDamaged(ready.Place.Slot, err)
	last := s.afterAgent(ctx, result, work, err)
	// The base is the earlier one if the run has no change but the earlier work, which was not moved.
	last.Result.Base, last.Result.FailedSetup = ready.Place.Base(), ready.tree.Skipped.Text()
	if work.stored != nil {
		last.Result.Base = work.stored.Base
	}
	if last.Result.Outcome == messages.OutcomeOK {
		last.Result.Settings = s.Plan.Project.CheckDigest()
	}
	return last, work.change
}

func (s step) runAgent(ctx context.Context, ready readyRun) agent.Result {
	on, recipe := ready.side, ready.Recipe
	job := s.agentJob(ready.Place, on)
	job.Session, job.Brief = s.Session, agent.Brief{Check: recipe.Check, Commits: s.Plan.Project != nil, MayAsk: true, Walled: on.Walled()}
	if recipe.Check != "" && recipe.Dir != "." {
		job.Brief.Check = "cd '" + strings.ReplaceAll(recipe.Dir, "'", `'\''`) + "'\n" + recipe.Check
	}
	job.Prompt, job.ResumePrompt = prompts(s.Assignment, ready.text, briefing{
		base: ready.Place.Base(), conflicts: ready.conflicts, absorbed: ready.head.Tree == "", under: ready.ground.Footings,
		changelog: recipe.Changelog, generator: recipe.Generator, out: on.Inside(on.Out), in: ready.in,
	})
	return agent.Run(ctx, job)
}

// agentJob returns the job of the step's agent on a side, with no prompt, and names the agent in the log.
func (s step) agentJob(at side.Place, on *side.Side) agent.Job {
	plan, log := s.Plan, at.Log
	log.Note("agent: %s", plan.Agent.Name)
	return agent.Job{
		Agent: plan.Agent, Model: plan.Model, Args: plan.Args,
		Dir: on.Dir, Home: on.Home, Out: on.Out, Env: on.Env, WorkerEnv: s.worker.Env,
		Timeout: time.Duration(plan.Limits.RunTimeout), IdleTimeout: time.Duration(plan.Limits.IdleTimeout),
		Budget: plan.Limits.RunBudget, Prices: plan.Prices,
		Log: log, Learn: log.Learn, Bounds: on.Bounds,
	}
}

// afterAgent returns the update that ends a run, given what came of keeping its work. It rests the agent if need be.
func (s step) afterAgent(ctx context.Context, result agent.Result, work kept, unkept error) messages.Update {
	var kind messages.Fault
	if missing := s.missingAgent(result); missing != nil && !s.worker.Own {
		result.Outcome, result.Reason = messages.OutcomeUnavailable, missing.Error()
	} else if missing != nil {
		kind = messages.FaultSure
	}
	if rest.Needed(result.Outcome) {
		kind = messages.FaultSure
	}
	s.restAgent(result)
	if result.Outcome == messages.OutcomeCancelled && ctx.Err() != nil {
		stopped := s.ended(ctx, ctx.Err())
		result.Outcome, result.Reason = stopped.Result.Outcome, stopped.Reason
	}
	if unkept != nil && result.Outcome == messages.OutcomeOK {
		result.Outcome, result.Reason = messages.OutcomeFailed, ""
		// Another run costs money, and the agent may have caused this, so the fault is never sure.
		if fault.Of(unkept) == messages.FaultSure {
			kind = messages.FaultUnsure
		}
	}
	if unkept != nil {
		result.Reason = joinReasons(result.Reason, unkept.Error())
	}
	u := ran(s.StepID, result)
	r := u.Result
	r.Fault, r.Seconds, r.Change, r.Flags = kind, time.Since(s.began).Seconds(), work.stored, work.flags
	r.LeftOut = work.leftOut
	if r.Outcome == messages.OutcomeFailed || r.Outcome == messages.OutcomeNotStarted {
		s.blameDisk(&u)
	}
	return u
}

// missingAgent returns an error if the agent did not start because the worker lacks its program.
func (s step) missingAgent(result agent.Result) error {
	program := s.Plan.Agent.Program()
	inRepository := strings.Contains(program, "/") && !filepath.IsAbs(program)
	if result.Outcome != messages.OutcomeNotStarted || program == "" || inRepository {
		return nil
	}
	_, err := runner.LookPath(program, s.worker.Env)
	return err
}

func (s step) restAgent(result agent.Result) {
	if s.worker.Own {
		return
	}
	name := s.Plan.Agent.Name
	if until := s.worker.Agents.Note(name, result, time.Now()); !until.IsZero() {
		s.logger.Warn().Str("agent", name).Time("until", until).Str("outcome", string(result.Outcome)).
			Msg("the agent rests")
	}
}

// text returns the task's text, whole.
func (s step) text(ctx context.Context) (string, error) {
	if s.TextBlob == "" {
		return s.Text, nil
	}
	var text strings.Builder
	if err := s.lease.Get(ctx, s.TextBlob, s.TextSum, &text); err != nil {
		return "", fmt.Errorf("read the task's text: %w", err)
	}
	return text.String(), nil
}
