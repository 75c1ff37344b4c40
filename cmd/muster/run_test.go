package main_test

import (
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/muster/muster/messages"
)

const (
	fix     = "echo fixed >state"
	isFixed = `[ "$(cat state)" = fixed ] || { echo still wrong; exit 1; }`
)

func TestDemoTellsTheWholeLoopAndLeavesNothing(t *testing.T) {
	u := newUser(t)
	tmp := t.TempDir()
	u.contains(u.with("TMPDIR="+tmp).muster("demo"), "task.routed", "w1", "w2", "task.refused", "FAIL: ", "+expect 1000 10 9000", "Next",
		"task.mending", "What should gift wrapping cost?", "Three dollars", "careful is first", "passes the new tests of the most")
	left, err := os.ReadDir(tmp)
	u.check(err)
	equal(u, "the number of files left", len(left), 0)
	if _, err := os.Stat(u.path(".local")); err == nil {
		t.Error("the demo used the user's data directory")
	}
}

func TestWhatAKeptDemoSuggestsWorks(t *testing.T) {
	u := newUser(t)
	_, next, _ := strings.Cut(u.muster("demo", "--data", u.path("the demo")), "\nNext\n")
	u.contains(u.sh(strings.Join(strings.Split(next, "\n")[:3], "\n")), "refused", "check failed", "edit total.sh")
	u.start("demo", "--data", u.path("the demo")).fails(2, "not empty")
}

func TestRunChecksAChangeAndItCanBeLookedAtWithNoServer(t *testing.T) {
	u := newUser(t)
	p := u.start("run", "fix it", "--verify", isFixed, "--exec", fix+`; echo working; echo Mended. >$MUSTER_OUT/answer; echo 0.25 >$MUSTER_OUT/cost_usd`)
	u.contains(p.exits(0), "Task 1 ready", "Mended.", "1 file changed, +1 -1", "passed", "$0.25", "muster diff 1")
	u.contains(p.err.String(), "working")
	u.contains(u.muster("ls"), "ready", "fix it")
	u.contains(u.muster("logs", "-f", "1"), "working", "check passed")
	equal(u, "the patched file", u.sh("muster diff 1 | git apply; cat state"), "fixed\n")
	u.start("cancel", "1").fails(1, "discard")
	u.muster("discard", "1")
	equal(u, "the open tasks", u.muster("ls", "--json"), "[]\n")
	u.contains(u.muster("ls", "--all"), "discarded")
	u.start("show", "2").fails(1, "no task", "ls --all")
}

func TestRunSaysHowItEnded(t *testing.T) {
	for name, c := range map[string]struct {
		flags []string
		code  int
		says  string
		patch string
	}{
		"failed check": {[]string{"--exec", "echo worse >state"}, 1, "still wrong", "+worse"},
		"no check":     {[]string{"--exec", "echo worse >state", "--verify", "none"}, 0, "has no check", "+worse"},
		"no change":    {[]string{"--exec", "echo It is fine."}, 0, "nothing changed", ""},
		"failed agent": {[]string{"--exec", fix + "; echo out of ideas; exit 3"}, 1, "out of ideas", "+fixed"},
		"timeout":      {[]string{"--exec", fix + "; sleep 600", "--timeout", "3s"}, 1, "timed out", "+fixed"},
		"unreachable":  {[]string{"--exec", fix, "--repo", "file:///no/such/repo.git"}, 1, "no/such/repo", ""},
	} {
		t.Run(name, func(t *testing.T) {
			u := newUser(t)
			u.contains(u.start(append([]string{"run", "fix it", "--verify", isFixed}, c.flags...)...).exits(c.code), c.says)
			patch := u.muster("diff", "1")
			u.contains(patch, c.patch)
			equal(u, "whether there is a patch", patch != "", c.patch != "")
		})
	}
}

