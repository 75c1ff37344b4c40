// Package connect finds the fleet that a command is about, and connects to it.
package connect

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"strings"

	"github.com/rs/zerolog"
	"github.com/spf13/cobra"

	"github.com/muster/muster/cmd/internal/cli"
	"github.com/muster/muster/lead/datadir"
	"github.com/muster/muster/messages"
	"github.com/muster/muster/messages/client"
)

// A Fleet is the one that a command's flags and environment name.
type Fleet struct {
	Data string // the value of --data

	streams                            *cli.Streams
	urlFile, server, credsFile, caFile string
}

// New returns a fleet whose flags are still to be added and parsed.
func New(streams *cli.Streams) *Fleet { return &Fleet{streams: streams} }

// An Action is the work of a command that talks to a fleet.
type Action func(ctx context.Context, c *client.Client, args []string) error

// Command gives cmd the flags that find a fleet, --json, and an action that
// runs with a client of that fleet. It returns cmd.
func (f *Fleet) Command(cmd *cobra.Command, action Action) *cobra.Command {
	f.Flags(cmd)
	f.streams.JSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return f.Use(cmd.Context(), func(c *client.Client) error { return action(cmd.Context(), c, args) })
	}
	return cmd
}

// Flags adds the flags that say which server to use, and how.
func (f *Fleet) Flags(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.urlFile, "url-file", "",
		"use the NATS server whose URL is in `FILE` (default: $MUSTER_URL, else the data directory's own)")
	cmd.Flags().StringVar(&f.server, "server", "", "use the NATS server at `URL`, which may hold no password")
	cmd.Flags().StringVar(&f.credsFile, "creds", "",
		"log in to that server with the NATS .creds `FILE` (default: $MUSTER_CREDS)")
	cmd.Flags().StringVar(&f.caFile, "tls-ca", "",
		"trust that server if an authority in `FILE` signed its certificate "+
			"(default: $MUSTER_TLS_CA, else the system's)")
	cmd.MarkFlagsMutuallyExclusive("url-file", "server")
}

// Use calls use with a client of the fleet that the flags name, or else
// of the data directory, whether or not a server runs on it.
func (f *Fleet) Use(ctx context.Context, use func(*client.Client) error) error {
	url, err := f.URL()
	if err != nil {
		return err
	}
	if url != "" {
		c, err := client.Connect(url)
		if err != nil {
			return AdviseConnect(err)
		}
		defer c.Close()
		c.Waiting = f.waitForLead
		return Advise(use(c))
	}
	dir, err := f.Dir()
	if err != nil {
		return err
	}
	visit, err := dir.Visit(ctx, f.streams.Logger(zerolog.ErrorLevel))
	if err != nil {
		return AdviseConnect(err)
	}
	defer visit.Close()
	visit.Waiting = f.waitForLead
	return Advise(use(visit.Client))
}

// Running reports whether the fleet is expected to run by itself. If not, Use hosts it in passing.
func (f *Fleet) Running() bool {
	if url, err := f.URL(); url != "" || err != nil {
		return true
	}
	dir, err := f.Dir()
	return err == nil && dir.Running()
}

func (f *Fleet) waitForLead() (done func()) {
	return f.streams.Err.Busy("Waiting for a lead to answer")
}

// URL returns the URL of the fleet that the user named, with the files that
// connecting needs, or "" for the fleet of the data directory.
func (f *Fleet) URL() (string, error) {
	url, err := f.namedURL()
	if err == nil && url == "" && f.credsFile+f.caFile != "" {
		err = cli.Usagef("--creds and --tls-ca are for the server that MUSTER_URL, --url-file or --server names; " +
			"name one")
	}
	if err != nil || url == "" {
		return "", err
	}
	for param, file := range map[string]string{
		client.ParamCreds: cmp.Or(f.credsFile, os.Getenv("MUSTER_CREDS")),
		client.ParamCA:    cmp.Or(f.caFile, os.Getenv("MUSTER_TLS_CA")),
	} {
		if file == "" {
			continue
		}
		if file, err = filepath.Abs(file); err != nil { // a lead leaves its URL to commands that start elsewhere
			return "", err
		}
		if url, err = client.WithParam(url, param, file); err != nil {
			return "", cli.Usage(err)
		}
	}
	return url, nil
}

func (f *Fleet) namedURL() (string, error) {
	switch {
	case strings.Contains(f.urlFile, "://"):
		return "", cli.Usagef("--url-file takes the name of a file; put the URL in one, or in MUSTER_URL")
	case strings.Contains(f.server, "@"):
		return "", cli.Usagef("--server takes no password or token, since any process can read another's arguments; " +
			"put the URL in MUSTER_URL, or in a file for --url-file")
	case f.server != "":
		return f.server, nil
	case f.urlFile == "":
		url := strings.TrimSpace(os.Getenv("MUSTER_URL"))
		if info, err := os.Stat(url); err == nil && info.Mode().IsRegular() {
			return "", cli.Usagef("MUSTER_URL names a file, but takes the URL itself: `export MUSTER_URL=$(cat %s)`",
				cli.Quote(url))
		}
		return url, nil
	}
	text, err := f.streams.ReadText(f.urlFile)
	if err != nil {
		return "", err
	}
	words := strings.Fields(text)
	if len(words) != 1 {
		return "", cli.Usagef("%s must hold one URL and nothing else; write it with `muster creds ROLE NAME > FILE`",
			f.urlFile)
	}
	return words[0], nil
}

// DataPath returns that of the data directory, which may not exist yet.
func (f *Fleet) DataPath() (string, error) {
	path := cmp.Or(f.Data, os.Getenv("MUSTER_DATA"))
	if path == "" {
		state := os.Getenv("XDG_STATE_HOME")
		if !filepath.IsAbs(state) {
			home, err := os.UserHomeDir()
			if err != nil {
				return "", cli.Usagef("%w; name a data directory with --data", err)
			}
			state = filepath.Join(home, ".local", "state")
		}
		path = filepath.Join(state, "muster")
	}
	return path, nil
}

// Dir opens the data directory.
func (f *Fleet) Dir() (*datadir.Dir, error) {
	path, err := f.DataPath()
	if err != nil {
		return nil, err
	}
	dir, err := datadir.Open(path)
	if err != nil {
		return nil, cli.Usagef("%w; name another data directory with --data", err)
	}
	return dir, nil
}

// SecretFiles returns the files that the fleet's credentials are read from. Some may be "".
func (f *Fleet) SecretFiles() []string {
	url, _ := f.URL() // with an error there is no connection either
	return []string{f.urlFile, client.Param(url, client.ParamCreds)}
}

// Confirm carries out a command and says that it is done. Under --json it
// prints the task, or the command itself if it concerns none.
func (f *Fleet) Confirm(ctx context.Context, c *client.Client, command messages.Command, done string) error {
	effect, err := c.Do(ctx, command)
	if err != nil {
		return err
	}
	var printed any = command
	if effect.Task != nil {
		printed = effect.Task
	}
	f.streams.Print(printed, func() { f.streams.Out.Printf("%s\n", done) })
	return nil
}
