package routing

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/muster/muster/cmd/internal/cli"
	"github.com/muster/muster/cmd/internal/display"
)

type checkOptions struct {
	*cli.Streams
}

func check(streams *cli.Streams) *cobra.Command {
	o := &checkOptions{Streams: streams}
	cmd := &cobra.Command{
		Use:   "check FILE",
		Short: "Say what is wrong with a routing file",
		Long: `Say what is wrong with a routing file, and exit 2 if anything is. A rule that can have no
effect, such as one that an earlier rule shadows, is a warning.`,
		Example: "  muster route check routing.json",
		Args:    cli.Arguments("FILE"),
		RunE:    o.run,
	}
	o.JSONFlag(cmd)
	return cmd
}

func (o *checkOptions) run(_ *cobra.Command, args []string) error {
	path := args[0]
	report := struct {
		OK       bool     `json:"ok"`
		Errors   []string `json:"errors"`
		Warnings []string `json:"warnings"`
	}{Errors: []string{}, Warnings: []string{}}
	routing, err := loadRouting(path)
	if err == nil {
		report.OK = true
		report.Warnings = routing.Warnings()
	} else {
		report.Errors = strings.Split(err.Error(), "\n")
	}
	o.Print(report, func() {
		for _, warning := range report.Warnings {
			o.Out.Printf("warning: %s: %s\n", path, warning)
		}
		if report.OK {
			o.Out.Printf("%s is valid: %s, then %s.\n", path, display.Count(len(routing.Rules), "rule"), routing.Policy)
		}
	})
	return err
}
