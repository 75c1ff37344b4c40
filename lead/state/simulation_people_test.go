package state_test

import (
	"fmt"
	"slices"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/policy"
	"github.com/muster/muster/policy/flow"
)

const batchBudget, dailyBudget = 9, 40

var (
	publishModes = []string{"push", "push", "pr", "pr, review: forge", "branch"}
	channels     = []string{"a", "b"}
)

// A simulatedConfig is what people edit in muster.yaml.
type simulatedConfig struct {
	verify, publish, model string
	runBudget              int
	reviewer               bool
	dropped                bool // the project is gone
}

func (c *simulatedConfig) edit(s *simulation) {
	// A reply that a replay makes under other settings may name another worker. These count as sent.
	s.replied = uint64(len(s.log))
	s.Replies.Sent(s.replied)
	c.dropped = false
	switch s.rand.IntN(9) {
	case 0, 1, 2:
		c.verify = pick(s, "test", "lint")
	case 3, 4:
		c.publish = pick(s, publishModes...)
	case 5:
		c.model = pick(s, "big", "bigger")
	case 6:
		c.runBudget = 2 + s.rand.IntN(2)
	case 7:
		c.reviewer = !c.reviewer
	default:
		c.dropped = true
	}
}

func (c simulatedConfig) digest() string { return fmt.Sprint(c) }

var loaded = map[simulatedConfig]*policy.Settings{}

func (c simulatedConfig) load(s *simulation) *policy.Settings {
	var reviewer string
	if c.reviewer {
		reviewer = ", reviewer: critic"
	}
	project := fmt.Sprintf("api: {repo: /api, verify: %s, publish: %s%s}", c.verify, c.publish, reviewer)
	if c.dropped {
		project = ""
	}
	if loaded[c] == nil {
		loaded[c] = load(s, fmt.Sprintf(`
admit: [owner, team, guest]
projects: {%s}
agents: {plain: {command: [codex], free: true}}
sources: {chat: {default_tier: team, review: true}, guest: {default_tier: guest}}
presets:
  cheap: {agent: codex, mend: 1, escalate: rare}
  rare: {agent: claude, mend: 1, escalate: strong, fallback: strong}
  strong: {agent: codex, model: %s}
  quick: {agent: codex, mend: 0, escalate: several}
  several: {candidates: [quick, rare], mend: 1, escalate: strong}
  critic: {agent: claude, fallback: strong}
limits: {run_budget: %d, batch_budget: %d, daily_budget: %d}
routing:
  allow_delegation: true
  rules:
    - {match: {access_tier: guest}, only: w3}
    - {match: {room_name: docs}, exclude: w1, policy: round-robin}
`, project, c.model, c.runBudget, batchBudget, dailyBudget)).Settings
	}
	return loaded[c]
}

func (s *simulation) submitAny() {
	batch := pick(s, "", "", "b1", "b2")
	submission := messages.Submission{
		Text: fmt.Sprint(s.rand.IntN(200)), Key: fmt.Sprint(s.rand.IntN(400)),
		Batch: batch, MaxParallel: len(batch) * 3 / 2,
		Preset: pick(s, "", "cheap", "cheap", "rare", "quick", "several"), Agent: pick(s, "", "", "echo"),
		Project:  pick(s, "", "", "", "", messages.NoProject),
		Priority: pick(s, messages.Priorities...), Tier: pick(s, "", "", messages.Team, messages.Guest),
		Channel: pick(s, "", "a", "b"), RoomName: pick(s, "", "", "docs"), Target: pick(s, "", "", "", "w1", "w9"),
	}
	submission.FanOut = submission.Target == "" && s.oneIn(15)
	if !submission.FanOut && s.oneIn(4) {
		submission.Agent, submission.Preset = "", ""
		for range 2 + s.rand.IntN(2) {
			submission.Candidates = append(submission.Candidates, pick(s, "codex", "cheap", "strong", "rare"))
		}
	}
	if s.oneIn(8) {
		submission.Item = &messages.Item{Title: pick(s, "one", "two"), Line: 1}
	}
	if s.oneIn(5) {
		s.buildOnOthers(&submission)
	}
	s.Intake.Submit(pick(s, "cli", "cli", "chat", "ann"), &messages.Request{Submission: submission}, s.now, nil)
}

// bringWorker starts the worker of a command, or returns one that runs.
func (s *simulation) bringWorker() string {
	if last := s.workers[len(s.workers)-1]; last.own && s.oneIn(2) {
		return last.name
	} else if last.own {
		last.kill()
	}
	return s.startWorker(s.unique(messages.OwnPrefix)).name
}

// runOwn is `muster run`.
func (s *simulation) runOwn() {
	plan := messages.Plan{
		Project: &messages.Project{Name: "local", Repo: "/local", Verify: "test"},
		Agent:   s.settings.Agents["codex"], Limits: s.settings.Limits.Limits,
	}
	own := &messages.OwnRun{Worker: s.bringWorker(), Plan: plan, Reviewer: pick(s, "", "b")}
	own.Presets = map[string]messages.Preset{"a": {Agent: "codex", Escalate: pick(s, "", "b")}, "b": {Agent: "codex"}}
	submission := messages.Submission{Text: "own", Own: own, Preset: "a", Candidates: pick(s, nil, nil, []string{"a", "b"})}
	s.Intake.Submit("cli", &messages.Request{Submission: submission}, s.now, nil)
}

