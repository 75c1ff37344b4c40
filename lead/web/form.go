package web

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"mime/multipart"
	"net/http"
	"net/url"
	"strings"

	"github.com/muster/muster/messages"
)

const (
	// maxFields holds the longest text, with each line end as the six bytes that a browser sends.
	maxFields = 6*messages.MaxText + 64<<10
	maxForm   = maxFields + messages.MaxAttachments*messages.MaxAttachment
)

// A form is what was posted, with the line ends that were typed.
type form struct {
	url.Values
	files []*multipart.FileHeader
}

// withForm gives use the form of a visit, whose files last only until it returns.
func withForm(use func(*visit, form) (page, error)) func(*visit) (page, error) {
	return func(v *visit) (page, error) {
		f, err := readForm(v)
		if err != nil {
			return page{}, err
		}
		if v.MultipartForm != nil {
			defer func() { _ = v.MultipartForm.RemoveAll() }() // they are temporary files
			f.files = v.MultipartForm.File["files"]
		}
		return use(v, f)
	}
}

func readForm(v *visit) (form, error) {
	limit := int64(maxFields)
	if strings.HasPrefix(v.Header.Get("Content-Type"), "multipart/") {
		limit = maxForm
	}
	v.Body = http.MaxBytesReader(nil, v.Body, limit)
	err := v.ParseForm()
	if err == nil {
		err = v.ParseMultipartForm(maxFields)
	}
	if err != nil && !errors.Is(err, http.ErrNotMultipart) {
		return form{}, messages.ErrInvalid.Errorf("the form cannot be read (%v); a text may have %d KiB "+
			"and a file %d MiB, so shorten it", err, messages.MaxText>>10, messages.MaxAttachment>>20)
	}
	for _, values := range v.PostForm {
		for i, value := range values {
			values[i] = strings.ReplaceAll(value, "\r\n", "\n")
		}
	}
	return form{Values: v.PostForm}, nil
}

// key is the same when a person sends these fields twice, and differs once they edit them.
func (f form) key(v *visit, fields ...string) string {
	digest := sha256.New()
	fmt.Fprintf(digest, "%q %q", v.client.Identity().User(), f.Get("nonce"))
	for _, name := range fields {
		fmt.Fprintf(digest, "%q", f.Values[name])
	}
	for _, file := range f.files {
		fmt.Fprintf(digest, "%q %d", file.Filename, file.Size)
	}
	return fmt.Sprintf("dashboard-%.16x", digest.Sum(nil))
}

// attach uploads the form's files.
func (f form) attach(v *visit) (attached []messages.Attachment, err error) {
	if len(f.files) > messages.MaxAttachments {
		const tooMany = "%d files are attached; the limit is %d"
		return nil, messages.ErrInvalid.Errorf(tooMany, len(f.files), messages.MaxAttachments)
	}
	for _, header := range f.files {
		if header.Size > messages.MaxAttachment {
			const tooLarge = "%.80q has more than %d MiB, which is the limit"
			return nil, messages.ErrInvalid.Errorf(tooLarge, header.Filename, messages.MaxAttachment>>20)
		}
		file, err := header.Open()
		if err != nil {
			return nil, err
		}
		one, err := v.client.Attach(v.Context(), header.Filename, file)
		if err := errors.Join(err, file.Close()); err != nil {
			return nil, err
		}
		attached = append(attached, one)
	}
	return attached, nil
}
