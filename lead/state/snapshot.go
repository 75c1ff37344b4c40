package state

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/policy"
)

// A Ledger is the folded state other than tasks. A snapshot is JSON Lines: the
// Ledger, then each Task in memory, in the order of their numbers.
type Ledger struct {
	Seq    uint64 `json:"seq"` // of the last event
	LastID uint64 `json:"last_id"`
	Config string `json:"config"` // the digest of the files that tasks were routed by

	Fleet     *Fleet           `json:"fleet"`
	Money     *Money           `json:"money"`
	Requests  *Requests        `json:"requests"`
	Sources   *Sources         `json:"sources"`
	Projects  *Projects        `json:"projects"`
	Schedules *Schedules       `json:"schedules,omitempty"`
	Issues    *Issues          `json:"issues,omitempty"`
	Memory    *policy.Memory   `json:"memory"`
	Replies   []messages.Reply `json:"replies,omitempty"` // not known to be sent
}

func (s *state) ledger() Ledger {
	return Ledger{
		Seq: s.seq, LastID: s.tasks.lastID, Config: s.config, Fleet: &s.fleet, Money: &s.money, Requests: &s.requests,
		Sources: &s.sources, Projects: &s.projects, Memory: s.memory, Replies: s.replies.unsent,
		Schedules: &s.schedules, Issues: &s.issues,
	}
}

// WriteSnapshot writes the state.
func (m *Machine) WriteSnapshot(w io.Writer) error {
	lines := bufio.NewWriterSize(w, messages.MaxChunk) // keeps its first error for Flush
	var line bytes.Buffer
	write := func(v any) bool {
		messages.EncodeLine(&line, v)
		_, err := line.WriteTo(lines)
		return err == nil
	}
	write(new(m.state.ledger()))
	m.state.tasks.byNumber.Scan(func(_ uint64, t *Task) bool { return write(t) })
	return lines.Flush()
}

// ReadSnapshot loads what WriteSnapshot wrote into a new Machine. No map or part of its Ledger may be null.
func (m *Machine) ReadSnapshot(r io.Reader) error {
	lines := bufio.NewReader(r)
	read := func(v any) error {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) && len(line) > 0 {
			err = io.ErrUnexpectedEOF
		}
		if err != nil {
			return err
		}
		return messages.Decode(line, v)
	}
	ledger := m.state.ledger() // whose parts are the state's own
	if err := read(&ledger); err != nil {
		return fmt.Errorf("read the snapshot: %w", err)
	}
	m.state.restore(&ledger)
	for {
		t := new(Task)
		if err := read(t); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("read the snapshot: %w", err)
		}
		m.state.restoreTask(t)
	}
}

func (s *state) restore(l *Ledger) {
	s.seq, s.tasks.lastID, s.config, s.replies.unsent = l.Seq, l.LastID, l.Config, l.Replies
	for _, w := range s.fleet.Workers {
		w.queue = newQueue(byPriority)
	}
	s.fleet.refreshAll()
	for _, reading := range s.projects.Readings {
		s.fleet.Workers[reading.Worker].take(lease{reading: reading})
	}
}

func (s *state) restoreTask(t *Task) {
	s.tasks.add(t)
	s.addDependent(t)
	s.money.adopt(t)
	s.file(t)
	if t.Settled() {
		s.tasks.finished = append(s.tasks.finished, t)
		t.batch.tasks--
	}
	if t.LastStep > 0 && t.Choice.Project != "" { // the last lead may not have swept it
		s.sweeps[t.ID] = true
	}
}
