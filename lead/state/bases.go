package state

import "github.com/muster/muster/messages"

// Base records the check of a step's base, or says who is to measure it.
func (l *Leases) Base(worker string, q *messages.BaseQuery) (messages.BaseAnswer, error) {
	held, ok := l.leaseOf(worker, q.StepID)
	if !ok {
		return messages.BaseAnswer{}, messages.ErrRefused.Errorf("worker %s does not hold that step", worker)
	}
	e := baseChecked(held.project(), q.Commit, q.Settings, &messages.Check{Command: q.Command, Status: q.Status})
	if judges(q.Status) {
		l.emit(e)
	}
	key := baseKey(&e)
	if status := l.projects.base(key); status != "" {
		delete(l.measuring, key)
		return messages.BaseAnswer{Status: status}, nil
	}
	for key, by := range l.measuring {
		if _, open := l.leaseOf(by.worker, by.StepID); !open {
			delete(l.measuring, key)
		}
	}
	if by, taken := l.measuring[key]; taken && by.StepID != q.StepID {
		return messages.BaseAnswer{}, nil
	}
	l.measuring[key] = measurer{q.StepID, worker}
	return messages.BaseAnswer{Measure: true}, nil
}

// A measurer is the step that checks a base for the fleet.
type measurer struct {
	messages.StepID
	worker string
}
