package connect

import (
	"github.com/muster/muster/cmd/internal/cli"
)

// Hint returns a command line that reaches the same fleet as this one did.
func (f *Fleet) Hint(command string) string {
	line := cli.Program() + " " + command
	flags := [][2]string{
		{"--data", f.Data}, {"--url-file", f.urlFile}, {"--server", f.server},
		{"--creds", f.credsFile}, {"--tls-ca", f.caFile},
	}
	for _, flag := range flags {
		if flag[1] != "" {
			line += " " + flag[0] + " " + cli.Quote(flag[1])
		}
	}
	return line
}

// Suggest is Hint for Streams.Next.
func (f *Fleet) Suggest(command, does string) cli.Suggestion {
	return cli.Suggest(f.Hint(command), does)
}

// HowToAddWorker says how this fleet gets a worker, as a clause.
func (f *Fleet) HowToAddWorker() string {
	if url, _ := f.URL(); url != "" { // this one may be no worker's
		return "start `" + cli.Program() + " worker` with a URL from `muster creds worker NAME`"
	} else if f.Running() {
		return "start one with `" + f.Hint("worker") + "`"
	}
	return "start one with `" + f.Hint("up") + "`"
}
