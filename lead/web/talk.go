package web

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/muster/muster/messages"
)

// A remark is one entry of the conversation as a page shows it.
type remark struct {
	messages.Note
	Request bool // the task's own
	Files   []attachedFile
}

type attachedFile struct {
	messages.Attachment
	Path  string
	Image bool
}

// talkOf returns all that was said, from the request to the agent's latest answer.
func talkOf(t *messages.Task) (talk []remark) {
	for _, note := range t.Conversation {
		talk = append(talk, remark{Note: note})
	}
	// What an earlier task has handed down comes before the request.
	earlier := 0
	for t.Follows != "" && earlier < len(talk) && talk[earlier].Time.Before(t.Created) {
		earlier++
	}
	talk = slices.Insert(talk, earlier, remark{Request: true, Note: messages.Note{
		By: cmp.Or(t.Sender, t.Source), Time: t.Created, Text: t.Text, Attachments: t.Attachments,
	}})
	// The conversation takes an answer in only once someone has replied to it.
	said := func(r remark) bool { return r.Kind == messages.NoteResult && r.Text == string(t.Answer) }
	if t.Answer != "" && !slices.ContainsFunc(talk, said) {
		at := len(talk)
		if t.State == messages.Asked {
			at--
		}
		answer := messages.Note{Kind: messages.NoteResult, By: string(t.Agent), Text: string(t.Answer)}
		talk = slices.Insert(talk, at, remark{Note: answer})
	}
	for i := range talk {
		for _, file := range talk[i].Attachments {
			talk[i].Files = append(talk[i].Files, attachedFile{
				file, fmt.Sprintf("/tasks/%s/attached/%s", t.ID, file.Blob), imageType(file.Name) != "",
			})
		}
	}
	return talk
}

// AwaitsReplyTo reports whether a remark is the last, with no agent at work on it.
func (t taskView) AwaitsReplyTo(i int) bool {
	return i == len(t.Talk)-1 && !t.State.Active() && !t.State.Final()
}

// Voice says who speaks: a person, the agent, or muster, which passes on what programs printed.
func (r remark) Voice() string {
	switch r.Kind {
	case messages.NoteQuestion, messages.NoteResult:
		return "agent"
	case messages.NoteFailedCheck, messages.NoteFindings, messages.NoteComments, messages.NotePull, messages.NoteDelegation:
		return "muster"
	default:
		return "person"
	}
}
