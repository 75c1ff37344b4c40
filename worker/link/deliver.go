package link

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/muster/muster/git"
	"github.com/muster/muster/messages"
)

// inherit delivers what earlier sessions could not, and sweeps up the rest.
func (s *Session) inherit() {
	s.mu.Lock()
	defer s.mu.Unlock()
	log := s.opts.Log
	names, _ := os.ReadDir(s.opts.Outbox) // there is none until a step has used it
	for _, name := range names {
		dir := filepath.Join(s.opts.Outbox, name.Name())
		e, err := loadEntry(dir)
		switch {
		case errors.Is(err, errNewerFormat):
			log.Error().Err(err).Str("path", dir).Msg("a result is left undelivered")
		case err != nil:
			if failed := git.Discard(dir); failed != nil || !errors.Is(err, fs.ErrNotExist) {
				log.Warn().Err(errors.Join(err, failed)).Str("path", dir).Msg("a result cannot be read")
			}
		default:
			log.Info().Str("task_id", e.Task).Int("step", e.Step).Msg("delivering a result from before the restart")
			lease := &Lease{session: s, id: e.StepID, stop: func(error) {}, outbox: e}
			s.steps.open[e.StepID], s.steps.epoch = lease, e.Epoch
			s.steps.orphans++
			signal(e.wake)
			s.running.Go(func() { s.deliverOrphan(lease) })
		}
	}
}

func (s *Session) deliverOrphan(lease *Lease) {
	lease.deliver(true)
	lease.close()
	s.mu.Lock()
	defer s.mu.Unlock()
	// If the step died before its last update, the lead learns of that from this heartbeat.
	if s.steps.open[lease.id] == lease {
		delete(s.steps.open, lease.id)
	}
	s.steps.orphans--
	s.beat = true
	signal(s.wake)
}

func (l *Lease) close() { l.warn(l.outbox.close(), "the outbox cannot be put in order") }

// deliver sends on what is in the step's outbox until the lead has its last
// update, or the session's life ends. Nothing more is added to an orphan's.
func (l *Lease) deliver(orphan bool) {
	for l.awaits(l.outbox.wake) && l.awaits(l.session.joined) {
		updates, blobs := l.outbox.contents()
		for blob, part := range blobs {
			if part.lost == nil && part.From < part.To && !l.store(blob, part) {
				return
			}
		}
		if len(updates) > 0 {
			kept := l.outbox.announceable(updates)
			if len(kept) > 0 && !l.awaits(l.session.submit(kept...)) {
				return
			}
			l.warn(l.outbox.delivered(len(updates)), "the outbox cannot be put in order")
		}
		if orphan || len(updates) > 0 && updates[len(updates)-1].Last() {
			return
		}
	}
}

// store sends a part of a blob, and reports whether the session's life has lasted.
func (l *Lease) store(blob string, part piece) bool {
	s := l.session
	lost := l.outlast(s.life, func() (err error) {
		rest := io.NewSectionReader(part.file, part.From, part.To-part.From)
		part.From, err = s.client.Append(s.life, s.opts.Name, blob, part.From, rest)
		return err
	})
	if s.life.Err() != nil {
		return false
	}
	l.warn(lost, "the store does not take a blob")
	l.outbox.stored(blob, part.From, lost)
	return true
}

// awaits reports whether c gave way before the session's life ended.
func (l *Lease) awaits(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	case <-l.session.life.Done():
		return closed(c)
	}
}

// announceable returns the updates without what they say of blobs that the store lacks.
func (e *entry) announceable(updates []messages.Update) (kept []messages.Update) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, u := range updates {
		switch {
		case u.Checkpoint != nil && e.lostChange(u.Checkpoint) != nil:
			continue
		case u.Checkpoint != nil:
			e.Stored = u.Checkpoint
		case u.Result != nil:
			u.Result = new(*u.Result)
			e.amend(&u)
		}
		kept = append(kept, u)
	}
	return kept
}

// amend corrects a step's result for what was lost. It needs e.mu.
func (e *entry) amend(u *messages.Update) {
	r := u.Result
	if e.lost(e.Log) != nil {
		r.LogSum = ""
	}
	lost := e.lostChange(r.Change)
	if u.Push != nil {
		lost = e.lost(u.Push.Bundle)
	}
	switch {
	case lost == nil && e.ChangeLost: // this is the verdict on a change that nobody has
		u.Check, r.Outcome, r.Fault = nil, messages.OutcomeInterrupted, ""
		return
	case lost == nil:
		return
	case u.Kind == messages.StepRun:
		r.Change, e.ChangeLost = e.Stored, true
	default:
		r.Change, u.Push, u.Check = nil, nil, nil
	}
	if r.Outcome == messages.OutcomeOK {
		r.Outcome, r.Fault, u.Reason = messages.OutcomeFailed, messages.FaultUnsure, ""
	} else {
		u.Reason += "; "
	}
	u.Reason = messages.Head(u.Reason+"store the change: "+lost.Error(), messages.MaxReason)
}

// lostChange says why the store will never have a change, which may be nil. It needs e.mu.
func (e *entry) lostChange(c *messages.Change) error {
	if c == nil {
		return nil
	}
	return cmp.Or(e.lost(c.Blob(e.Task, messages.BlobBundle)), e.lost(c.Blob(e.Task, messages.BlobPatch)))
}

// lost says why the store will never have a blob. It needs e.mu.
func (e *entry) lost(blob string) error {
	if part := e.Blobs[blob]; part != nil {
		return part.lost
	}
	return nil
}