func (s *simulation) administer(worker string) {
	_ = s.Admin.Do("operator", &messages.Command{ // many are refused
		Verb: pick(s, messages.Delegate, messages.Delegate, messages.Pause, messages.Resume, messages.Resume,
			messages.SetPin, messages.Unpin, messages.SetBudget),
		Task: fmt.Sprint(s.lastID() - s.rand.IntN(4)), Worker: worker,
		Pin:   &messages.Pin{Channel: pick(s, channels...), Workers: []string{worker}, Dedicated: s.oneIn(4)},
		Raise: &messages.Raise{Batch: pick(s, "", "b1"), USD: float64(5 + s.rand.IntN(60))},
	})
	request := &messages.ReadRequest{ID: s.unique("r"), Project: "api"}
	request.Kind = pick(s, messages.StepTodo, messages.StepPreflight)
	_ = s.Readings.Ask(flow.Operator("operator"), request, "")
}

var noes = []messages.Verb{messages.Reject, messages.Discard, messages.Cancel, messages.Rework}

// decideAny has somebody give a command about a task. They prefer those that await them, or are being published.
func (s *simulation) decideAny() {
	open := s.openTasks()
	if len(open) == 0 {
		return
	}
	for _, task := range open {
		if task.Approval != nil && s.audit.patches[string(task.Tree)] != s.audit.tasks[task.ID].approved {
			s.audit.fail(task.ID, "its approval has outlasted the patch that was approved")
		}
	}
	task := pick(s, open...)
	for i := 0; i < 4 && task.State.Active(); i++ {
		task = pick(s, open...)
	}
	c := &messages.Command{
		Verb: pick(s, messages.Approve, messages.Approve, messages.Approve, messages.Approve, messages.Publish,
			messages.Rework, messages.Rework, messages.Pick, messages.Pick, messages.CheckAgain, messages.Amend,
			pick(s, noes...)),
		Task: task.ID, Force: s.oneIn(2), Run: 1 + s.rand.IntN(task.Runs+1),
	}
	if task.Publishing && s.oneIn(2) {
		c.Verb = pick(s, noes...)
	} else if task.Approval != nil && s.oneIn(2) {
		c.Verb = pick(s, messages.CheckAgain, messages.Pick, messages.Publish)
	}
	switch c.Verb {
	case messages.Rework:
		s.reply(c)
	case messages.Amend:
		c.Change = s.amendment()
	}
	c.Publish = c.Verb == messages.Approve && !s.oneIn(3)
	who := pick(s, flow.Operator("operator"), flow.Operator("operator"), s.Views.Member("ann"), s.Views.Member("guest"))
	if local := s.audit.tasks[task.ID].request.Own != nil; who.Operator && (local || s.passing || s.oneIn(10)) {
		c.Own = s.bringWorker()
	}
	s.settle()
	if shown := s.Views.Show(who, task.ID); !shown.State.Final() {
		s.decide(who, c, shown)
	}
}

func (s *simulation) decide(who flow.Caller, c *messages.Command, shown *messages.Task) {
	before := s.Seq()
	err := s.Commands.Do(who, c)
	no := slices.Contains(noes, c.Verb)
	if err != nil && no && shown.MayHaveLanded {
		s.audit.seen["a no came too late"]++
	}
	if err != nil && s.Seq() != before {
		s.audit.fail(c.Task, "%s is refused, and has an effect: %v", c.Verb, err)
	}
	if s.Seq() == before {
		return
	}
	// Actions leave out what only force or a command's worker makes possible, and picking the current change.
	offered := shown.May(c.Verb) || c.Publish && shown.May(messages.Publish) ||
		c.Own != "" || no && c.Force && shown.MayHaveLanded ||
		c.Verb == messages.Pick && (shown.State == messages.Failed || shown.Verify.Outdated || shown.State == messages.Asked)
	switch {
	case !offered:
		s.audit.fail(c.Task, "%s may %s, and is offered only %v", who.Name, c.Verb, shown.Actions)
	case who.Name == "guest":
		s.audit.fail(c.Task, "a guest may %s", c.Verb)
	case no && shown.MayHaveLanded && !who.Operator:
		s.audit.fail(c.Task, "%s, who is no owner, closes it while it may land", who.Name)
	case c.Verb != messages.Approve || shown.Approval != nil:
	case shown.Verify.Outdated:
		s.audit.fail(c.Task, "it is approved on the verdict of an earlier check")
	case !c.Force && (shown.Verify.Status == messages.CheckFailed || shown.Verify.Status == messages.Unable):
		s.audit.fail(c.Task, "it is approved without force, though its check is %s", shown.Verify.Status)
	}
}
