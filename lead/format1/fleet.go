// Package format1 reads the lead's state as format 1 stored it, and converts it to today's.
//
// The state was a snapshot and the events after it. Events have only gained fields
// since, but they then folded into one run and one change for each task, so that
// fold is kept here. The rest needs no conversion: blobs keep their names, and
// the archive, the inbox and the replies their shape.
package format1

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strconv"

	"github.com/muster/muster/lead/state"
	"github.com/muster/muster/messages"
	"github.com/muster/muster/policy"
)

// A Fleet is the state of a fleet in format 1.
type Fleet struct {
	ledger
	tasks map[string]*task // those that were in memory, by id
}

// The ledger is the first line of a snapshot. Each further line is a task.
type ledger struct {
	Seq     uint64                   `json:"seq"`
	LastID  uint64                   `json:"last_id"`
	Workers map[string]*state.Worker `json:"workers"`
	Memory  *policy.Memory           `json:"memory"`
	Members map[string]bool          `json:"members"`
	Bridges map[string]bool          `json:"bridges"`
	Replies []messages.Reply         `json:"replies"`
	Config  string                   `json:"config"`
	Epoch   string                   `json:"epoch"`

	Today    state.Day               `json:"today"`
	Batches  map[string]*state.Batch `json:"batches"`
	Attempts map[string]state.Tally  `json:"attempts"`
	Origins  map[string]string       `json:"errands"`
	Kept     []string                `json:"kept"`
}

// New returns the state of an empty log.
func New() *Fleet {
	return &Fleet{tasks: map[string]*task{}, ledger: ledger{
		Workers: map[string]*state.Worker{}, Memory: policy.NewMemory(),
		Members: map[string]bool{}, Bridges: map[string]bool{},
		Batches: map[string]*state.Batch{}, Attempts: map[string]state.Tally{}, Origins: map[string]string{},
	}}
}

// ReadSnapshot loads a snapshot into a new Fleet.
func (f *Fleet) ReadSnapshot(r io.Reader) error {
	lines := bufio.NewReader(r)
	var line []byte
	read := func(v any) (err error) {
		line, err = lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) && len(line) > 0 {
			err = io.ErrUnexpectedEOF
		}
		if err != nil {
			return err
		}
		return messages.Decode(line, v)
	}
	if err := read(&f.ledger); err != nil {
		return err
	}
	for {
		t := new(task)
		if err := read(t); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		f.tasks[t.ID] = t
		f.readEscalation(line)
	}
}

// Apply folds a stored event. It fails if the event does not follow the last.
func (f *Fleet) Apply(e *messages.Event) error {
	switch {
	case e.Seq != f.ledger.Seq+1:
		return fmt.Errorf("the log has a gap: event %d follows event %d", e.Seq, f.ledger.Seq)
	case e.Task == "":
		f.foldFleet(e)
	case e.Request == nil && f.tasks[e.Task] == nil:
		return fmt.Errorf("event %d is about task %s, which the snapshot lacks", e.Seq, e.Task)
	default:
		f.foldTask(e)
	}
	f.ledger.Seq = e.Seq
	return nil
}

// Seq returns that of the last event.
func (f *Fleet) Seq() uint64 { return f.ledger.Seq }

// Sent drops the replies to events up to seq.
func (f *Fleet) Sent(seq uint64) {
	for len(f.Replies) > 0 && f.Replies[0].Seq <= seq {
		f.Replies = f.Replies[1:]
	}
}

func number(id string) uint64 {
	n, _ := strconv.ParseUint(id, 10, 64)
	return n
}
