package agent

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/worker/agent/mirror"
	"github.com/muster/muster/worker/proxy"
	"github.com/muster/muster/worker/runner"
	"github.com/muster/muster/worker/sandbox"
)

// A launch collects how to start a built-in agent. Adapters learn of keys and
// base URLs only through the job's WorkerEnv, and reach outside the job's
// folders only for a login.
type launch struct {
	Job
	person  person
	access  access
	brief   string
	proxy   *proxy.Proxy // nil if no key stays with the worker
	journal *journal     // nil if the proxy or the agent's events count its calls

	stop   syscall.Signal // an interrupt lets Claude Code report what it has spent
	args   []string
	env    []string
	logins []string // links in the private home
	undo   []func() // take back what the agent does to the worktree by itself

	home *os.Root // earlier runs wrote here, so no link may lead out of it
	err  error

	mirror   *mirror.Mirror // nil if the login is used where it lies
	answered func()         // is called once the model has answered, and so the login is good
}

func newLaunch(j Job, a adapter) (*launch, error) {
	if err := os.MkdirAll(j.Home, 0o700); err != nil {
		return nil, err
	}
	home, err := os.OpenRoot(j.Home)
	if err != nil {
		return nil, err
	}
	l := &launch{Job: j, person: j.WorkerEnv, home: home, stop: syscall.SIGINT, args: slices.Clone(j.Agent.Command)}
	l.access, l.brief = a.access(l.person, j.Model), j.Brief.text(j.inside(j.Out))
	if len(l.args) == 0 {
		l.arg(j.Agent.Program())
	}
	a.prepare(l)
	// All four spell it this way, and the = binds the value to the flag.
	if j.Model != "" {
		l.arg("--model=" + j.Model)
	}
	l.arg(j.Args...)
	if l.err != nil {
		l.close()
		return nil, l.err
	}
	l.hideCredentials()
	return l, nil
}

// hideCredentials makes secrets of all that signs the agent in.
func (l *launch) hideCredentials() {
	secrets := l.Bounds.Secrets.WithEnv(l.env).WithFiles(l.access.login)
	for _, k := range l.access.keys {
		secrets = secrets.With(k.value)
	}
	l.Bounds.Secrets = secrets
	if l.Learn != nil {
		l.Learn(secrets)
	}
}

// close takes the logins away, since other commands use the same home.
func (l *launch) close() {
	l.settle()
	for _, undo := range l.undo {
		undo()
	}
	if l.mirror != nil {
		if err := l.mirror.Stop(); err != nil {
			_, _ = fmt.Fprintf(l.Log, "muster: %s has an old token, so you may have to sign in again: %v\n",
				l.access.login, err)
		}
	}
	for _, name := range l.logins {
		_ = l.home.Remove(name) // The agent may have removed it.
	}
	_ = l.home.Close()
}

// settle voids the run's tokens, and counts its last calls.
func (l *launch) settle() {
	if l.journal != nil {
		l.journal.catchUp()
	}
	if l.proxy != nil {
		l.proxy.Close()
	}
}

func (l *launch) arg(args ...string) { l.args = append(l.args, args...) }

func (l *launch) set(name, value string) { l.env = append(l.env, name+"="+value) }

// pin gives a variable a value if it has none, so that a repository's file cannot.
func (l *launch) pin(name, value string) {
	if runner.Getenv(slices.Concat(l.Env, l.env), name) == "" {
		l.set(name, value)
	}
}

// pass hands on those of the worker's variables that are set.
func (l *launch) pass(names ...string) {
	for _, name := range names {
		if value := l.person.get(name); value != "" {
			l.set(name, value)
		}
	}
}

// folder makes a folder in the private home, and names it in the variable.
func (l *launch) folder(variable, name string) {
	l.mkdir(name)
	l.set(variable, l.inside(filepath.Join(l.Home, name)))
}

// mkdir makes a folder in the private home, in place of any file or link that
// an earlier run left there.
func (l *launch) mkdir(name string) {
	if info, err := l.home.Lstat(name); name == "." || (err == nil && info.IsDir()) {
		return
	}
	l.remove(name)
	l.check(l.home.Mkdir(name, 0o700))
}

// remove makes room for a file in the private home.
func (l *launch) remove(name string) {
	l.mkdir(filepath.Dir(name))
	l.check(l.home.RemoveAll(name))
}

// settings writes a JSON file in the private home.
func (l *launch) settings(name string, value object) { l.write(name, messages.Encode(value)) }

// write makes a file in the private home, and returns the path at which the agent finds it.
func (l *launch) write(name string, content []byte) string {
	l.remove(name)
	l.check(l.home.WriteFile(name, content, 0o600))
	return l.inside(filepath.Join(l.Home, name))
}

// login links a file in the private home to the person's own login, if that is
// the agent's access. With a link, a token that the agent refreshes is refreshed
// for the person too.
func (l *launch) login(name string, locks mirror.Locks) {
	l.remove(name)
	if own := l.access.login; filepath.Base(own) == filepath.Base(name) {
		l.check(l.home.Symlink(filepath.Join(l.loginFolder(locks), filepath.Base(own)), name))
		l.logins = append(l.logins, name)
	}
}

// loginFolder returns a folder that holds the login, and that the agent can write.
func (l *launch) loginFolder(locks mirror.Locks) string {
	if l.Bounds.Sandbox.Mode == sandbox.Off {
		return filepath.Dir(l.access.login)
	}
	m, err := mirror.Start(l.access.login, l.Bounds.Sandbox.Outside(runner.Getenv(l.Env, "TMPDIR")), locks)
	if err != nil {
		l.check(err)
		return ""
	}
	l.mirror = m
	return l.inside(m.Folder())
}

func (l *launch) check(err error) { l.err = errors.Join(l.err, err) }

type object = map[string]any

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