func TestBadUsageExitsWith2AndNamesTheCause(t *testing.T) {
	u := newUser(t)
	bad := u.write("bad.yaml", "projetcs: {}\n")
	for says, args := range map[string][]string{
		"unknown command":   {"rnu"},
		"needs ID":          {"show"},
		"in quotes":         {"run", "fix", "it"},
		"put -- before it":  {"pin", "-1001234567890", "w1"},
		"no coding agent":   {"run", "x"},
		"not on PATH":       {"run", "x", "--agent", "codex"},
		"--repo PATH|URL":   {"run", "x", "--exec", "true", "--repo", u.home},
		"projetcs":          {"up", "--config", bad},
		"text is required":  {"submit", " "},
		"priority must be":  {"submit", "x", "--priority", "asap"},
		"takes no password": {"ls", "--server", "nats://me:secret@127.0.0.1:1"},
		"credential helper": {"run", "x", "--exec", "true", "--repo", "http://me:secret@127.0.0.1:1/a.git"},
		"such as 90m":       {"tail", "--since", "lately"},
		"not a role":        {"creds", "king", "me"},
		"KEY=VALUE":         {"worker", "--label", "gpu"},
	} {
		u.start(args...).fails(2, says)
	}
	u.contains(u.start("doctor").exits(1), "No coding agent")
	u.contains(u.muster("--version"), "muster version")
}

func TestRunTakesTheSettingsOfTheConfiguredProject(t *testing.T) {
	u := newUser(t)
	u.sh("git remote add origin git@example.invalid:acme/api.git")
	config := u.write("muster.yaml", `projects: {api: {repo: "https://example.invalid/acme/api", verify: "echo configured; exit 1"}}`)
	task := u.start("run", "fix it", "--exec", fix, "--config", config, "--json").task(1)
	equal(u, "the project", task.Project, "api")
	u.contains(task.Verify.Output, "configured")
}

func TestRunLeavesADirtyCheckoutAsItWas(t *testing.T) {
	u := newUser(t)
	u.sh("echo staged >state; git add state; echo edited >state; echo new >untracked")
	files := func() map[string]string {
		all := map[string]string{}
		u.check(filepath.WalkDir(u.dir, func(path string, entry fs.DirEntry, err error) error {
			var data []byte
			if err == nil && !entry.IsDir() {
				data, err = os.ReadFile(path)
			}
			all[path] = string(data)
			return err
		}))
		return all
	}
	before := files()
	p := u.start("run", "fix it", "--json", "--exec", "cat state; git checkout -qb mine; "+fix+"; git commit -qam Fix")
	equal(u, "what the agent saw", p.task(0).Answer, "broken")
	u.contains(p.err.String(), "uncommitted changes")
	equal(u, "whether the checkout is the same", maps.Equal(before, files()), true)
}

func TestCtrlCCancelsARunAndKeepsItsWork(t *testing.T) {
	u := newUser(t)
	p := u.start("run", "fix it", "--json", "--exec", fix+"; echo halfway; sleep 600")
	equal(u, "the state", p.says("halfway").signal(syscall.SIGINT).task(1).State, messages.Cancelled)
	u.contains(u.muster("diff", "1"), "+fixed")
}

func TestCancelReachesARunInAnotherProcess(t *testing.T) {
	u := newUser(t)
	p := u.start("run", "fix it", "--json", "--exec", fix+"; echo halfway; sleep 600").says("halfway")
	u.contains(u.muster("cancel", "1"), "cancelled", "diff 1")
	equal(u, "the state", p.task(1).State, messages.Cancelled)
}

// sleeper returns a command that sleeps for long, and a test of whether one still
// does. A run cannot say its process's id, since it has ids of its own.
func sleeper() (command string, asleep func() bool) {
	seconds := strconv.Itoa(1e6 + rand.IntN(1e9))
	return "sleep " + seconds, func() bool {
		all, _ := filepath.Glob("/proc/[0-9]*/cmdline")
		return slices.ContainsFunc(all, func(name string) bool {
			line, _ := os.ReadFile(name) // it may have ended
			return string(line) == "sleep\x00"+seconds+"\x00"
		})
	}
}

