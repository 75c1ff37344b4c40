package main_test

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/creack/pty"

	"github.com/muster/muster/messages"
)

// A terminal is muster as a person sees it.
type terminal struct {
	*process
	keys *os.File
	read int // how much of the output has been waited for
}

func (u *user) terminal(args ...string) *terminal {
	u.Helper()
	p := &process{u: u, cmd: exec.CommandContext(u.Context(), filepath.Join(bin, "muster"), args...), ended: make(chan struct{})}
	p.cmd.Dir, p.cmd.Env = u.dir, u.env
	keys, err := pty.StartWithSize(p.cmd, &pty.Winsize{Rows: 50, Cols: 120})
	u.check(err)
	go func() {
		_, _ = io.Copy(&p.out, keys) // Linux ends a terminal with an error
		_ = p.cmd.Wait()             // ProcessState has the result
		close(p.ended)
	}()
	u.Cleanup(func() {
		<-p.ended
		u.check(keys.Close())
	})
	return &terminal{process: p, keys: keys}
}

// sees waits for each text in turn, after all that it saw before.
func (t *terminal) sees(texts ...string) *terminal {
	t.u.Helper()
	for _, text := range texts {
		t.u.eventually("the terminal to show "+text, func() bool { return strings.Contains(t.out.String()[t.read:], text) })
		t.read += strings.Index(t.out.String()[t.read:], text) + len(text)
	}
	return t
}

func (t *terminal) types(keys string) *terminal {
	t.u.Helper()
	_, err := t.keys.WriteString(keys)
	t.u.check(err)
	return t
}

func TestReviewTakesOneKeyForTheTreeOnTheScreen(t *testing.T) {
	u := newUser(t)
	u.configureReview("", "")
	u.serve("up")
	u.finish("mend it")
	u.botch()
	u.several(3, "mend", "--wait")
	u.start("review").fails(2, "needs a terminal")

	const prompt = "[q]uit"
	r := u.with("PAGER=cat; echo paged; " + u.gate("read")).terminal("review")
	r.sees("Task 1", prompt).types("d").sees("\x1b[32m+fixed", "paged").types("r").sees("r") // typed ahead, so it must not count
	u.write("read", "")
	r.sees(prompt)
	u.muster("rework", "1", "MORE", "--wait")
	r.types("a").sees("look at the change again", "notes", prompt).types("p").sees("muster/mend-it")
	r.sees("Task 2", prompt).types("a").sees("check failed", "[n]o").types("n").sees(prompt).types("r")
	r.sees("Task 3", prompt).types("w").sees("> ").types("WAIT\r\r").sees("back with the agent")
	r.sees("Task 4", "re[c]heck", prompt).types("c").sees("Task 4", prompt).types("s")
	r.sees("Task 5", prompt).types("\x03").exits(0)
	for id, want := range map[string]messages.State{"1": messages.Shipped, "2": messages.Rejected, "4": messages.Ready, "5": messages.Ready} {
		equal(u, "the state of task "+id, u.show(id).State, want)
	}
	equal(u, "the rechecks of task 4", len(u.show("4").Rechecks), 1)
	equal(u, "whether task 3 is under way", u.show("3").State.Active(), true)
	u.terminal("submit", "WAIT", "--wait").sees("Waiting for task 6", "\x1b[K").types("\x03").sees("the work goes on").exits(1)
}

func TestAPagerMayLeaveEarly(t *testing.T) {
	u := newUser(t)
	u.muster("run", "grow", "--exec", "i=0; while [ $((i+=1)) -lt 30000 ]; do echo line $i; done >state")
	equal(u, "what is shown", u.with("PAGER=head -n 1", "NO_COLOR=1").terminal("diff", "1").exits(0), "diff --git a/state b/state\r\n")
	u.contains(u.with("PAGER=no-such-pager").terminal("diff", "1").exits(1), "set PAGER")
}
