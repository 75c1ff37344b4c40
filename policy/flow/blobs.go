package flow

import (
	"strings"

	"github.com/muster/muster/messages"
)

// Blobs returns what the names of the blobs that a step writes start with.
func (t *Task) Blobs(s *Step) string {
	if s.Kind == messages.StepRun || s.Follows {
		return messages.RunBlobs(t.ID, s.Run)
	}
	return messages.StepBlobs(messages.StepID{Task: t.ID, Step: s.Number})
}

// Needs reports whether one of the task's blobs is still of use. Superseded
// checkpoints, commits that were pushed or withdrawn, and whatever a step stored
// and never announced are not.
func (t *Task) Needs(blob string) bool {
	kind := messages.BlobKind(blob[strings.LastIndexByte(blob, '.')+1:])
	if kind == messages.BlobLog || kind == messages.BlobLeftOut {
		return true
	}
	for i := range t.Changes {
		if c := &t.Changes[i]; blob == c.Blob(t.ID, messages.BlobPatch) || blob == c.Blob(t.ID, messages.BlobBundle) {
			return true
		}
	}
	if prepared := t.lastTryOf(messages.StepPrepare); prepared != nil && strings.HasPrefix(blob, t.Blobs(prepared)) {
		return true
	}
	last := t.Step(t.LastStep)
	if last == nil || last.Outcome != "" && !t.MayResume(last) {
		return false
	}
	name, ours := messages.ParseBlob(blob, t.Blobs(last))
	c := t.changeOf(last.Run)
	superseded := name.Checkpoint > 0 && c != nil && (c.Checkpoint == 0 || name.Checkpoint < c.Checkpoint)
	return ours && !superseded
}
