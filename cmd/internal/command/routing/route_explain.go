package routing

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/muster/muster/cmd/internal/cli"
	"github.com/muster/muster/cmd/internal/connect"
	"github.com/muster/muster/messages"
	"github.com/muster/muster/messages/client"
	"github.com/muster/muster/policy"
)

type explainOptions struct {
	*cli.Streams
	fleet *connect.Fleet

	routingFile string
	configFile  string
	workers     []string
}

func explain(streams *cli.Streams, fleet *connect.Fleet) *cobra.Command {
	o := &explainOptions{Streams: streams, fleet: fleet}
	cmd := &cobra.Command{
		Use:   "explain",
		Short: "Say where submissions would go, and why",
		Long: `Read submissions as JSON Lines from standard input, and say where each would go, which rule
matched, and why each earlier rule did not. Nothing is submitted. A line may carry "source".
The output is JSON Lines, unless it goes to a terminal.`,
		Example: `  echo '{"text": "hi", "source": "slack"}' | muster route explain
  muster route explain --routing routing.json --workers w1,w2:gpu=a100,home < tasks.jsonl`,
		Args: cli.Arguments(),
		RunE: o.run,
	}
	cmd.Flags().StringVar(&o.routingFile, "routing", "", "use the rules in `FILE` in place of the configured ones")
	cmd.Flags().StringSliceVar(&o.workers, "workers", nil,
		"use these `NAMES` in place of a fleet: each has one slot and every agent; NAME:KEY=VALUE adds a label")
	cli.ConfigFlag(cmd, &o.configFile)
	o.fleet.Flags(cmd)
	o.JSONFlag(cmd)
	return cmd
}

func (o *explainOptions) run(cmd *cobra.Command, _ []string) error {
	x := explainer{Streams: o.Streams}
	var err error
	if cmd.Flags().Changed("workers") {
		err = x.imagine(o.workers, o.configFile)
	} else {
		err = x.observe(cmd.Context(), o.fleet, o.configFile)
	}
	if err == nil && o.routingFile != "" {
		x.settings.Routing, err = loadRouting(o.routingFile)
	}
	if err != nil {
		return err
	}
	return o.ReadJSONLines("-", x.explain)
}

// An explainer routes submissions over workers that never finish a task.
type explainer struct {
	*cli.Streams
	settings *policy.Settings
	workers  map[string]*policy.Worker
	order    []*policy.Worker // by name
	memory   *policy.Memory
	imagined bool
	tasks    int
}

// imagine makes up a fleet from the values of --workers.
func (x *explainer) imagine(specs []string, configFile string) error {
	loaded, err := cli.LoadConfig(configFile)
	if err != nil {
		return err
	}
	x.settings, x.memory, x.imagined = loaded.Settings, policy.NewMemory(), true
	x.workers = map[string]*policy.Worker{}
	for _, spec := range specs {
		parts := strings.Split(strings.TrimSpace(spec), ":")
		w := &policy.Worker{Name: parts[0], Slots: 1, Claiming: true, Labels: map[string]string{}}
		w.Home = w.Name == messages.HomeWorker
		if err := messages.CheckName(w.Name); err != nil {
			return cli.Usagef("--workers: %w", err)
		}
		for _, label := range parts[1:] {
			key, value, ok := strings.Cut(label, "=")
			if !ok {
				return cli.Usagef("--workers: write a label as %s:KEY=VALUE", w.Name)
			}
			w.Labels[key] = value
		}
		x.workers[w.Name] = w
	}
	for _, name := range slices.Sorted(maps.Keys(x.workers)) {
		x.order = append(x.order, x.workers[name])
	}
	return nil
}

// observe starts from the fleet as it is now.
func (x *explainer) observe(ctx context.Context, fleet *connect.Fleet, configFile string) error {
	if configFile != "" {
		return cli.Usagef("--config needs --workers: a fleet is explained with its lead's configuration")
	}
	return fleet.Use(ctx, func(c *client.Client) error {
		settings, view, err := liveRouting(ctx, c)
		if err != nil {
			return err
		}
		x.settings, x.memory, x.order = settings, view.Memory, view.Workers
		x.workers = map[string]*policy.Worker{}
		for _, w := range x.order {
			x.workers[w.Name] = w
		}
		return nil
	})
}

// An explanation has the fields of a task.routed event, and more.
type explanation struct {
	Task   int               `json:"n"` // which submission, from 1
	Worker messages.Nullable `json:"worker"`
	messages.Placement
	Reason  string   `json:"reason"`
	Skipped []string `json:"skipped"` // why each earlier rule did not match
}

func (x *explainer) explain(line []byte) error {
	t, err := explainedTask(line)
	if err != nil {
		return err
	}
	x.tasks++
	t.Choice = x.settings.Choose(t.Source, t.Submission)
	if x.imagined {
		agents := []string{cmp.Or(t.Choice.Agent, messages.KindEcho)}
		agents = slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(agents, maps.Keys(x.settings.Agents)))))
		for _, w := range x.order {
			w.Agents = agents
		}
	}
	for _, d := range x.settings.Decide(t, x.order, x.memory) {
		if d.Worker != "" {
			x.memory.Record(t, d.Worker, d.Placement)
			x.workers[d.Worker].Load++
		}
		x.show(explanation{x.tasks, messages.Nullable(d.Worker), d.Placement, d.Reason, x.settings.Skipped(t)})
	}
	return nil
}

// explainedTask reads a submission that may carry its source and may lack text.
func explainedTask(line []byte) (policy.Task, error) {
	parsed := messages.ParseSubmissions(line)[0]
	if textless := new(messages.Submission).Check(); parsed.Err != nil && parsed.Err.Error() == textless.Error() {
		parsed.Text = "(no text)"
		parsed.Err = parsed.Check()
	}
	if parsed.Err != nil {
		return policy.Task{}, parsed.Err
	}
	var extra struct {
		Source string `json:"source"`
	}
	if messages.Decode(line, &extra) != nil {
		return policy.Task{}, errors.New("source must be a string")
	}
	source := cmp.Or(extra.Source, messages.SourceCLI)
	if err := messages.CheckName(source); err != nil {
		return policy.Task{}, fmt.Errorf("source: %w", err)
	}
	return policy.Task{Source: source, Submission: &parsed.Submission}, nil
}

func (x *explainer) show(e explanation) {
	if x.JSON || !x.Out.Terminal {
		x.Out.JSON(e)
		return
	}
	how := ruleName(e.Placement) + ", " + e.Policy
	if e.Fallback {
		how += ", fallback"
	}
	x.Out.Printf("%d. %s (%s): %s\n", e.Task, cmp.Or(string(e.Worker), "waits"), how, e.Reason)
	for _, reason := range e.Skipped {
		x.Out.Printf("   %s\n", reason)
	}
}

func ruleName(p messages.Placement) string {
	if p.Rule == nil {
		return "no rule"
	}
	return fmt.Sprint("rule ", *p.Rule)
}
