// Package tasks holds the commands that make tasks and look at them.
package tasks

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/muster/muster/cmd/internal/cli"
	"github.com/muster/muster/cmd/internal/connect"
	"github.com/muster/muster/cmd/internal/watch"
	"github.com/muster/muster/messages"
	"github.com/muster/muster/messages/client"
)

// A textField is a field of a submission that is plain text, with its flag.
type textField struct {
	value       *string
	flag, usage string
}

func textFields(s *messages.Submission) []textField {
	return []textField{
		{&s.Agent, "agent", "the agent's `NAME`"},
		{&s.Model, "model", "the model's `NAME`"},
		{&s.Preset, "preset", "the preset's `NAME`"},
		{(*string)(&s.Priority), "priority", "`LEVEL`: urgent, normal or low"},
		{&s.Key, "key", "your own `ID`: the same one again is the same task"},
		{(*string)(&s.Tier), "access-tier", "`TIER`: owner, team, guest or ambient"},
		{&s.Target, "target-worker", "the `WORKER` that should take it"},
		{&s.Channel, "channel", "the `ID` of the channel that it comes from"},
		{&s.Sender, "user", "the `ID` of the person who asks"},
		{&s.RoomName, "room-name", "the `NAME` of the room that it comes from"},
		{&s.InteractionType, "interaction-type", "a `TYPE` for routing; self_reflective makes it routine"},
	}
}

type submitFlags struct {
	fields      messages.Submission
	unit        messages.Unit
	batch       batchFlags
	projects    []string
	allProjects bool
	file        string
	attachments cli.Attachments
	wait        bool
}

// isCampaign reports whether the text goes to several projects.
func (f *submitFlags) isCampaign() bool { return f.allProjects || len(f.projects) > 1 }

type submitOptions struct {
	*cli.Streams
	fleet   *connect.Fleet
	watcher *watch.Watcher

	flags submitFlags
}

// Submit returns `muster submit`.
func Submit(streams *cli.Streams, fleet *connect.Fleet, watcher *watch.Watcher) *cobra.Command {
	o := &submitOptions{Streams: streams, fleet: fleet, watcher: watcher}
	cmd := &cobra.Command{
		Use:   "submit TEXT|-",
		Short: "Give the fleet a task, and print its id",
		Long: `Give the fleet a task, and print its id. If no fleet is running, the task waits for muster up.

With --file, each line is one submission in JSON, and one id is printed for each. If a line is
bad, it is named and nothing is sent. With --wait, Ctrl-C stops the waiting and not the tasks.`,
		Example: `  muster submit "fix the flaky login test" --project api
  muster submit "match this design" --attach mock.png --candidates claude,codex,cheap
  muster submit "use the new endpoint in the client" --after 42
  git log -5 | muster submit - --project none --wait
  muster submit --file tasks.jsonl --batch nightly --batch-budget 40 --max-parallel 4
  muster submit "move to Go 1.26" --project api,web,cli`,
		Args: func(cmd *cobra.Command, args []string) error {
			if o.flags.file != "" && len(args) > 0 {
				return errors.New("give TEXT or --file, not both")
			} else if o.flags.file != "" {
				return nil
			}
			return cli.Arguments("TEXT")(cmd, args)
		},
		RunE: o.run,
	}
	flags := cmd.Flags()
	usage := "the project's `NAME`, or none to only ask; with a,b,c each gets the task, in one batch"
	flags.Func("project", usage, func(text string) error {
		named := slices.Concat(o.flags.projects, cli.CommaList(text))
		o.flags.projects = slices.Compact(slices.Sorted(slices.Values(named)))
		return nil
	})
	flags.BoolVar(&o.flags.allProjects, "all-projects", false, "give every project the task, in one batch")
	o.flags.batch.add(cmd)
	for _, field := range textFields(&o.flags.fields) {
		flags.StringVar(field.value, field.flag, "", field.usage)
	}
	cli.CandidatesFlag(cmd, &o.flags.fields.Candidates)
	flags.Func("after", "build on the task with this `ID`, without waiting for its approval; may be repeated",
		func(text string) error {
			if len(cli.CommaList(text)) == 0 {
				return errors.New("name a task, such as 42")
			}
			o.flags.fields.After = append(o.flags.fields.After, cli.CommaList(text)...)
			return nil
		})
	o.flags.attachments.Flag(cmd)
	flags.BoolVar(&o.flags.fields.FanOut, "fan-out", false, "run one copy on each permitted worker")
	flags.StringVar(&o.flags.unit.Instance, "unit-instance", "", "the `ID` of the workflow instance that it serves")
	flags.StringVar(&o.flags.unit.Root, "unit-root", "", "the `ID` of that workflow unit's root")
	flags.Func("reply-to", "any `JSON`, handed back in replies", func(text string) error {
		return json.Unmarshal([]byte(text), &o.flags.fields.ReplyTo)
	})
	flags.StringVar(&o.flags.file, "file", "",
		"submit each line of a JSON Lines `FILE`, or of - for standard input; flags fill in what a line leaves out")
	flags.BoolVar(&o.flags.wait, "wait", false, "wait for the result, print it, and exit as run does")
	cmd.MarkFlagsMutuallyExclusive("file", "key")
	cmd.MarkFlagsMutuallyExclusive("candidates", "agent")
	cmd.MarkFlagsMutuallyExclusive("candidates", "model")
	cmd.MarkFlagsMutuallyExclusive("project", "all-projects")
	cmd.MarkFlagsRequiredTogether("unit-instance", "unit-root")
	o.fleet.Flags(cmd)
	o.JSONFlag(cmd)
	return cmd
}

