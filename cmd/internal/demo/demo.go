// Package demo holds what `muster demo` works on: a sample repository, a
// scripted agent, a configuration and a few tasks. They need only git and sh.
package demo

import (
	"context"
	"embed"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/worker/runner"
)

//go:embed files
var files embed.FS

// Workers names the workers that the configuration's rule expects.
var Workers = []string{"w1", "w2"}

// A Scene is one task, and what it shows.
type Scene struct {
	Title  string
	Task   messages.Submission
	Answer string // to its agent's question
	Ends   messages.State
}

// Scenes are played in order.
var Scenes = []Scene{
	{
		Title: "A change breaks a test, and its agent mends it",
		Task:  messages.Submission{Text: "Simplify the shipping rule"}, Ends: messages.Ready,
	},
	{
		Title: "An agent asks, and goes on with the answer",
		Task:  messages.Submission{Text: "Charge for gift wrapping"}, Answer: "Three dollars", Ends: messages.Ready,
	},
	{
		Title: "Three candidates compete, and are judged by each other's tests",
		Task: messages.Submission{
			Text: "Add a discount for ten or more", Candidates: []string{"hasty", "sloppy", "careful"},
		},
		Ends: messages.Ready,
	},
	{
		Title: "A rule routes a support question",
		Task:  messages.Submission{Text: "When is shipping free?", RoomName: "support"}, Ends: messages.Done,
	},
	{
		Title: "A guest is refused",
		Task:  messages.Submission{Text: "Make everything free", Tier: messages.Guest}, Ends: messages.Refused,
	},
}

const configuration = `projects:
  shop: {repo: shop, verify: sh test.sh}
agents:
  scripted: {command: [sh, %[1]s], free: true}
  hasty: {command: [sh, %[1]s, hasty], free: true}
  sloppy: {command: [sh, %[1]s, sloppy], free: true}
  careful: {command: [sh, %[1]s, careful], free: true}
presets:
  demo: {agent: scripted, mend: 1}
default_preset: demo
routing:
  policy: least-loaded
  rules:
    - {match: {room_name: support}, to: w2}
`

// Write fills a new folder, whose path is absolute, and returns its configuration file.
func Write(ctx context.Context, dir string) (string, error) {
	tree, err := fs.Sub(files, "files")
	if err != nil {
		return "", err
	}
	if err := os.CopyFS(dir, tree); err != nil {
		return "", err
	}
	said := runner.NewTail(messages.MaxReason)
	exit, err := runner.Run(ctx, runner.Command{
		Args: []string{"sh", "-c", `git init -q && git add -A && git -c user.name=muster -c user.email=muster@localhost commit -qm "Add up an order"`},
		Dir:  filepath.Join(dir, "shop"), Stdout: said, Stderr: said,
		// The user's own settings could ask for a signature, or run hooks.
		Env: append(runner.Pick(os.Environ(), "PATH"), "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL="+os.DevNull),
	})
	if err != nil {
		return "", err
	} else if exit.Code != 0 {
		return "", fmt.Errorf("make the sample repository, which needs git: %s", said)
	}
	file := filepath.Join(dir, "muster.yaml")
	return file, os.WriteFile(file, fmt.Appendf(nil, configuration, messages.Encode(filepath.Join(dir, "agent.sh"))), 0o600)
}
