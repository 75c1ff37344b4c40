package state

import (
	"maps"
	"slices"

	"github.com/muster/muster/messages"
)

// Archive lets finished tasks leave memory, and in time be forgotten.
type Archive struct{ *state }

// Size returns how many tasks are in memory, and how many of them wait for the archive.
func (a *Archive) Size() (tasks, finished int) { return a.tasks.byNumber.Len(), len(a.tasks.finished) }

// Holds reports whether a task is in memory.
func (a *Archive) Holds(id string) bool { return a.tasks.get(id) != nil }

// AppendFinished adds the last views of the first tasks that wait for the archive.
func (a *Archive) AppendFinished(views []messages.Task, limit int) []messages.Task {
	for _, t := range a.tasks.finished[:min(limit, len(a.tasks.finished))] {
		views = append(views, t.view())
	}
	return views
}

// Forget drops the finished tasks that the archive has. Their keys stay.
func (a *Archive) Forget(archived func(number uint64) bool) {
	a.tasks.finished = slices.DeleteFunc(a.tasks.finished, func(t *Task) bool {
		if !archived(t.number) {
			return false
		}
		a.unfile(t)
		a.tasks.byNumber.Delete(t.number)
		return true
	})
}

// Remember notes the key of a task in the archive.
func (a *Archive) Remember(key Key, number uint64) {
	a.tasks.keys[key] = max(a.tasks.keys[key], number)
}

// Expunge frees the key of a task that has left the archive.
func (a *Archive) Expunge(key Key, number uint64) {
	if a.tasks.keys[key] == number {
		delete(a.tasks.keys, key)
	}
}

// Prune drops the attempts and origins of tasks that are neither in memory nor in the archive.
func (a *Archive) Prune(archived func(number uint64) bool) {
	gone := func(id string) bool {
		number, _ := Number(id)
		return a.tasks.get(id) == nil && !archived(number)
	}
	maps.DeleteFunc(a.requests.Attempts, func(_ string, used Tally) bool { return gone(used.Task) })
	for _, issues := range a.issues {
		for _, issue := range issues {
			if issue.Last != nil && gone(issue.Task) {
				issue.Last.Patch = ""
			}
		}
	}
	maps.DeleteFunc(a.requests.Origins, func(_, id string) bool { return gone(id) })
}

// FannedTexts returns the blobs whose text a copy in memory shares with other tasks.
func (a *Archive) FannedTexts() map[string]bool {
	blobs := map[string]bool{}
	for _, t := range a.tasks.where(func(t *Task) bool { return t.Request.Parent != "" }) {
		blobs[t.Request.TextBlob] = true
	}
	return blobs
}
