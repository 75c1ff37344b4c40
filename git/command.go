// Package git keeps shared clones and warm worktrees, and captures what a run
// changed, with the real git program. That never obeys settings or hooks that a
// run could write.
package git

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"
)

// The identity of the commits that muster and its runs make.
const (
	authorName  = "muster"
	authorEmail = "muster@localhost"
)

// settings hold for every command, whatever the user's configuration says.
var settings = []string{
	"core.hooksPath=" + os.DevNull,
	"core.fsmonitor=false",
	// Worktrees borrow objects that no ref of the clone holds.
	"gc.auto=0",
	"maintenance.auto=false",
}

// sealed is the whole environment of a command that needs nothing of the user's.
var sealed = []string{
	"GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_ATTR_NOSYSTEM=1", "GIT_NO_REPLACE_OBJECTS=1",
	"GIT_AUTHOR_NAME=" + authorName, "GIT_AUTHOR_EMAIL=" + authorEmail,
	"GIT_COMMITTER_NAME=" + authorName, "GIT_COMMITTER_EMAIL=" + authorEmail,
}

// accessVariables start the names of those of git's variables that say how to
// reach a remote or where the user's configuration is. The others, such as
// GIT_DIR in a hook, would aim a command at the wrong repository.
var accessVariables = []string{
	"GIT_SSH", "GIT_SSL_", "GIT_PROXY_", "GIT_HTTP_", "GIT_ASKPASS=", "GIT_ALLOW_PROTOCOL=", "GIT_EXEC_PATH=",
	"GIT_CONFIG_GLOBAL=", "GIT_CONFIG_SYSTEM=", "GIT_CONFIG_NOSYSTEM=",
	"GIT_CONFIG_COUNT=", "GIT_CONFIG_KEY_", "GIT_CONFIG_VALUE_", "GIT_CEILING_DIRECTORIES=",
}

// asUser returns the environment of a command that needs the user's
// configuration and credentials, but may not ask for anything.
func asUser(env []string) []string {
	env = slices.DeleteFunc(slices.Clone(env), func(v string) bool {
		return strings.HasPrefix(v, "SSH_ASKPASS=") || strings.HasPrefix(v, "GIT_") &&
			!slices.ContainsFunc(accessVariables, func(start string) bool { return strings.HasPrefix(v, start) })
	})
	return append(env, "GIT_TERMINAL_PROMPT=0", "SSH_ASKPASS_REQUIRE=never", "GCM_INTERACTIVE=never")
}

// A command says where and how git runs.
type command struct {
	dir      string
	env      []string
	settings []string
	stdin    io.Reader
	stdout   io.Writer // nil: run returns the output
	progress func()    // called whenever git writes to standard error
	// guard, if set, is asked first whether git may start.
	guard  func(context.Context) error
	tether *Tether // nil: git may outlive a caller that is killed
}

// run is the one place that starts git. It returns the output without its last
// line end; an error holds git's own words.
func (c command) run(ctx context.Context, args ...string) (string, error) {
	if c.guard != nil {
		if err := c.guard(ctx); err != nil {
			return "", err
		}
	}
	var options []string
	for _, setting := range slices.Concat(settings, c.settings) {
		options = append(options, "-c", setting)
	}
	cmd := exec.CommandContext(ctx, "git", append(options, args...)...)
	var stdout bytes.Buffer
	stderr := &complaint{progress: c.progress}
	cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr = c.dir, c.stdin, cmp.Or[io.Writer](c.stdout, &stdout), stderr
	cmd.Env = append(slices.Clone(c.env), "LC_ALL=C", "GIT_OPTIONAL_LOCKS=0")
	// In a session of its own, ssh has no terminal to prompt on, and Ctrl-C
	// does not cut a capture short.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	// On SIGTERM git removes its lock files.
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	cmd.WaitDelay = time.Second // ssh's ControlPersist keeps standard error open
	var err error
	if c.tether == nil {
		err = cmd.Run()
	} else {
		err = c.tether.run(ctx, cmd)
	}
	switch {
	case cmd.ProcessState != nil && cmd.ProcessState.Success():
		return strings.TrimSuffix(stdout.String(), "\n"), nil
	case ctx.Err() != nil:
		return "", context.Cause(ctx)
	case errors.Is(err, errUntethered):
		return "", err
	default:
		return "", &failure{verb: args[0], said: stderr.String(), cause: err}
	}
}

// A failure is a command that did not succeed.
type failure struct {
	verb, said string
	cause      error
}

func (f *failure) Error() string {
	return fmt.Sprintf("git %s: %s", f.verb, cmp.Or(f.said, f.cause.Error()))
}

func (f *failure) Unwrap() error { return f.cause }

// exitedWithOne reports whether git exited with 1, as it does when a search
// finds nothing or a merge conflicts.
func exitedWithOne(err error) bool {
	var exit *exec.ExitError
	return errors.As(err, &exit) && exit.ExitCode() == 1
}

// A complaint keeps the end of git's standard error.
type complaint struct {
	text     []byte
	progress func()
}

func (c *complaint) Write(p []byte) (int, error) {
	const keep = 1500
	if c.progress != nil {
		c.progress()
	}
	c.text = append(c.text, p...)
	c.text = c.text[max(0, len(c.text)-keep):]
	return len(p), nil
}

// String returns the text on one line, without progress meters.
func (c *complaint) String() string {
	var words []string
	for line := range strings.Lines(string(c.text)) {
		line = strings.TrimSpace(line)
		line = line[strings.LastIndexByte(line, '\r')+1:]
		words = append(words, strings.Fields(strings.TrimPrefix(line, "fatal: "))...)
	}
	return strings.Join(words, " ")
}

// said reports whether git failed with these words.
func said(err error, words string) bool {
	f := failureOf(err)
	return f != nil && strings.Contains(f.said, words)
}

// failureOf returns the command that failed in err, or nil.
func failureOf(err error) (f *failure) {
	errors.As(err, &f)
	return f
}

func nulList(items []string) io.Reader {
	return strings.NewReader(strings.Join(items, "\x00") + "\x00")
}
