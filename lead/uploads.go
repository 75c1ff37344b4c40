package lead

import (
	"context"
	"slices"
	"strings"

	"github.com/muster/muster/lead/store"
	"github.com/muster/muster/messages"
)

// uploadUsers says which uploads are in use. It implements upload.Tasks.
type uploadUsers struct {
	archive *store.Archive
	loop    inputs
	backups *backups
}

func (u uploadUsers) Unneeded(ctx context.Context, uploads []string) ([]string, error) {
	if len(uploads) == 0 {
		return nil, nil
	}
	unneeded := slices.Clone(uploads)
	err := u.loop.change(ctx, func(l *loop) {
		inMemory := l.machine.Blobs.Foreign()
		unneeded = slices.DeleteFunc(unneeded, func(blob string) bool { return inMemory[blob] || u.archive.Names(blob) })
		l.mustCommit = l.mustCommit || len(unneeded) > 0
	})
	if err != nil {
		return nil, err
	}
	return unneeded, nil
}

func (u uploadUsers) UnlessBackingUp(drop func() error) error { return u.backups.unlessReading(drop) }

// uploadsOf returns the uploads that a task's view names.
func uploadsOf(task *messages.Task) (uploads []string) {
	if task.Attachments == nil && task.Conversation == nil && task.Patch == "" && task.Runs < 2 {
		return nil // most tasks, at no cost
	}
	for blob := range blobsOf(task) {
		if strings.HasPrefix(blob, messages.UploadPrefix) {
			uploads = append(uploads, blob)
		}
	}
	slices.Sort(uploads)
	return uploads
}
