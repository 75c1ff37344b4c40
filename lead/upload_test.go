package lead_test

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/muster/muster/lead"
	"github.com/muster/muster/messages"
	"github.com/muster/muster/messages/client"
)

func (f *fleet) attach(c *client.Client, name string, size int64) messages.Attachment {
	f.Helper()
	return must(c.Attach(f.ctx, name, io.LimitReader(rand.Reader, size)))(f)
}

// ask returns the task that a client's submission becomes.
func (f *fleet) ask(c *client.Client, s messages.Submission) *messages.Task {
	f.Helper()
	ticket := must(c.Submit(f.ctx, s))(f)
	var ids []string
	query := &messages.KeysQuery{Source: c.Identity().Source(), Keys: []string{ticket.Key}, After: ticket.Seq}
	f.check(f.operator.Ask(f.ctx, messages.SubjectQuery, messages.Query{Keys: query}, &ids))
	return must(f.operator.Show(f.ctx, ids[0]))(f)
}

func (f *fleet) stores(blob string) bool {
	f.Helper()
	return must(f.operator.Blob(blob).CopyTo(f.ctx, io.Discard))(f) > 0
}

func TestATaskMayNameOnlyWholeUploadsOfItsSource(t *testing.T) {
	f := newFleet(slow(t))
	f.keyring = anyKeyring{}
	stop, _ := f.startLead()
	member := &messages.Identity{Role: messages.RoleMember, Name: "ann"}
	must(f.operator.Do(f.ctx, messages.Command{Verb: messages.Issue, Identity: member}))(t)
	ann, chat := f.connect("member.ann"), f.connect("bridge.chat")
	file, empty, theirs := f.attach(ann, "a.png", 2*messages.MaxChunk+1), f.attach(ann, "b", 0), f.attach(chat, "c", 1)
	stop()
	f.startLead() // which knows of them only from the store

	longer, unsent := file, file
	longer.Sum, unsent.Blob = messages.SumOf(make([]byte, 3*messages.MaxChunk)), messages.UploadsOf("ann")+"X.file"
	for want, bad := range map[string]messages.Attachment{
		"is no upload of source ann": theirs, "is not whole": longer, "was not uploaded": unsent,
	} {
		files := []messages.Attachment{bad}
		task := f.ask(ann, messages.Submission{Text: "look", Attachments: files})
		if task.State != messages.Refused || !strings.Contains(string(task.Reason), want) {
			t.Errorf("want %q; the task is %s: %s", want, task.State, task.Reason)
		}
		_, err := ann.Do(f.ctx, messages.Command{Verb: messages.Rework, Task: task.ID, Feedback: "x", Attachments: files})
		if !errors.Is(err, messages.ErrInvalid) || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q; a reply gets %v", want, err)
		}
	}
	if _, err := ann.Attach(f.ctx, "big", bytes.NewReader(make([]byte, messages.MaxAttachment+1))); err == nil {
		t.Error("a file over the limit was taken")
	}

	task := f.ask(ann, messages.Submission{Text: "look", Attachments: []messages.Attachment{file, empty}})
	if len(task.Attachments) != 2 {
		t.Fatalf("the task is %s: %s", task.State, task.Reason)
	}
	w := f.worker("worker.w1", "w1", false)
	w.begin()
	if !slices.Equal(w.holds.Attachments, task.Attachments) {
		t.Errorf("its run has %v", w.holds.Attachments)
	}
	for _, a := range task.Attachments {
		f.check(w.ReadBlob(f.ctx, a.Blob, a.Sum, io.Discard))
		f.check(ann.ReadBlob(f.ctx, a.Blob, a.Sum, io.Discard))
	}
	if err := w.ReadBlob(f.ctx, theirs.Blob, theirs.Sum, io.Discard); !errors.Is(err, messages.ErrRefused) {
		t.Errorf("a worker reads a file of no task of its: %v", err)
	}

	var backup bytes.Buffer
	f.check(lead.Backup(f.ctx, f.operator, nil, &backup))
	other := f.another()
	other.check(lead.Restore(f.ctx, other.operator.Conn(), &backup))
	other.startLead()
	other.check(other.operator.ReadBlob(f.ctx, file.Blob, file.Sum, io.Discard))
}

func TestAStockClientAttachesAFileInParts(t *testing.T) {
	f := newFleet(slow(t))
	f.startLead()
	content := bytes.Repeat([]byte("0123456789abcdef"), messages.MaxChunk/8+1)
	var file messages.Uploaded
	send := func(from, to int) (refusal string) {
		part := &nats.Msg{Subject: "muster.attach.cli", Data: content[from:to]}
		if from > 0 {
			part.Header = nats.Header{"Muster-Blob": {file.Blob}, "Muster-Offset": {fmt.Sprint(from)}}
		}
		answer := must(f.operator.Conn().RequestMsgWithContext(f.ctx, part))(f)
		if answer.Header.Get("Muster-Error") != "" {
			return string(answer.Data)
		}
		f.check(messages.Decode(answer.Data, &file))
		return ""
	}
	const first = 2 * messages.MaxChunk
	if refusal := send(0, first) + send(first, len(content)) + send(first, len(content)); refusal != "" {
		t.Fatal(refusal)
	}
	if refusal := send(1, 2); !strings.Contains(refusal, "multiple of") {
		t.Errorf("a part at byte 1 gets %q", refusal)
	}
	files := []messages.Attachment{{Name: "a.png", Blob: file.Blob, Sum: file.Sum}}
	task := f.ask(f.operator, messages.Submission{Text: "look", Attachments: files})
	if len(task.Attachments) != 1 || task.State == messages.Refused || file.Sum != messages.SumOf(content) {
		t.Errorf("the task is %s", messages.Encode(task))
	}
}

