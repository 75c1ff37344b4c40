package flow_test

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/muster/muster/lead/config"
	"github.com/muster/muster/messages"
	"github.com/muster/muster/policy"
	"github.com/muster/muster/policy/flow"
)

var update = flag.Bool("update", false, "rewrite the expected output in testdata")

// TestScenarios runs testdata/*.txt. A line that starts with "$ " is a command. The
// lines after it are its output, but for blank ones and # comments: the events
// that the flow recorded, and after "=" where the task stands and what is due.
//
//	settings YAML            muster.yaml, on one line
//	submit [own] [NAME...]   a new task, with those candidates; "own" is one of `muster run`
//	take                     a worker takes the due step, and its assignment is shown
//	checkpoint TREE [FLAG]   the open run stores its work so far
//	end WORD... [: REASON]   the oldest open step ends, or else the due one; see (*scenario).result
//	VERB WORD... [: TEXT]    a person's command; see (*scenario).command
//	forge WORD...            the pull request is read; see (*scenario).forge
//	delegate WORKER
//	skip                     the due step can have no worker
//	switch                   it can have none, but its preset's fallback can
//	show                     the task's changes, attempts and actions
//	blobs NAME...            those of them that are no longer needed
func TestScenarios(t *testing.T) {
	paths, _ := filepath.Glob("testdata/*.txt")
	if len(paths) == 0 {
		t.Fatal("no scenarios")
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			want, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			s := &scenario{t: t}
			lines := strings.Split(string(want), "\n")
			for _, line := range lines {
				if command, is := strings.CutPrefix(line, "$ "); is {
					s.say("%s", line)
					s.do(command)
				} else if line == "" || line[0] == '#' {
					s.say("%s", line)
				}
			}
			if *update {
				s.must(os.WriteFile(path, []byte(strings.Join(s.out, "\n")), 0o600))
				return
			}
			for i, line := range lines {
				if i >= len(s.out) || s.out[i] != line {
					t.Fatalf("%s:%d:\n got %q\nwant %q", path, i+1, s.out[i:min(i+1, len(s.out))], line)
				}
			}
		})
	}
}

// A scenario stands in for the lead, with one task and one worker.
type scenario struct {
	t     *testing.T
	fleet *policy.Settings
	task  *flow.Task
	out   []string
}

var now = time.Unix(1e9, 0).UTC()

func (s *scenario) say(format string, args ...any) {
	s.out = append(s.out, fmt.Sprintf(format, args...))
}

func (s *scenario) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *scenario) settings() *policy.Settings {
	if s.task.Local() {
		return s.fleet.Own(s.task.Request.Own, "")
	}
	return s.fleet
}

func (s *scenario) do(line string) {
	name, rest, _ := strings.Cut(line, " ")
	before, text, _ := strings.Cut(rest, ": ")
	words := strings.Fields(before)
	switch name {
	case "settings":
		s.configure(rest)
	case "submit":
		s.submit(words)
	case "take":
		s.describe(s.assign())
	case "checkpoint":
		run := s.take()
		c := change(words[0], run.Run)
		c.Checkpoint = len(words[0])
		for _, name := range words[1:] {
			c.Flags = append(c.Flags, messages.Flag{Name: name})
		}
		s.apply(messages.Event{Type: messages.RunCheckpointed, Step: run.Number, Checkpoint: c})
	case "end":
		s.end(words, text)
	case "forge":
		s.forge(words)
	case "delegate":
		s.apply(messages.Event{Type: messages.TaskDelegated, Worker: words[0]})
	case "skip":
		s.record([]messages.Event{flow.GiveUp(s.task, s.settings(), "no worker has its agent")})
	case "switch":
		s.fallBack()
	case "show":
		s.show()
		return
	case "blobs":
		for _, blob := range words {
			if !s.task.Needs("task.1." + blob) {
				s.say("%s can go", blob)
			}
		}
		return
	default:
		s.command(messages.Verb(name), words, text)
	}
	if s.task != nil && name != "take" {
		s.advance()
	}
}

func (s *scenario) fallBack() {
	due := flow.Next(s.task, s.settings()).Due
	choice, _ := s.settings().Fallback(*cmp.Or(due.Choice, &s.task.Choice))
	s.record([]messages.Event{due.Switch(choice, "no worker has its agent")})
}

