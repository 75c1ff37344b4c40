package messages

import (
	"fmt"
	"strings"
	"time"
)

// Limits on what people attach to one message, and on an agent's question.
const (
	MaxAttachments = 20
	MaxAttachment  = 25 << 20
	MaxQuestion    = 16 << 10
)

// A Note is one entry of a task's conversation.
type Note struct {
	Kind        NoteKind     `json:"kind"`
	By          string       `json:"by,omitempty"`          // the person or agent who said it; absent for muster itself
	Time        time.Time    `json:"time"`                  // when it was said
	Text        string       `json:"text,omitempty"`        // what was said
	Attachments []Attachment `json:"attachments,omitempty"` // the files that came with it
	Key         string       `json:"key,omitempty"`         // the sender's own id; the same again is a repeat
}

// A NoteKind says what a note is.
type NoteKind string

// The kinds of note.
const (
	// What people say.

	NoteRequest  NoteKind = "request"  // that of an earlier task, which this one follows up
	NoteAddition NoteKind = "addition" // said while the task was queued or running
	NoteAnswer   NoteKind = "answer"   // to the agent's question
	NoteRework   NoteKind = "rework"   // a reviewer's feedback
	NoteComments NoteKind = "comments" // what was said on the pull request, and its failing CI logs

	// What the agent says.

	NoteQuestion NoteKind = "question"
	NoteResult   NoteKind = "result" // its answer at the end of a run

	// What muster says.

	NoteFailedCheck NoteKind = "failed-check" // what is wrong with the change: for a mend, or a stronger preset
	NoteFindings    NoteKind = "findings"     // the reviewing agent's blocking findings, to mend
	NotePull        NoteKind = "pull"         // what keeps the pull request from being merged
	NoteDelegation  NoteKind = "delegation"   // the task was handed on; it has no text
)

// An Attachment is a file that goes with a request or a reply. The agent finds it in $MUSTER_IN.
type Attachment struct {
	Name string `json:"name"` // the file's name, with no folder
	Blob string `json:"blob"` // the upload that holds it
	Sum  Sum    `json:"sum"`
}

// An Uploaded is what the lead has of a file that is sent on SubjectAttach. With a name, it is an Attachment.
type Uploaded struct {
	Blob string `json:"blob"`
	Sum  Sum    `json:"sum"`
}

// CheckAttachments reports the first that no message may have.
func CheckAttachments(files []Attachment) error {
	if len(files) > MaxAttachments {
		return fmt.Errorf("%d files are attached; the limit is %d", len(files), MaxAttachments)
	}
	for _, f := range files {
		switch {
		case f.Name == "", f.Name == ".", f.Name == "..", len(f.Name) > 255, strings.ContainsAny(f.Name, "/\x00\n\r"):
			return fmt.Errorf("%.80q cannot be the name of an attached file", f.Name)
		case len(f.Blob) > MaxField || len(f.Sum) > MaxField || !strings.HasPrefix(f.Blob, UploadPrefix):
			return fmt.Errorf("the attached file %.80q names no upload", f.Name)
		}
	}
	return nil
}

// UploadPrefix starts the name of each blob that a person sends: an attachment, or an amended change.
const UploadPrefix = "upload."

// MaxAmendment is the most bytes of an amended change's patch, and of its bundle.
const MaxAmendment = 256 << 20

// UploadsOf returns what the names of a source's uploads start with. An id of letters
// and digits follows, and then ".file", ".patch" or ".bundle".
func UploadsOf(source string) string { return fmt.Sprintf("%s%x.", UploadPrefix, source) }

// BlobFile is the kind of an upload that is attached.
const BlobFile BlobKind = "file"
