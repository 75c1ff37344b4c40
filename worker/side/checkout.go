package side

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"

	"github.com/muster/muster/git"
	"github.com/muster/muster/messages"
	"github.com/muster/muster/worker/layer"
)

// A Checkout is a side's worktree, ready for use.
type Checkout struct {
	*git.Worktree
	Skipped *SetupError // the failure of a setup that the work goes on without
}

// A preparation is one Checkout under way.
type preparation struct {
	*Side
	Setup
	commit   string
	included git.Included

	survey git.Survey    // until the first reset
	tree   *git.Worktree // after it
}

// errNoShare says that the base's setup is of no use to a commit, which needs its own.
var errNoShare = errors.New("setup has to run on the commit itself")

// Checkout makes the side's worktree a checkout of commit on which setup has run.
// If setup ran and failed, the error is a *SetupError.
//
// A commit that gives setup what the base does gets the result of the base's, which
// may have had secrets and is kept for other tasks. Any other has a setup of its own.
func (s *Side) Checkout(ctx context.Context, survey git.Survey, commit string, setup Setup) (Checkout, error) {
	included, err := git.FindIncluded(ctx, s.at.Plan.Project.Repo, setup.Include, s.host.person)
	if err != nil {
		return Checkout{}, err
	}
	p := &preparation{Side: s, Setup: setup, commit: commit, included: included, survey: survey}
	defer func() { s.Env, s.Bounds = s.surroundings(s.room) }()
	s.startFrom(nil)
	switch {
	case setup.Key != setup.BaseKey:
		err = errNoShare
	case s.host.machines():
		err = p.share(ctx)
	default:
		err = p.reuse(ctx)
	}
	_, baseFailed := errors.AsType[*SetupError](err)
	if errors.Is(err, errNoShare) || baseFailed && commit != s.at.Base() { // the commit may mend it
		err = p.alone(ctx)
	}
	failed, ok := errors.AsType[*SetupError](err)
	if !ok {
		return Checkout{Worktree: p.tree}, err
	}
	failed.Withheld = failed.Withheld && !baseFailed
	switch {
	case failed.Withheld && s.name != Work, !failed.Withheld && !setup.Optional:
		return Checkout{}, failed
	case failed.Withheld:
		s.at.Log.Note("going on without it, since it may have lacked only its secrets")
	default: // the task may be to mend just this, or need nothing of it
		s.at.Log.Note("going on without it, since it was detected and not configured")
	}
	return Checkout{p.tree, failed}, p.tree.Keep(ctx, git.Spoiled)
}

// reset makes the worktree a checkout, and reports whether it still has the setup of that key.
func (p *preparation) reset(ctx context.Context, commit, key string) (ready bool, err error) {
	if p.tree != nil {
		p.survey = git.TakeSurvey(p.Side.Dir)
	}
	p.tree = p.at.Space.Worktree(p.survey)
	p.tree.Exclude(p.included)
	return p.tree.Reset(ctx, commit, key)
}

// idle reports whether there is nothing to set up.
func (p *preparation) idle() bool { return p.Command == "" && p.included.Key == "" }

// sharedKey stands for all that the base's setup is given.
func (p *preparation) sharedKey() string {
	project := p.at.Plan.Project
	return digest(p.BaseKey, p.included.Key, project.Env, project.SetupEnv, project.SetupFiles)
}

// share gives the worktree and the home what the base's setup made, once for the whole worker.
func (p *preparation) share(ctx context.Context) error {
	trusted := p.at.trusts(p.commit)
	err := p.shareUnder(ctx, p.sharedKey(), !p.at.Unreviewed)
	if errors.Is(err, errNoShare) && p.setup != nil {
		// It may have been made on another base, and this one have changed a path that it wrote.
		err = p.shareUnder(ctx, digest(p.sharedKey(), p.at.Base()), trusted)
	}
	p.trusted = err == nil && trusted && p.name != Work
	return err
}

func (p *preparation) shareUnder(ctx context.Context, key string, mayMake bool) error {
	p.startFrom(nil)
	store := p.host.store(p.at.Slot)
	found, draft, err := store.Find(ctx, key, mayMake)
	if draft != nil {
		err = p.make(ctx, draft)
		draft.Close(err != nil && ctx.Err() == nil)
		if err == nil {
			found, _, err = store.Find(ctx, key, false)
		}
	}
	if err != nil || found == nil {
		return cmp.Or(err, errNoShare)
	}
	p.startFrom(found)
	p.host.worked.Store(p.id(), true)
	if p.idle() {
		_, err := p.reset(ctx, p.commit, "")
		return err
	}
	if draft != nil && p.commit == p.at.Base() {
		return nil
	}
	if ready, err := p.reset(ctx, p.commit, found.ID); err != nil || ready {
		return err
	}
	switch fits, err := p.tree.Import(ctx, found.Files()); {
	case err != nil:
		if ctx.Err() == nil {
			_ = found.Discard() // if it is damaged, a later step can
		}
		return err
	case !fits:
		return errNoShare
	}
	return p.tree.Keep(ctx, found.ID)
}

// make runs the base's setup, and stores what that leaves.
func (p *preparation) make(ctx context.Context, draft *layer.Draft) error {
	below, err := draft.Begin(p.at.Slot.Scratch, downloads)
	if err != nil {
		return err
	}
	if p.idle() {
		return draft.Commit("")
	}
	if _, err := p.reset(ctx, p.at.Base(), draft.ID); err != nil {
		return err
	}
	p.room.below = below
	home, err := p.run(ctx, p.at.Base())
	if err == nil {
		err = p.tree.Keep(ctx, draft.ID)
	}
	if err == nil {
		err = p.tree.Export(ctx, draft.Files())
	}
	if err == nil {
		err = draft.Commit(home)
	}
	return err
}

// reuse is share where there are no machines. What setup made has its worktree's
// path written in it, so each worktree has its own.
func (p *preparation) reuse(ctx context.Context) error {
	key := ""
	if !p.idle() {
		key = p.sharedKey()
	}
	ready, err := p.reset(ctx, p.commit, key)
	if ready {
		p.host.worked.Store(p.id(), true)
	}
	if err != nil || ready {
		return err
	}
	base := p.at.Base()
	if p.at.Unreviewed {
		return errNoShare
	}
	if p.commit != base {
		_, err = p.reset(ctx, base, key)
	}
	if err == nil {
		_, err = p.run(ctx, base)
	}
	if err == nil {
		err = p.tree.Keep(ctx, key)
	}
	if err == nil && p.commit != base {
		if ready, err = p.reset(ctx, p.commit, key); err == nil && !ready {
			return errNoShare
		}
	}
	return err
}

// alone runs setup on the commit, for this side and no other.
func (p *preparation) alone(ctx context.Context) error {
	if p.host.machines() {
		p.startFrom(p.host.store(p.at.Slot).Latest()) // for its caches
	}
	if _, err := p.reset(ctx, p.commit, rand.Text()); err != nil {
		return err
	}
	if _, err := p.run(ctx, p.commit); err != nil {
		return err
	}
	return p.tree.Keep(ctx, git.Spoiled)
}

// id stands for the project's setup command on any commit.
func (p *preparation) id() setupID { return setupID{p.at.Slot.Shared, p.Command} }

// faultOf returns what a setup's failure would be if its commit were not to blame.
func (p *preparation) faultOf(ending Ending) messages.Fault {
	_, worked := p.host.worked.Load(p.id())
	if len(ending.Blocked) == 0 && (worked || ending.NotFound() || ending.Outage() != "") {
		return messages.FaultSure
	}
	return messages.FaultUnsure
}
