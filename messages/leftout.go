package messages

// LeftOut is work of a task's runs that no change holds. It is stored as one patch.
type LeftOut struct {
	Run   int    `json:"run"` // the run that stored it
	Sum   Sum    `json:"sum,omitempty"`
	Flags []Flag `json:"flags"` // the flags that name it: FlagLeftOut, FlagSubmodule or both
}

// Blob returns the name of the patch.
func (l *LeftOut) Blob(task string) string { return RunBlobs(task, l.Run) + string(BlobLeftOut) }

// AllFlags returns the flags of work that is left out. A nil LeftOut has none.
func (l *LeftOut) AllFlags() []Flag {
	if l == nil {
		return nil
	}
	return l.Flags
}

// LosesWork reports whether the task is flagged for work that its change lacks.
func (t *Task) LosesWork() bool { return t.Flagged(FlagLeftOut) || t.Flagged(FlagSubmodule) }
