package flow

import (
	"slices"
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
		if messages.OfChange(blob, t.Changes[i].Blob(t.ID, messages.BlobPatch)) {
			return true
		}
	}
	if prepared := t.lastTryOf(messages.StepPrepare); prepared != nil && strings.HasPrefix(blob, t.Blobs(prepared)) {
		return true
	}
	return slices.ContainsFunc(t.Steps, func(s Step) bool {
		if s.Outcome != "" && !t.MayResume(t.Step(s.Number)) {
			return false
		}
		name, ours := messages.ParseBlob(blob, t.Blobs(&s))
		c := t.changeOf(s.Run)
		superseded := name.Checkpoint > 0 && c != nil && (c.Checkpoint == 0 || name.Checkpoint < c.Checkpoint)
		return ours && !superseded
	})
}

// Reads reports whether the task's steps may read a blob: one of its own, its text, what is attached, or work that it took over.
func (t *Task) Reads(blob string) bool {
	return blob != "" && (blob == t.Request.TextBlob || strings.HasPrefix(blob, "task."+t.ID+".") || slices.Contains(t.Foreign(), blob))
}

// Foreign returns the blobs that the task needs and no step of it has stored: uploads, and other tasks' work.
func (t *Task) Foreign() (blobs []string) {
	takenOver := func(c *messages.Change) {
		if c != nil && c.Foreign != "" {
			blobs = append(blobs, c.Blob(t.ID, messages.BlobPatch), c.Blob(t.ID, messages.BlobBundle))
		}
	}
	for _, f := range t.attachments() {
		blobs = append(blobs, f.Blob)
	}
	takenOver(t.Request.From)
	for i := range t.Ground.Footings {
		takenOver(t.Ground.Footings[i].Change)
	}
	for i := range t.Changes {
		takenOver(&t.Changes[i].Change)
	}
	return blobs
}

// attachments returns the files of the request and of every note.
func (t *Task) attachments() []messages.Attachment {
	files := slices.Clip(t.Request.Attachments)
	for i := range t.Notes {
		files = append(files, t.Notes[i].Attachments...)
	}
	return files
}
