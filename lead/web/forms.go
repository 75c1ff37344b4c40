package web

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"net/http"
	"strings"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/messages/client"
)

// maxForm holds the longest text, with each line end as the six bytes that a browser sends.
const maxForm = 6*messages.MaxText + 64<<10

// A form is what was posted, with the line ends that were typed.
type form map[string]string

func readForm(r *http.Request) (form, error) {
	r.Body = http.MaxBytesReader(nil, r.Body, maxForm)
	if err := r.ParseForm(); err != nil {
		return nil, messages.ErrInvalid.Errorf("the form cannot be read (%v); "+
			"a text may have %d KiB, so go back and shorten it", err, messages.MaxText>>10)
	}
	f := form{}
	for name := range r.PostForm {
		f[name] = strings.ReplaceAll(r.PostForm.Get(name), "\r\n", "\n")
	}
	return f, nil
}

// key is the same when a form is sent twice, and differs once it is edited or loaded again.
func (f form) key() string {
	digest := sha256.Sum256(fmt.Appendf(nil, "%q", map[string]string(f)))
	return fmt.Sprintf("%s-%x", actor, digest[:16])
}

type newView struct {
	Draft      form
	Projects   []string
	Priorities []messages.Priority
}

func (d *Dashboard) blankForm(r *http.Request) (page, error) {
	return d.newPage(r, form{"priority": string(messages.Normal), "nonce": rand.Text()}), nil
}

func (d *Dashboard) newPage(r *http.Request, draft form) page {
	projects, _ := d.client.Projects(r.Context()) // a draft is worth more than the list
	return page{template: "new", Title: "New task", Tab: "new", Data: newView{
		Draft: draft, Projects: including(append(projects, messages.NoProject), draft["project"]),
		Priorities: messages.Priorities,
	}}
}

func (d *Dashboard) submit(r *http.Request) (page, error) {
	f, err := readForm(r)
	if err != nil {
		return page{}, err
	}
	ticket, err := d.client.Submit(r.Context(), messages.Submission{
		Text: f["text"], Key: f.key(), Project: f["project"], Priority: messages.Priority(f["priority"]),
		Agent: strings.TrimSpace(f["agent"]), Preset: strings.TrimSpace(f["preset"]),
	})
	var ids []string
	if err == nil {
		ids, err = d.client.IDs(r.Context(), []client.Ticket{ticket})
	}
	if err != nil {
		return d.newPage(r, f).with(err), nil
	}
	return page{redirect: "/tasks/" + ids[0]}, nil
}

// actions are what the buttons of a task's page do.
var actions = map[string]messages.Command{
	"approve":         {Verb: messages.Approve},
	"approve-publish": {Verb: messages.Approve, Publish: true},
	"publish":         {Verb: messages.Approve, Publish: true}, // unlike messages.Publish, it names a tree
	"rework":          {Verb: messages.Rework},
	"reply":           {Verb: messages.Rework}, // to an agent that works or asks, whatever its change is by now
	"recheck":         {Verb: messages.CheckAgain},
	"pick":            {Verb: messages.Pick}, // followed by the number of a run
	"reject":          {Verb: messages.Reject},
	"discard":         {Verb: messages.Discard},
	"cancel":          {Verb: messages.Cancel},
}

// decide carries out a button's action, if the task still has the tree that its page showed.
func (d *Dashboard) decide(r *http.Request) (page, error) {
	f, err := readForm(r)
	if err != nil {
		return page{}, err
	}
	task, err := d.client.Show(r.Context(), r.PathValue("id"))
	if err != nil {
		return page{}, err
	}
	action, run, _ := strings.Cut(f["action"], " ")
	command, known := actions[action]
	command.Task, command.Tree, command.Run = task.ID, f["tree"], int(number(run))
	command.Feedback, command.Key = f["feedback"], f.key()
	// The tick is for approving. With a rejection, force would close a push that may have landed.
	command.Force = command.Verb == messages.Approve && f["force"] != ""
	if action == "reply" {
		command.Tree = ""
	}
	var effect messages.Effect
	switch {
	case !known, command.Verb == messages.Approve && command.Tree == "":
		err = messages.ErrInvalid.Errorf("the form names no action, or no tree to approve")
	// The lead compares too, but to it no tree means any.
	case command.Verb != messages.Cancel && action != "reply" && command.Tree != string(task.Tree):
		err = messages.ErrRefused.Errorf("nothing was done: the change is no longer the one that you were shown. " +
			"The new one is below")
	default:
		effect, err = d.client.Do(r.Context(), command)
	}
	if err == nil {
		// A reply to a task that has become final meanwhile starts a new one.
		return page{redirect: "/tasks/" + cmp.Or(effect.Task, task).ID}, nil
	}
	p, pageErr := d.taskPage(r.Context(), task, f["feedback"])
	return p.with(err), pageErr
}
