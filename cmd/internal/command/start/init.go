package start

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/spf13/cobra"

	"github.com/muster/muster/cmd/internal/cli"
	"github.com/muster/muster/cmd/internal/connect"
	"github.com/muster/muster/cmd/internal/display"
	"github.com/muster/muster/cmd/internal/own"
	"github.com/muster/muster/git"
	"github.com/muster/muster/messages"
	"github.com/muster/muster/worker/check/detect"
	"github.com/muster/muster/worker/check/roles"
)

const starter = `projects:
  %s:
    repo: %s
    # verify: make test   # the check of every change; without this, it is detected
    publish: branch       # what approval leads to: branch, push or pr
    # issues: muster      # an issue becomes a task when someone with write access gives it this label
    # follow: true        # rework a pull request unasked when it conflicts, fails CI or is asked to change

limits:                   # in US dollars
  run_budget: 5
  batch_budget: 25
  daily_budget: 50        # for each day, in UTC
`

type initOptions struct {
	*cli.Streams
	fleet *connect.Fleet
}

// Init returns `muster init`.
func Init(streams *cli.Streams, fleet *connect.Fleet) *cobra.Command {
	o := &initOptions{Streams: streams, fleet: fleet}
	cmd := &cobra.Command{
		Use:   "init",
		Short: "Write a short muster.yaml for this repository, with a daily budget",
		Long: `Write muster.yaml at the top of the repository around this folder. Its project is the remote
origin, or the repository itself if it has none. A file that is there already is left alone.
It prints the check and the setup that it finds there.`,
		Example: "  muster init",
		Args:    cli.Arguments(),
		RunE:    o.run,
	}
	o.JSONFlag(cmd)
	return cmd
}

func (o *initOptions) run(cmd *cobra.Command, _ []string) error {
	dir, err := os.Getwd()
	if err != nil {
		return err
	}
	checkout, err := git.Inspect(cmd.Context(), dir, os.Environ())
	if errors.Is(err, git.ErrNotRepository) || errors.Is(err, git.ErrNoCommits) {
		return cli.Usage(cli.WithAdvice(err, "Run this inside a git repository that has a commit."))
	} else if err != nil {
		return err
	}
	names, err := checkout.Names(cmd.Context(), os.Environ())
	if err != nil {
		return err
	}
	tree := roles.NewTree(names, func(names []string) map[string]string {
		texts := map[string]string{}
		for _, name := range names {
			text, _ := os.ReadFile(filepath.Join(checkout.Root, name)) // a run reads the commit, and misses none
			texts[name] = string(text)
		}
		return texts
	})
	return o.writeStarter(checkout, detect.In(tree, ".", false))
}

func (o *initOptions) printFound(found detect.Commands) {
	if found.Check == "" {
		o.Out.Printf("%s Changes will not be checked until you set `verify` in muster.yaml.\n",
			display.Yellow.Of("No check was found."))
	} else {
		o.Out.Printf("Found the check: %s\n", found.Check)
	}
	if found.Setup != "" {
		o.Out.Printf("Found the setup: %s\n", found.Setup)
	}
}

var notInNames = regexp.MustCompile(`[^a-z0-9]+`)

// projectName makes a valid name of a repository's.
func projectName(repo string) string {
	name := strings.Trim(notInNames.ReplaceAllString(strings.ToLower(path.Base(own.Canonical(repo))), "-"), "-")
	if messages.CheckName(name) != nil || name == messages.NoProject {
		return "main"
	}
	return name
}

func (o *initOptions) writeStarter(checkout git.Checkout, found detect.Commands) error {
	repo, err := git.Address(checkout.Origin) // the file is for committing, and a URL may hold a token
	if err != nil {
		return cli.Usage(err)
	}
	name, file := projectName(cmp.Or(repo, checkout.Root)), filepath.Join(checkout.Root, "muster.yaml")
	repo = cmp.Or(repo, ".")
	out, err := os.OpenFile(file, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s is there already; edit it, or remove it to start again", file)
	} else if err != nil {
		return err
	}
	_, err = fmt.Fprintf(out, starter, scalar(name), scalar(repo))
	if err = cmp.Or(err, out.Close()); err != nil {
		return errors.Join(err, os.Remove(file))
	}
	fields := map[string]string{
		"path": file, "project": name, "repo": repo, "setup": found.Setup, "verify": found.Check,
	}
	o.Print(fields, func() {
		o.printFound(found)
		o.Out.Printf("Wrote %s, with the project %s and a budget of $50 a day.\n", file, name)
		config := ""
		if _, err := os.Stat(".git"); err != nil {
			config = " --config " + cli.Quote(file)
		}
		o.Next(o.fleet.Suggest("doctor"+config, "check that all is in place"),
			o.fleet.Suggest("up"+config, "start a fleet"))
	})
	return nil
}

// scalar writes text as YAML.
func scalar(text string) string {
	out, _ := yaml.Marshal(text) // a string cannot fail
	return strings.TrimSpace(string(out))
}