func (o *submitOptions) run(cmd *cobra.Command, args []string) error {
	if o.flags.isCampaign() {
		o.flags.batch.together()
	} else if len(o.flags.projects) == 1 {
		o.flags.fields.Project = o.flags.projects[0]
	}
	submissions, err := o.submissions(args)
	if err != nil {
		return err
	}
	return o.fleet.Use(cmd.Context(), func(c *client.Client) error { return o.submit(cmd.Context(), c, submissions) })
}

// submissions reads and checks all that is to be sent.
func (o *submitOptions) submissions(args []string) (all []messages.Submission, err error) {
	f := &o.flags
	if f.file == "" {
		var s messages.Submission
		if s.Text, err = o.TaskText(args[0]); err != nil {
			return nil, err
		}
		if err := f.complete(&s); err != nil {
			return nil, cli.Usage(cli.WithAdvice(err, "See `muster submit --help`."))
		}
		return []messages.Submission{s}, nil
	}
	err = o.ReadJSONLines(f.file, func(line []byte) error {
		parsed := messages.ParseSubmissions(line)[0] // a line is one object
		err := cmp.Or(parsed.Err, f.complete(&parsed.Submission))
		all = append(all, parsed.Submission)
		return err
	})
	if err != nil {
		return nil, cli.WithAdvice(err, "Nothing was submitted.")
	} else if len(all) == 0 {
		return nil, cli.Usagef(`%s holds no task; write one on each line, such as {"text": "fix the failing test"}`,
			f.file)
	}
	markKeys(all)
	if _, err := sendingOrder(all); err != nil {
		return nil, cli.Usage(cli.WithAdvice(err, "Nothing was submitted."))
	}
	return all, nil
}

// complete fills in what s leaves out from the flags, and checks the whole.
func (f *submitFlags) complete(s *messages.Submission) error {
	given := textFields(&f.fields)
	for i, field := range textFields(s) {
		*field.value = cmp.Or(*field.value, *given[i].value)
	}
	s.Priority = messages.Priority(strings.ToLower(string(s.Priority)))
	s.Tier = messages.Tier(strings.ToLower(string(s.Tier)))
	s.Project, s.FanOut = cmp.Or(s.Project, f.fields.Project), s.FanOut || f.fields.FanOut
	f.batch.fill(s)
	if s.Unit == nil && f.unit != (messages.Unit{}) {
		s.Unit = &f.unit
	}
	if len(s.Candidates) == 0 {
		s.Candidates = f.fields.Candidates
	}
	if len(s.After) == 0 {
		s.After = f.fields.After
	}
	if s.ReplyTo == nil {
		s.ReplyTo = f.fields.ReplyTo
	}
	return s.Check()
}

func (o *submitOptions) submit(ctx context.Context, c *client.Client, submissions []messages.Submission) (err error) {
	f := &o.flags
	attached, err := f.attachments.Upload(ctx, c)
	if err != nil {
		return err
	}
	for i := range submissions {
		if len(submissions[i].Attachments) == 0 {
			submissions[i].Attachments = attached
		}
	}
	if f.isCampaign() {
		if submissions, err = campaign(ctx, c, f.projects, submissions); err != nil {
			return err
		}
	}
	return sender{o.Streams, o.fleet, o.watcher}.send(ctx, c, submissions, f.file != "" || f.isCampaign(), f.wait)
}