func (s *scenario) configure(yaml string) {
	path := filepath.Join(s.t.TempDir(), "muster.yaml")
	s.must(os.WriteFile(path, []byte(yaml), 0o600))
	c, err := config.Load(path, config.Options{})
	s.must(err)
	s.fleet, c.Settings.Digest = c.Settings, c.Digest
	if s.task != nil && s.task.State().Final() {
		s.task = nil
	}
}

func (s *scenario) submit(words []string) {
	own := slices.Contains(words, "own")
	request := &messages.Request{Submission: messages.Submission{Text: "Fix it", Tier: messages.Team}}
	request.Candidates = slices.DeleteFunc(words, func(word string) bool { return word == "own" })
	choice, err := s.fleet.Admit(messages.SourceCLI, &request.Submission)
	s.must(err)
	if own {
		choice.Agent = "codex"
		plan, err := s.fleet.Plan(choice)
		s.must(err)
		request.Own = &messages.OwnRun{Worker: "run-1", Plan: *plan}
	}
	s.task = new(flow.New(&messages.Event{Type: messages.TaskAccepted, Task: "1", Source: messages.SourceCLI, Request: request, Choice: &choice}))
}

// apply passes the task through JSON each time, as a snapshot would.
func (s *scenario) apply(e messages.Event) {
	e.Time = now
	s.task.Apply(&e)
	stored := messages.Encode(s.task)
	s.task = new(flow.Task)
	s.must(messages.Decode(stored, s.task))
}

func (s *scenario) record(events []messages.Event) {
	for _, e := range events {
		s.say("%s", strings.TrimSuffix(string(e.Type)+": "+e.Reason, ": "))
		s.apply(e)
	}
}

func (s *scenario) advance() {
	next := flow.Next(s.task, s.settings())
	for ; next.Record != nil; next = flow.Next(s.task, s.settings()) {
		s.record(next.Record)
	}
	line := "= " + string(next.State)
	if open := s.task.LastOpen(); open != nil && s.task.Withdrawn(open) {
		line += ", its " + string(open.Kind) + " is told to stop"
	}
	if due := next.Due; due.Trouble != "" {
		line += fmt.Sprintf(", %s is due in %s", due.Kind, due.NotBefore.Sub(now))
	} else if due.Kind != "" {
		line += fmt.Sprintf(", %s is due", due.Kind)
	}
	if next.Due.Candidate > 0 {
		line += fmt.Sprint(" for candidate ", next.Due.Candidate)
	}
	if next.Due.Budget > 0 {
		line += fmt.Sprintf(" with $%.2f", next.Due.Budget.USD())
	}
	s.say("%s", line)
}

func number(text string) int {
	n, _ := strconv.Atoi(text)
	return n
}

// command reads "force", "publish", "own", run=N, tree=TREE, change=TREE and as=TIER. With no tier, an operator gives it.
func (s *scenario) command(verb messages.Verb, words []string, text string) {
	who, c := flow.Operator("ann"), &messages.Command{Verb: verb, Feedback: text}
	for _, word := range words {
		switch key, value, _ := strings.Cut(word, "="); key {
		case "force":
			c.Force = true
		case "publish":
			c.Publish = true
		case "own":
			c.Own = "run-1"
		case "run":
			c.Run = number(value)
		case "tree":
			c.Tree = value
		case "change":
			c.Change = change(value, 0)
			c.Change.Foreign = messages.UploadPrefix + "x.patch"
		case "as":
			who = flow.Caller{Name: "bob", Source: "bob", Tier: messages.Tier(value)}
		default:
			s.t.Fatalf("unknown word %q", word)
		}
	}
	events, err := flow.Command(s.task, s.settings(), who, c)
	if err != nil {
		s.say("refused: %v", err)
	}
	s.record(events)
}

func (s *scenario) show() {
	v := s.task.View()
	for _, run := range v.History {
		if c := run.Change; c != nil {
			s.say("run %d: %s, %s %v%s", run.Number, c.Tree, c.Status, c.Flags, map[bool]string{true: ", current"}[c.Current])
		}
	}
	for _, c := range v.Candidates {
		s.say("%s", strings.TrimSpace(fmt.Sprintf("%d. %s (run %d) %s", c.Rank, c.Name, c.Run, c.Reason)))
	}
	if v.Question != "" {
		s.say("asks %q", v.Question)
	}
	line := fmt.Sprintf("attempts %d, actions %v", v.Attempts, flow.Actions(s.task, s.settings(), flow.Operator("ann")))
	if v.Approval != nil {
		line += ", " + v.Approval.Tree + " is approved"
	}
	if v.MayHaveLanded {
		line += ", may have landed"
	}
	s.say("%s", line)
}