func TestWhatAFollowUpNeedsLastsAsLongAsItDoes(t *testing.T) {
	f := newFleet(slow(t))
	f.configure(oneProject + "retention: 1s\n")
	f.startLead()
	file, w := f.attach(f.operator, "a.png", 10), f.worker("worker.w1", "w1", false)
	f.ask(f.operator, messages.Submission{Text: "look", Attachments: []messages.Attachment{file}})
	w.begin()
	first, second := w.capture(0, 10), &messages.Change{Base: "base", Tree: "amended"}
	w.finishRun(first)
	f.check(f.operator.UploadChange(f.ctx, second, strings.NewReader("patch"), strings.NewReader("bundle")))
	do := func(c messages.Command) *messages.Task { return must(f.operator.Do(f.ctx, c))(t).Task }
	do(messages.Command{Verb: messages.Pause, Worker: "w1"})
	if task := do(messages.Command{Verb: messages.Amend, Task: "1", Change: second}); task.Tree != "amended" {
		t.Fatalf("the amended task is %s, with tree %s", task.State, task.Tree)
	}
	do(messages.Command{Verb: messages.Pick, Task: "1", Run: 1})
	do(messages.Command{Verb: messages.Discard, Task: "1"})
	next := do(messages.Command{Verb: messages.Rework, Task: "1", Feedback: "after all"})
	if next.ID != "2" || next.Follows != "1" {
		t.Fatalf("the reply is answered with task %s, which follows %q", next.ID, next.Follows)
	}

	patch := first.Blob("1", messages.BlobPatch)
	f.eventually("the first task's upload is dropped", func() bool { return !f.stores(second.Foreign) })
	if !f.stores(file.Blob) || !f.stores(patch) {
		t.Fatal("the follow-up has lost its file or its change")
	}
	do(messages.Command{Verb: messages.Cancel, Task: "2"})
	f.eventually("the rest is dropped", func() bool { return !f.stores(file.Blob) && !f.stores(patch) })
}

func TestAReplyToAFinalTaskStartsOneNewTask(t *testing.T) {
	f := newFleet(slow(t))
	stop, _ := f.startLead()
	chat, text := f.connect("bridge.chat"), strings.Repeat("x", messages.MaxInlineText)+" and its end"
	f.ask(chat, messages.Submission{Text: text, Sender: "u"})
	reply := func(c *client.Client, key string) (messages.Effect, error) {
		return c.Review(f.ctx, messages.Review{
			Task: "1", Action: messages.Rework, Feedback: "and " + key, Key: key, Sender: "u", ReplyTo: []byte(`"here"`),
		})
	}
	must(reply(chat, "early"))(t)
	f.submit(600, "a")
	f.work(601)
	if id := must(reply(chat, "late"))(t).Task.ID; id != "602" {
		t.Fatalf("the follow-up is task %s", id)
	}
	stop() // archives
	f.startLead()
	for _, want := range [][2]string{{"early", "1"}, {"late", "602"}, {"later", "603"}} {
		if id := must(reply(chat, want[0]))(t).Task.ID; id != want[1] {
			t.Errorf("the reply %q is answered with task %s", want[0], id)
		}
	}
	said := must(f.operator.Show(f.ctx, "603"))(t).Conversation
	if len(said) != 3 || said[0].Text != text || said[1].Text != "and early" {
		t.Errorf("its conversation is %.60v", said)
	}
	if _, err := reply(f.connect("bridge.other"), "theirs"); !errors.Is(err, messages.ErrNotFound) {
		t.Errorf("another bridge follows it up: %v", err)
	}
}

func TestALongConversationFitsOneMessage(t *testing.T) {
	f := newFleet(slow(t))
	f.startLead()
	must(f.operator.IDs(f.ctx, f.submit(1, "a")))(t)
	var text string
	for i := range 12 { // JSON makes six bytes of each
		text = fmt.Sprint(strings.Repeat("\x01", messages.MaxFeedback-2), i)
		must(f.operator.Do(f.ctx, messages.Command{Verb: messages.Rework, Task: "1", Feedback: text}))(t)
	}
	if said := must(f.operator.ShowAll(f.ctx, []string{"1"}))(t)[0].Conversation; len(said) != 12 || said[11].Text != text {
		t.Errorf("it shows %d notes, or has cut the last", len(said))
	}
	f.work(1)
}
