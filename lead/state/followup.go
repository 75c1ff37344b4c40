package state

import (
	"cmp"
	"slices"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/policy/flow"
)

// maxEarlier is about the most bytes of a final task's conversation that its follow-up is given. The latest are kept.
const maxEarlier = 96 << 10

// FollowUp starts a new task from a reply to a final one, and returns its id. It has
// that task's project, agent, conversation and unpublished work, and is admitted
// as a submission of the caller's would be. old is its view, with its whole text.
// Recall what BuildsOn returns first.
func (in *Intake) FollowUp(who flow.Caller, old *messages.Task, c *messages.Command) (id string, err error) {
	if err := flow.CheckReply(c); err != nil {
		return "", err
	}
	if c.Key != "" && slices.ContainsFunc(old.Conversation, func(n messages.Note) bool { return n.Key == c.Key }) {
		return old.ID, nil // it took that reply before it ended
	}
	request := followUp(old, c)
	if id, repeat := in.TaskOfKey(who.Source, request.Key); repeat {
		return id, nil
	}
	request.Sender = who.Sender
	if who.Source == messages.SourceForge {
		request.Issue = &messages.IssueRef{Number: old.Issue, Heard: []string{c.Key}}
	}
	if _, known := in.settings.Presets[request.Preset]; !known {
		request.Preset = ""
	}
	switch {
	case old.Own != nil && !who.Operator:
		return "", messages.ErrRefused.Errorf("task %s came from `muster run`, so only an operator can follow it up", old.ID)
	case old.Own != nil && in.fleet.own(c.Own) == nil:
		return "", messages.ErrNoWorker.Errorf("task %s came from `muster run`, so only a command on that machine can follow it up", old.ID)
	case old.Own != nil:
		request.Own = new(*settingsIn(who, c, old.ID, old.Own))
		request.Own.Worker, request.Preset = c.Own, old.Preset
	case who.Sender != "":
		request.Tier, request.Channel, request.ReplyTo = who.Tier, old.Channel, c.ReplyTo
	}
	if len(request.ReplyTo) > messages.MaxReplyTo {
		return "", messages.ErrInvalid.Errorf("reply_to may have %d bytes", messages.MaxReplyTo)
	}
	request.After = BuildsOn(old)
	footings, _ := in.ground(who.Source, request)
	choice, err := in.admit(who.Source, request)
	if err = cmp.Or(err, in.rates.Take(in.settings, who.Source, who.Sender, in.now)); err != nil {
		return "", messages.ErrRefused.Errorf("%v", err)
	}
	e := messages.Event{Type: messages.TaskAccepted, Source: who.Source, Key: request.Key, Request: request, Choice: choice}
	return in.add(e, footings...).ID, nil
}

// BuildsOn returns the tasks that the follow-up of a final one builds on: that one, if it is
// on a branch of its own, and else those under it that the project's branch may lack.
func BuildsOn(old *messages.Task) []string {
	switch {
	case old.Own != nil:
		return nil
	case awaitsMerge(old):
		return []string{old.ID}
	default:
		return unlandedUnder(old)
	}
}

// awaitsMerge reports whether a task was published to a branch of its own, of which muster hears no more.
func awaitsMerge(v *messages.Task) bool {
	return v.State == messages.Shipped && v.Published.OnOwnBranch()
}

func followUp(old *messages.Task, c *messages.Command) *messages.Request {
	r := &messages.Request{Follows: old.ID, Submission: messages.Submission{
		Text: c.Feedback, Attachments: c.Attachments, Priority: old.Priority,
		Project: cmp.Or(string(old.Project), messages.NoProject), Agent: string(old.Agent), Model: string(old.Model),
		Retry: true, // "yes, do that" is no request whose attempts could be counted
	}}
	if c.Key != "" { // it tells apart the replies to one task, and not all that its source sends
		r.Key = "reply:" + old.ID + ":" + c.Key
	}
	for _, run := range old.History {
		if run.Agent == r.Agent {
			r.Preset = run.Preset
		}
	}
	asked := messages.Note{
		Kind: messages.NoteRequest, By: cmp.Or(old.Sender, old.Source), Time: old.Created,
		Text: messages.Head(old.Text, messages.MaxFeedback), Attachments: old.Attachments,
	}
	// Its request comes after what it had itself taken over.
	first := slices.IndexFunc(old.Conversation, func(n messages.Note) bool { return old.Follows == "" || n.Time.After(old.Created) })
	if first < 0 {
		first = len(old.Conversation)
	}
	r.Earlier = slices.Insert(slices.Clone(old.Conversation), first, asked)
	if old.Answer != "" {
		answer := messages.Head(string(old.Answer), messages.MaxFeedback)
		r.Earlier = append(r.Earlier, messages.Note{Kind: messages.NoteResult, By: r.Agent, Time: old.Updated, Text: answer})
	}
	size := 0
	for i, note := range slices.Backward(r.Earlier) {
		if size += len(note.Text) + messages.MaxField*(1+3*len(note.Attachments)); size > maxEarlier {
			r.Earlier = r.Earlier[i+1:]
			break
		}
	}
	r.From = workOf(old)
	return r
}

// workOf returns the change that a follow-up takes over as its own, or nil. No task can
// build on one of `muster run`, so that one's is taken over even from its branch.
func workOf(old *messages.Task) *messages.Change {
	published := old.State == messages.Shipped || old.State == messages.Merged
	if old.Patch == "" || published && (old.Own == nil || !awaitsMerge(old)) {
		return nil
	}
	return &messages.Change{
		Base: string(old.Base), Root: old.Root, Tree: string(old.Tree), Stat: *cmp.Or(old.Stat, &messages.Stat{}),
		Foreign: old.Patch, PatchSum: old.PatchSum, Flags: old.FlagDetails,
		OnPull: old.Published != nil && old.Published.Pull != nil && old.Runs > 1,
	}
}
