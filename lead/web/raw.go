package web

import (
	"context"
	"io"
	"net/http"
	"strings"

	"github.com/muster/muster/messages"
)

// raw streams a whole log or patch as text, once it has checked it.
func (d *Dashboard) raw(w http.ResponseWriter, r *http.Request) {
	blob := r.PathValue("blob")
	sum, err := d.sumOf(r.Context(), blob)
	if err == nil {
		err = d.client.ReadBlob(r.Context(), blob, sum, io.Discard)
	}
	if err != nil {
		http.Error(w, err.Error(), statusOf(err))
		return
	}
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	if d.client.ReadBlob(r.Context(), blob, sum, w) != nil {
		panic(http.ErrAbortHandler) // so that a part is not taken for the whole
	}
}

// sumOf returns what the task that a log or a patch belongs to says of it.
func (d *Dashboard) sumOf(ctx context.Context, blob string) (messages.Sum, error) {
	id, _, _ := strings.Cut(strings.TrimPrefix(blob, "task."), ".")
	task, err := d.client.Show(ctx, id)
	if err != nil {
		return "", err
	}
	sums := map[string]messages.Sum{task.Patch: task.PatchSum}
	for _, run := range task.OtherChanges() {
		sums[run.Change.Patch] = run.Change.PatchSum
	}
	for _, log := range task.Logs() {
		sums[log.Blob] = log.Sum
	}
	sum, known := sums[blob]
	if !known {
		return "", messages.ErrNotFound.Errorf("task %s has no such log or patch now; open its page again", id)
	}
	return sum, nil
}
