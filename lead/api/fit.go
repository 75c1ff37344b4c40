package api

import (
	"slices"

	"github.com/muster/muster/messages"
)

// fit shortens a task until it fits one answer. Its oldest notes lose their texts' ends, and then
// go altogether, and so do its oldest runs. What the task shares with the state stays as it is.
func fit(task *messages.Task) {
	tooLong := func() bool { return len(messages.Encode(task)) > MaxAnswer }
	if len(task.Conversation) == 0 && len(task.History) < manyRuns || !tooLong() {
		return
	}
	notes := slices.Clone(task.Conversation)
	task.Conversation = notes
	for whole := len(notes); whole > 0 && tooLong(); {
		whole /= 2
		for i := range notes[:len(notes)-whole] {
			notes[i].Text = messages.Head(notes[i].Text, listedText)
		}
	}
	for len(task.Conversation)+len(task.History) > 0 && tooLong() {
		task.Conversation, task.History = laterPart(task.Conversation), laterPart(task.History)
	}
}

// manyRuns is the fewest that could make a task with no conversation too long.
const manyRuns = 100

// laterPart drops the first quarter of a list.
func laterPart[T any](list []T) []T { return list[(len(list)+3)/4:] }
