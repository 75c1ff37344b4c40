package format1_test

import (
	"bytes"
	"errors"
	"io"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/muster/muster/lead"
	"github.com/muster/muster/messages"
	"github.com/muster/muster/messages/client"
)

// asReleased drops from a task what the first release did not show.
func asReleased(task messages.Task) messages.Task {
	task.Actions, task.NeedsForce, task.Conversation = nil, "", nil
	task.Preset, task.Own, task.History = "", nil, slices.Clone(task.History)
	for i := range task.History {
		run := &task.History[i]
		run.Change, run.Model, run.ChargedUSD = nil, "", 0
	}
	return task
}

// asToday makes the changes to a released task that today's version intends. It takes from got what is decided anew.
func asToday(want, got messages.Task) messages.Task {
	key := string(want.Key)
	if want.Approval != nil && want.Approval.By == "forge" { // a draft has no approval
		want.Approval = nil
		if want.State == messages.Approved {
			want.State = messages.Ready
		}
	}
	if want.State == messages.Queued && got.State == messages.Verifying && strings.Contains(key, "check") {
		want.State, want.Verify.Command = got.State, "" // only its check is left to do
	}
	if strings.HasSuffix(key, "pull-same") { // a rework that changed nothing no longer erases the verdict
		want.Verify = messages.Verify{Command: "sh check.sh", Status: messages.Passed, BaseStatus: "passed"}
	}
	if key == "assigned" && want.History[0].Outcome == messages.OutcomeLost { // a run that never started is free
		want.CostUSD, want.History[0].CostUSD = new(0.0), new(0.0)
	}
	// It is routed again, or its worker is found to be gone.
	if want.State.Active() || want.Publishing || key == "stopping" || want.Text == "own-running" {
		want.Reason, want.Worker, want.Why, want.Updated = got.Reason, got.Worker, got.Why, got.Updated
	}
	want.MayHaveLanded = want.Publishing
	if strings.HasPrefix(key, "inbox-") {
		want.Created = got.Created
	}
	return want
}

// showsAsReleased compares all that the first release printed of the same data.
func (r *rig) showsAsReleased(want released) {
	r.Helper()
	if listed := must(r.operator.ListAll(r.ctx, messages.ListQuery{All: true}))(r); len(listed) != len(want.Tasks) {
		r.Errorf("%d tasks are listed, and %d were", len(listed), len(want.Tasks))
	}
	for _, old := range want.Tasks {
		task := must(r.operator.Show(r.ctx, old.ID))(r)
		got, wanted := messages.Encode(asReleased(*task)), messages.Encode(asToday(old, *task))
		if !bytes.Equal(got, wanted) {
			r.Errorf("task %s:\n got %.3000s\nwant %.3000s", old.ID, got, wanted)
		}
		if patch, has := want.Patches[old.ID]; has && r.read(task.Patch) != patch {
			r.Errorf("task %s has another patch", old.ID)
		}
	}
	for _, old := range want.Budgets.Batches {
		batches := must(r.operator.Budgets(r.ctx))(r).Batches
		i := slices.IndexFunc(batches, func(b messages.Budget) bool { return b.Name == old.Name })
		if old.Held = 0; i < 0 || !bytes.Equal(messages.Encode(batches[i]), messages.Encode(old)) {
			r.Errorf("batch %+v is not among %+v", old, batches)
		}
	}
	workers := must(r.operator.Workers(r.ctx))(r)
	same := func(a, b messages.Worker) bool {
		samePins := bytes.Equal(messages.Encode(a.Pins), messages.Encode(b.Pins))
		return a.Name == b.Name && a.Running == b.Running && a.Slots == b.Slots && samePins
	}
	if !slices.EqualFunc(workers, want.Workers, same) {
		r.Errorf("the workers are %+v, and were %+v", workers, want.Workers)
	}
}

func (r *rig) read(blob string) string {
	r.Helper()
	var data strings.Builder
	r.check(r.operator.ReadBlob(r.ctx, blob, "", &data))
	return data.String()
}

func TestMigratedTasksShowAsTheyDid(t *testing.T) {
	t.Parallel()
	r := newRig(t, "data/nats")
	for range 2 { // the second time from the new snapshot
		term := r.leads(r.startLead())
		r.showsAsReleased(r.released("data"))
		term.stop()
	}
}

func TestABackupOfFormat1IsRestoredAndBackedUpAgain(t *testing.T) {
	if testing.Short() {
		t.Skip("restores twice")
	}
	t.Parallel()
	r := newRig(t, "new")
	backup := must(os.ReadFile(r.path("fleet.backup")))(t)
	for range 2 {
		must(lead.CheckBackup(bytes.NewReader(backup)))(t)
		r.check(lead.Restore(r.ctx, r.operator.Conn(), bytes.NewReader(backup)))
		r.leads(r.startLead())
		r.showsAsReleased(r.released("backup"))
		var again bytes.Buffer
		r.check(lead.Backup(r.ctx, r.operator, nil, &again))
		r, backup = newRig(t, "new"), again.Bytes()
	}
}

func TestWhatFormat1OverwroteIsRecalledFromTheLog(t *testing.T) {
	t.Parallel()
	r := newRig(t, "data/nats")
	r.leads(r.startLead())
	for _, half := range []string{"old", "new"} {
		task := r.task(half + "-reworked")
		var statuses []messages.Status
		for _, run := range task.History {
			statuses = append(statuses, run.Change.Status)
		}
		if !slices.Equal(statuses, []messages.Status{messages.Passed, messages.CheckFailed, messages.Passed}) {
			t.Errorf("the runs of task %s have the verdicts %v", task.ID, statuses)
		}
		if patch := r.read(task.History[0].Change.Patch); !strings.Contains(patch, "+one") {
			t.Errorf("its first change is %q", patch)
		}
		if notes := task.Conversation; len(notes) != 2 || notes[0].Text != "do: echo >bad" || notes[0].By == "" {
			t.Errorf("its conversation is %+v", notes)
		}
	}

	var last uint64
	r.check(r.operator.History(r.ctx, time.Unix(1, 0), func(e *messages.Event) error {
		if last++; e.Seq != last {
			return errors.New("the history has a gap")
		}
		return nil
	}))
	if last < 900 {
		t.Errorf("the history has %d events", last)
	}
}

