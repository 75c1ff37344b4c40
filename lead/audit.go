package lead

import (
	"context"
	"errors"

	"github.com/muster/muster/lead/store"
	"github.com/muster/muster/messages"
	"github.com/muster/muster/messages/client"
)

// A taskAudit checks that a backup holds the blobs that tasks name, whole.
type taskAudit struct {
	store.Audit
	owners map[string]string // the task that names each blob
}

// blobsOf returns the blobs that a task names, with their sums where those are known.
func blobsOf(task *messages.Task) map[string]messages.Sum {
	blobs := map[string]messages.Sum{}
	if task.TextBlob != "" {
		blobs[task.TextBlob] = task.TextSum
	}
	attached := func(files []messages.Attachment) {
		for _, f := range files {
			blobs[f.Blob] = f.Sum
		}
	}
	attached(task.Attachments)
	for _, note := range task.Conversation {
		attached(note.Attachments)
	}
	change := func(patch string, sum messages.Sum) {
		blobs[patch] = sum
		blobs[messages.Beside(patch, messages.BlobBundle)] = ""
	}
	if task.Patch != "" {
		change(task.Patch, task.PatchSum)
	}
	for _, run := range task.History {
		if run.LogSum != "" {
			blobs[messages.RunBlobs(task.ID, run.Number)+string(messages.BlobLog)] = run.LogSum
		}
		if run.Change != nil {
			change(run.Change.Patch, run.Change.PatchSum)
		}
	}
	for _, check := range task.Rechecks {
		blobs[check.Log] = check.LogSum
	}
	return blobs
}

func expectBlobs(ctx context.Context, c *client.Client) (*taskAudit, error) {
	a := &taskAudit{owners: map[string]string{}}
	for task, err := range c.List(ctx, messages.ListQuery{All: true}) {
		// A list leaves out the conversation, with its files.
		if err == nil && (task.Runs > 1 || task.Follows != "") {
			task, err = showStored(ctx, c, task.ID)
		}
		if err != nil {
			return nil, err
		}
		for blob, sum := range blobsOf(task) {
			a.Expect(blob, sum)
			a.owners[blob] = task.ID
		}
	}
	return a, nil
}

// check returns the first damage. A blob is not missed if its task has since expired, or replaced it.
func (a *taskAudit) check(ctx context.Context, c *client.Client) error {
	for blob, id := range a.owners {
		damage := a.Result(blob)
		if damage == nil {
			continue
		}
		task, err := showStored(ctx, c, id)
		if err != nil {
			return err
		}
		if sum, named := blobsOf(task)[blob]; named && sum == a.Expected(blob) {
			return damage
		}
	}
	return nil
}

// showStored returns a task without fetching its text. It is empty if the task has expired.
func showStored(ctx context.Context, c *client.Client, id string) (*messages.Task, error) {
	var task messages.Task
	err := c.Ask(ctx, messages.SubjectQuery, messages.Query{Show: id}, &task)
	if err != nil && !errors.Is(err, messages.ErrNotFound) {
		return nil, err
	}
	return &task, nil
}
