// Package messages holds the subjects and the wire types that bridges, the
// lead, workers and the command line share. It imports nothing else of muster's.
package messages

import (
	"fmt"
	"regexp"
	"strings"
)

// Protocol is the version of the worker protocol. A lead refuses a worker that
// speaks another.
const Protocol = 2

// A Subject is a family of NATS subjects whose last token names one party.
// Credentials tie that token to the party, so the lead can trust it.
type Subject string

// The subject families.
const (
	SubjectSubmit   Subject = "muster.submit"   // a source's tasks, into the inbox
	SubjectReply    Subject = "muster.reply"    // what a source should tell its people
	SubjectAssign   Subject = "muster.assign"   // Orders for a worker
	SubjectReport   Subject = "muster.report"   // a worker's Report, answered with a Receipt
	SubjectPut      Subject = "muster.put"      // a Chunk from a worker
	SubjectUpload   Subject = "muster.upload"   // a Chunk of a source's upload
	SubjectAttach   Subject = "muster.attach"   // a file's plain bytes, from a stock client; answered with an Uploaded
	SubjectGet      Subject = "muster.get"      // a ChunkQuery, answered with a Chunk
	SubjectFetch    Subject = "muster.fetch"    // the same from a worker, about a task of which it holds a step
	SubjectHandOn   Subject = "muster.handon"   // a worker's Command to delegate a task that it holds
	SubjectBase     Subject = "muster.base"     // a worker's BaseQuery
	SubjectReview   Subject = "muster.review"   // a bridge's Review
	SubjectProjects Subject = "muster.projects" // a ProjectsQuery, answered with Projects
	SubjectQuery    Subject = "muster.query"    // a person's Query
	SubjectCommand  Subject = "muster.command"  // a person's Command about a task
	SubjectAdmin    Subject = "muster.admin"    // an operator's Command, of any kind
	SubjectEnrol    Subject = "muster.enrol"    // an Enrolment
	SubjectHistory  Subject = "muster.history"  // a HistoryQuery
)

// Of returns the subject of one party; "*" gives the whole family.
func (s Subject) Of(party string) string { return string(s) + "." + party }

// Party returns the last token of a subject.
func Party(subject string) string { return subject[strings.LastIndexByte(subject, '.')+1:] }

// Names that bridges and observers use with a stock NATS client.
const (
	AllEvents     = "muster.event.>"
	InboxStream   = "INBOX"
	RepliesStream = "REPLIES"
	APIPrefix     = "MUSTER.API"
)

// TaskEvents returns the subject that matches every event of one task.
func TaskEvents(id string) string { return "muster.event.*.*." + id }

// SourceCLI is the source of an operator's command line.
const SourceCLI = "cli"

// HomeWorker is the name of the worker that runs beside the lead.
const HomeWorker = "home"

var namePattern = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$`)

// CheckName reports whether name can stand as one token of a subject, as the
// name of a worker, a source or a person must.
func CheckName(name string) error {
	if !namePattern.MatchString(name) {
		return fmt.Errorf("%.80q is not a valid name: use up to 64 letters, digits, - and _, starting with a letter or digit", name)
	}
	return nil
}