func TestKeysAttemptsSourcesAndRepliesSurvive(t *testing.T) {
	if testing.Short() {
		t.Skip("migrates a whole fleet")
	}
	t.Parallel()
	r := newRig(t, "data/nats")
	r.leads(r.startLead())
	submit := func(c *client.Client, s messages.Submission) *messages.Task {
		ids := must(c.IDs(r.ctx, []client.Ticket{must(c.Submit(r.ctx, s))(t)}))(t)
		return must(c.Show(r.ctx, ids[0]))(t)
	}
	for _, half := range []string{"old", "new"} {
		task := submit(r.operator, messages.Submission{Text: "x", Key: half + "-rejected"})
		if task.State != messages.Rejected {
			t.Errorf("a key has made task %s again", task.ID)
		}
		for words, s := range map[string]messages.Submission{
			"used its 2 attempts": {Text: r.task(half + "-used-1").Text},
			"already in flight":   {Text: "x", Project: "api", Item: r.item(half, "api")},
			"awaits its merge":    {Text: "x", Project: "lib", Item: r.item(half, "lib")},
		} {
			if task := submit(r.operator, s); !strings.Contains(string(task.Reason), words) {
				t.Errorf("task %s is %s (%s), and not refused as %q", task.ID, task.State, task.Reason, words)
			}
		}
	}
	if task := submit(r.connect("member.bob"), messages.Submission{Text: "hello"}); task.Tier != messages.Team {
		t.Errorf("a member has the tier %s", task.Tier)
	}

	var said []string
	err := r.connect("bridge.chat").Replies(r.ctx, func(reply *messages.Reply) error {
		said = append(said, string(reply.Key)+" "+string(reply.State)+" "+string(reply.ReplyTo))
		if reply.Key == "inbox-1" {
			return io.EOF
		}
		return nil
	})
	for _, want := range []string{
		`old-chat ready {"thread":1}`, `new-chat ready {"thread":1}`, `unanswered queued {"thread":7}`,
	} {
		if !errors.Is(err, io.EOF) || !slices.Contains(said, want) {
			t.Errorf("%q is not among %q: %v", want, said, err)
		}
	}
}

// item returns the TODO.md item that was dispatched to a project in that half of the fixture.
func (r *rig) item(half, project string) *messages.Item {
	title := map[string]string{"old": "Item one", "new": "Item two"}[half]
	query := messages.ListQuery{All: true, Project: project, Search: title}
	return must(r.operator.ListAll(r.ctx, query))(r)[0].Item
}

func TestAWorkerOfFormat1GetsNoWorkAndKeepsItsResults(t *testing.T) {
	if testing.Short() {
		t.Skip("migrates a whole fleet")
	}
	t.Parallel()
	r := newRig(t, "data/nats")
	r.leads(r.startLead())
	var session string
	r.check(r.operator.History(r.ctx, time.Unix(1, 0), func(e *messages.Event) error {
		if e.Hello != nil && e.Worker == "w1" {
			session = e.Hello.Session
		}
		return nil
	}))
	report := &messages.Report{Session: session, Updates: []messages.Update{{}}}
	if receipt := must(r.connect("worker.w1").Report(r.ctx, "w1", report))(t); session == "" || !receipt.Unknown {
		t.Errorf("session %q gets %+v", session, receipt)
	}
	workers := must(r.operator.Workers(r.ctx))(t)
	w1 := workers[slices.IndexFunc(workers, func(w messages.Worker) bool { return w.Name == "w1" })]
	if w1.State != "unfit" {
		t.Errorf("got %+v", w1)
	}
}

// formats returns the format that each stream carries.
func (r *rig) formats() (formats string) {
	for info := range must(jetstream.New(r.operator.Conn()))(r).ListStreams(r.ctx).Info() {
		formats += info.Config.Metadata["muster.format"]
	}
	return formats
}

func TestDamagedDataIsNotMigrated(t *testing.T) {
	if testing.Short() {
		t.Skip("migrates a whole fleet")
	}
	t.Parallel()
	r := newRig(t, "data/nats")
	log := must(must(jetstream.New(r.operator.Conn()))(t).Stream(r.ctx, "LOG"))(t)
	r.check(log.DeleteMsg(r.ctx, log.CachedInfo().State.LastSeq))
	if err := <-r.startLead().ended; !errors.Is(err, messages.ErrDamaged) || r.formats() != "11111" {
		t.Errorf("got %v, and the formats %s", err, r.formats())
	}
}

func TestAPublicationThatFormat1BeganTakesNoNo(t *testing.T) {
	t.Parallel()
	r := newRig(t, "data/nats")
	r.leads(r.startLead())
	publishing := slices.DeleteFunc(r.released("data").Tasks, func(task messages.Task) bool { return !task.Publishing })
	if len(publishing) == 0 {
		t.Fatal("the fixture has no publication")
	}
	for _, task := range publishing {
		if got := must(r.operator.Show(r.ctx, task.ID))(r); got.May(messages.Reject) || got.May(messages.Rework) {
			t.Errorf("task %s, whose push may have landed, allows %v", task.ID, got.Actions)
		}
	}
}
