package lead_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/muster/muster/lead/api"
	"github.com/muster/muster/messages"
)

// anyKeyring stands for the credentials that the fleet's server has from its start.
type anyKeyring struct{ api.Keyring }

func (anyKeyring) Issue(messages.Identity) (string, error) { return "", nil }

func TestEachCallerIsShownWhatItMayDo(t *testing.T) {
	f := newFleet(t)
	f.configure("projects: {api: {repo: /api, verify: none}, core: {repo: /core, verify: none, admit: [owner]}}\n")
	f.keyring = anyKeyring{}
	f.startLead()
	member := &messages.Identity{Role: messages.RoleMember, Name: "ann"}
	must(f.operator.Do(f.ctx, messages.Command{Verb: messages.Issue, Identity: member}))(t)
	ann, chat, w := f.connect("member.ann"), f.bridge("chat"), f.worker("worker.w1", "w1", false)
	must(f.operator.Submit(f.ctx, messages.Submission{Text: "x", Project: "core"}))(t)
	w.begin()
	w.finishRun(w.capture(0, 10))
	must(chat.Submit(f.ctx, messages.Submission{Text: "y", Project: "api"}))(t)
	w.begin()
	w.finishRun(w.capture(0, 10))

	if task := must(f.operator.Show(f.ctx, "1"))(t); !task.May(messages.Approve) {
		t.Errorf("the operator may %v", task.Actions)
	}
	for _, task := range must(ann.ListAll(f.ctx, messages.ListQuery{}))(t) {
		if task.May(messages.Approve) != (task.Project == "api") {
			t.Errorf("in %s, a member may %v", task.Project, task.Actions)
		}
	}
	recheck := messages.Command{Verb: messages.CheckAgain, Task: "1"}
	if _, err := ann.Do(f.ctx, recheck); !errors.Is(err, messages.ErrRefused) {
		t.Errorf("a member rechecks where she is not admitted: %v", err)
	}
	if _, err := ann.Read(f.ctx, messages.ReadRequest{Kind: messages.StepTodo, Project: "core"}, ""); !errors.Is(err, messages.ErrRefused) {
		t.Errorf("a member reads where she is not admitted: %v", err)
	}
	must(ann.Do(f.ctx, messages.Command{Verb: messages.CheckAgain, Task: "2"}))(t)
	rework := messages.Review{Task: "2", Action: messages.Rework, Feedback: "more", Sender: "U1"}
	task := must(chat.Review(f.ctx, rework))(t).Task
	if !slices.Equal(task.Actions, []messages.Verb{messages.Rework, messages.Cancel}) {
		t.Errorf("after a rework, a person in a chat may %v", task.Actions)
	}
}

func TestAReadingIsAnsweredWithWhatItsWorkerRead(t *testing.T) {
	f := newFleet(t)
	f.configure(oneProject)
	f.startLead()
	w := f.worker("worker.w1", "w1", false)
	var result *messages.ReadResult
	answered := make(chan error)
	go func() {
		var err error
		result, err = f.operator.Read(f.ctx, messages.ReadRequest{Kind: messages.StepTodo, Project: "api"}, "")
		answered <- err
	}()
	w.begin()
	ok := &messages.Result{Outcome: messages.OutcomeOK}
	w.update(messages.Update{Phase: messages.Finished, Result: ok, Reading: &messages.Reading{Commit: "abc"}})
	f.check(<-answered)
	if result.Commit != "abc" {
		t.Errorf("got %+v", result)
	}
}
