package web

import (
	"cmp"
	"io"
	"mime"
	"net/http"
	"path"
	"strings"

	"github.com/muster/muster/messages"
)

// imageTypes are the attachments that a page shows. SVG is not among them, since it can hold a script.
var imageTypes = map[string]string{
	".png": "image/png", ".jpg": "image/jpeg", ".jpeg": "image/jpeg", ".gif": "image/gif", ".webp": "image/webp",
}

// raw serves a whole log or patch as text.
func (s *site) raw(w http.ResponseWriter, r *http.Request) {
	v, blob := s.visit(r), r.PathValue("blob")
	id, _, _ := strings.Cut(strings.TrimPrefix(blob, "task."), ".")
	task, err := v.client.Show(r.Context(), id)
	if err != nil {
		http.Error(w, err.Error(), statusOf(err))
		return
	}
	sums := map[string]messages.Sum{}
	if change := changeWith(task, blob); change != nil {
		sums[blob] = change.PatchSum
	}
	if task.LeftOut != nil {
		sums[task.LeftOut.Blob(id)] = task.LeftOut.Sum
	}
	for _, log := range task.Logs() {
		sums[log.Blob] = log.Sum
	}
	if sum, known := sums[blob]; known {
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		serveBlob(w, v, blob, sum)
	} else {
		http.Error(w, "The task has no such log or patch now. Open its page again.", http.StatusNotFound)
	}
}

// attachment serves an image to be shown, and any other file to be saved.
func (s *site) attachment(w http.ResponseWriter, r *http.Request) {
	v := s.visit(r)
	task, err := v.task()
	if err != nil {
		http.Error(w, err.Error(), statusOf(err))
		return
	}
	for _, said := range talkOf(task) {
		for _, file := range said.Files {
			if file.Blob != r.PathValue("blob") {
				continue
			}
			if !file.Image {
				w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": file.Name}))
			}
			w.Header().Set("Content-Type", cmp.Or(imageType(file.Name), "application/octet-stream"))
			serveBlob(w, v, file.Blob, file.Sum)
			return
		}
	}
	http.Error(w, "The task has no such file.", http.StatusNotFound)
}

func imageType(name string) string { return imageTypes[strings.ToLower(path.Ext(name))] }

// serveBlob streams a blob once it has checked it.
func serveBlob(w http.ResponseWriter, v *visit, blob string, sum messages.Sum) {
	if err := v.client.ReadBlob(v.Context(), blob, sum, io.Discard); err != nil {
		w.Header().Del("Content-Disposition")
		http.Error(w, err.Error(), statusOf(err))
	} else if v.client.ReadBlob(v.Context(), blob, sum, w) != nil {
		panic(http.ErrAbortHandler) // so that a part is not taken for the whole
	}
}