func TestAKilledRunEndsAsFailedAndItsAgentDies(t *testing.T) {
	u := newUser(t)
	sleep, asleep := sleeper()
	p := u.start("run", "fix it", "--exec", sleep+" & echo halfway; wait").says("halfway")
	p.signal(syscall.SIGKILL).exits(-1)
	u.eventually("the task to fail", func() bool { return strings.Contains(u.muster("ls"), "failed") })
	equal(u, "the number of runs", u.show("1").Runs, 1)
	u.eventually("the agent to die", func() bool { return !asleep() })
}

func TestASuspendedRunMakesNoCommandHang(t *testing.T) {
	u := newUser(t)
	p := u.start("run", "fix it", "--exec", "echo halfway; sleep 600").says("halfway").signal(syscall.SIGSTOP)
	for _, other := range []*process{u.start("ls"), u.start("lead", "--listen", "127.0.0.1:0")} {
		other.fails(1, "resume it with `fg`")
	}
	p.signal(syscall.SIGCONT)
	equal(u, "the state", u.show("1").State, messages.Running)
	p.signal(syscall.SIGINT).exits(1)
}

func TestNothingThatARunStartedOutlivesIt(t *testing.T) {
	u := newUser(t)
	sleep, asleep := sleeper()
	p := u.start("run", "serve", "--exec", sleep+" & sleep 0.1")
	p.exits(0)
	if runtime.GOOS == "linux" { // elsewhere init reaps it, a little later
		equal(u, "whether the process is alive", asleep(), false)
	}
}

func TestTwoRunsAtOnceBothFinish(t *testing.T) {
	for name, order := range map[string][]int{"the host first": {0, 1}, "the host last": {1, 0}} {
		t.Run(name, func(t *testing.T) {
			u := newUser(t)
			var runs []*process
			for i := range 2 {
				runs = append(runs, u.start("run", "fix it", "--json", "--verify", isFixed, "--exec", "echo halfway; "+u.gate(fmt.Sprint(i))+"; "+fix).says("halfway"))
			}
			for _, i := range order {
				u.write(fmt.Sprint(i), "")
				task := runs[i].task(0)
				equal(u, "the check", task.Verify.Status, messages.Passed)
				equal(u, "the number of runs", task.Runs, 1)
			}
		})
	}
}

func TestTheLongestPromptReachesTheAgent(t *testing.T) {
	u := newUser(t)
	prompt := strings.Repeat("\x01\"é", messages.MaxText/4)
	task := u.feed(prompt, "run", "-", "--json", "--exec", "wc -c").task(0)
	equal(u, "what the agent counted", string(task.Answer), fmt.Sprint(messages.MaxText))
	equal(u, "whether the text is whole", task.Text == prompt, true)
	u.feed(prompt+"x", "run", "-", "--exec", "true").fails(2, "512 KiB")
}

func TestBigAndBinaryOutputPassesAndNeverActsOnATerminal(t *testing.T) {
	u := newUser(t)
	const title = `\033]0;owned\007\302\233`
	p := u.start("run", "\x1b[2Jmake noise", "--exec", `head -c 3000000 /dev/urandom; printf '\n`+title+`\377\nthe end\n'
		printf '`+title+`\377\r\n' >state; echo >"$(printf 'a\033[1m')"`)
	report, log := p.exits(0), u.muster("logs", "1")
	u.contains(log, "the end")
	for what, text := range map[string]string{"run": report, "its log": p.err.String(), "logs": log, "ls": u.muster("ls"), "JSON": u.muster("show", "1", "--json")} {
		equal(u, "whether "+what+" has control characters", strings.ContainsAny(text, "\x1b\x07\x00\r\u009b"), false)
	}
	u.contains(u.muster("diff", "1"), "+\x1b]0;owned\x07\u009b\xff\r\n")
}
