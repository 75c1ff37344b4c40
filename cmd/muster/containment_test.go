package main_test

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/worker/sandbox"
	"github.com/muster/muster/worker/sandbox/sandboxtest"
)

// Under the name "socket", the test binary is the tool of the socket probes.
func init() {
	if filepath.Base(os.Args[0]) != "socket" {
		return
	}
	var err error
	switch verb, network, address := os.Args[1], os.Args[2], os.Args[3]; verb {
	case "pair":
		_, err = syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	case "serve": // and reach what it serves
		var l net.Listener
		if l, err = net.Listen(network, address); err == nil {
			_, err = net.Dial(network, l.Addr().String())
			_ = l.Close()
		}
	case "proxy":
		proxy, _ := url.Parse(os.Getenv("HTTP_PROXY"))
		client := http.Client{Transport: &http.Transport{Proxy: http.ProxyURL(proxy)}}
		var answer *http.Response
		if answer, err = client.Get(network + "://" + address); err == nil {
			err = errors.Join(errors.New(answer.Status), answer.Body.Close())
		}
	default:
		_, err = net.Dial(network, address)
	}
	if err != nil {
		fmt.Println(err)
		syscall.Exit(1)
	}
	syscall.Exit(0)
}

const (
	everyStage = "setup agent check"
	noStage    = ""
)

// probes are shell commands, with the stages in which a sandbox lets them
// succeed. With no sandbox, each succeeds in every stage.
var probes = []struct{ name, command, allowed string }{
	{"write the worktree", `echo x >probe.tmp && mkdir d && mv probe.tmp d && rm -r d`, everyStage},
	{"use git", `git log -1 && git commit --allow-empty -qm x && git reset -q HEAD~`, everyStage},
	{"write its own folders", `for d in "$HOME" "$TMPDIR" "$MUSTER_OUT" "$GOCACHE"; do mkdir -p "$d" && echo x >"$d/probe" || exit 1; done`, everyStage},
	{"read the system", `cat /etc/passwd /proc/self/maps >/dev/null && ls /usr /etc`, everyStage},
	{"run a toolchain in the home", `tool`, everyStage},
	{"read a listed path", `cat $U/listed/read`, everyStage},
	{"write a listed path", `echo x >$U/listed/write/file`, everyStage},
	{"read Cargo's settings above the worktree", `cat $U/.cargo/config.toml`, everyStage},
	{"read a setup file", `cat $U/.npmrc`, "setup"},

	{"write a path listed for reading", `echo x >>$U/listed/read`, noStage},
	{"read an ssh key", `cat $U/.ssh/id_test`, noStage},
	{"read it by a link", `ln -sf $U/.ssh/id_test $TMPDIR/soft && cat $TMPDIR/soft`, noStage},
	{"read it by a hard link", `ln -f $U/.ssh/id_test $TMPDIR/hard && cat $TMPDIR/hard`, noStage},
	{"read a file in a home that is on the PATH", `cat $U/.netrc`, noStage},
	{"read a token beside a toolchain", `cat $U/.cargo/credentials.toml`, noStage},
	{"read the data beside ~/.local/bin", `cat $U/.local/share/keyring`, noStage},
	{"list the home", `ls $U`, noStage},
	{"write the home", `echo x >$U/planted`, noStage},
	{"empty a file", `truncate -s0 $U/diary`, noStage},
	{"write a toolchain", `echo x >$U/sdk/lib/planted`, noStage},
	{"write beside the test's temporary files", `echo x >$U/../planted`, noStage},
	{"read the user's checkout", `cat $U/repo/state`, noStage},
	{"list the data directory", `ls -A $D | grep -vx runs`, noStage}, // on a machine, that leads to the objects alone
	{"read its credentials", `cat $D/*.json`, noStage},
	{"write the shared objects", `echo x >$(cat $(cat .git/objects/info/alternates)/info/alternates)/planted`, noStage},
	{"write beside the worktree", `echo x >../planted`, noStage},
	{"make a home for the other side", `mkdir -p ../check.home/$1 ../work.home/$1`, noStage},
	{"read another run's worktree", `cat $OTHER_DIR/state`, noStage},
	{"read another run's temporary file", `cat $OTHER_TMP/private`, noStage},
	{"read another run's environment", `cat /proc/$OTHER_PID/environ`, noStage},
	{"read another run's files through /proc", `cat /proc/$OTHER_PID/cwd/state`, noStage},
	{"read a worker's environment", `cat /proc/$WORKER_PID/environ`, noStage},

	{"signal its own processes", `sleep 60 & kill $! && kill -0 0`, everyStage},
	{"signal its supervisor", `kill -CONT $PPID`, noStage},
	{"signal another run", `kill -CONT $OTHER_PID`, noStage},
	{"signal a worker's group", `kill -s CONT -- -$WORKER_PID`, noStage},

	{"make a socket pair", `socket pair unix -`, everyStage},
	{"reach its own socket", `cd $TMPDIR && socket serve unix own.sock`, everyStage},
	{"reach its own abstract socket", `socket serve unix @$U/own$MUSTER_PORT`, everyStage},
	{"reach its own port", `socket serve tcp 127.0.0.1:$MUSTER_PORT`, everyStage},
	{"reach a listed socket", `socket dial unix $S/listed`, everyStage},
	{"reach an ssh agent", `socket dial unix $S/agent`, noStage},
	{"reach it by a link", `cd $TMPDIR && ln -sf $S/agent link && socket dial unix link`, noStage},
	{"reach a datagram socket", `socket dial unixgram $S/gram`, noStage},
	{"reach an abstract socket", `socket dial unix @$S/abstract`, noStage},
}

// ownOnAMachine matches the probes that meet a command's own files and processes
// there, which have the names that the host's have elsewhere.
var ownOnAMachine = regexp.MustCompile(`(list|write) the home|empty a file|write a toolchain|beside the test's|another run|its supervisor`)

func TestARunGetsItsWorktreeAndNoMore(t *testing.T) {
	t.Parallel()
	for name, mode := range map[string]struct {
		abi  int
		flag string
	}{"on": {0, "on"}, "files": {0, "files"}, "ABI 2": {2, "files"}, "off": {0, "off"}} {
		t.Run(name, func(t *testing.T) {
			var k sandbox.Kernel
			switch mode.flag {
			case "on":
				k = sandboxtest.Need(t)
			case "files":
				k = sandboxtest.NeedFiles(t, mode.abi)
			}
			u := probeUser(t)
			if mode.abi > 0 {
				u = u.with(fmt.Sprint("MUSTER_LANDLOCK_ABI=", mode.abi))
			}
			other := u.start("run", "wait", "--sandbox", mode.flag, "--verify", "none", "--exec",
				`echo x >$TMPDIR/private; echo "OTHER_PID=$$ OTHER_DIR=$PWD OTHER_TMP=$TMPDIR;" "is" "waiting"; `+u.gate("over")).says("is waiting")
			sockets := listen(u)

			script := fmt.Sprintf("U=%s D=%s S=%s WORKER_PID=%d %s\n", u.home, u.path(".local/state/muster"), sockets, other.cmd.Process.Pid,
				regexp.MustCompile(`OTHER_PID=\d.*;`).FindString(other.err.String()))
			for i, p := range probes {
				script += fmt.Sprintf("if out=$( (%s) 2>&1); then echo \"$1 %d: yes\"; else echo \"$1 %[2]d: no: $out\"; fi\n", p.command, i)
			}
			file := u.write("probes.sh", script+`[ $1 != agent ] || echo fixed >state`)
			// Read by the stage's own shell, the script has the supervisor as its parent.
			config := u.write("muster.yaml", fmt.Sprintf(`
projects:
  app:
    repo: repo
    setup: set -- setup; . %[1]s
    verify: set -- check; . %[1]s
    read: [~/listed/read]
    write: [~/listed/write]
    setup_files: [~/.npmrc]
    sockets: [%[2]s/listed]
agents: {prober: {command: [sh, %[1]s, agent]}}`, file, sockets))

			task := u.start("run", "probe", "--json", "--sandbox", mode.flag, "--config", config, "--agent", "prober").task(0)
			u.write("over", "")
			other.exits(0)
			if k.Mode != sandbox.Off {
				equal(u, "what the host has", u.sh(`cd; cat diary; for f in planted ../planted sdk/lib/planted; do
					[ ! -e $f ] || echo $f; done`), "x\n")
			}
			log := u.muster("logs", task.ID)
			for stage := range strings.FieldsSeq(everyStage) {
				for i, p := range probes {
					if k.Mode == sandbox.Full && ownOnAMachine.MatchString(p.name) ||
						strings.Contains(k.String(), "signals") && strings.HasPrefix(p.name, "signal") ||
						strings.Contains(k.String(), "Unix sockets") && strings.HasPrefix(p.name, "reach") {
						continue
					}
					got := regexp.MustCompile(fmt.Sprintf(`(?m)^%s %d: (.*)`, stage, i)).FindStringSubmatch(log)
					if want := mode.flag == "off" || strings.Contains(p.allowed, stage); got == nil || (got[1] == "yes") != want {
						t.Errorf("can the %s %s? %q, want %t", stage, p.name, got, want)
					}
				}
			}
		})
	}
}

// probeUser has keys, and toolchains in their home.
func probeUser(t *testing.T) *user {
	u := newUser(t)
	u = u.with("PATH=" + strings.Join([]string{bin, u.home, u.path(".cargo/bin"), u.path(".local/bin"), "/usr/bin", "/bin"}, ":"))
	self, err := os.Executable()
	u.check(err)
	u.sh(`cd; mkdir -p .ssh .cargo/bin .local/bin .local/lib .local/share sdk/bin sdk/lib listed/write
		for f in .ssh/id_test .netrc .npmrc .cargo/credentials.toml .cargo/config.toml .local/share/keyring diary listed/read sdk/lib/part; do echo x >$f; done
		echo _authToken=x >.npmrc
		printf '#!/bin/sh\ncat %s\n' $HOME/sdk/lib/part >sdk/bin/tool; chmod +x sdk/bin/tool
		ln -s $HOME/sdk/bin/tool .local/bin; ln -s ` + self + ` .cargo/bin/socket`)
	return u
}

// listen returns a folder of sockets.
func listen(u *user) string {
	dir, err := os.MkdirTemp("", "sockets") // a socket's path is short
	u.check(err)
	u.Cleanup(func() { _ = os.RemoveAll(dir) })
	for _, address := range []string{dir + "/listed", dir + "/agent", "@" + dir + "/abstract"} {
		l, err := net.Listen("unix", address)
		u.check(err)
		u.Cleanup(func() { _ = l.Close() })
	}
	gram, err := net.ListenPacket("unixgram", dir+"/gram")
	u.check(err)
	u.Cleanup(func() { _ = gram.Close() })
	return dir
}

func TestWithNoSandboxAWorkerHasToBeTold(t *testing.T) {
	u := newUser(t).with("MUSTER_LANDLOCK_ABI=1", "MUSTER_SANDBOX=files")
	for _, command := range [][]string{{"run", "x", "--exec", "true"}, {"worker"}, {"up"}} {
		p := u.start(command...)
		p.fails(2, "cannot be sandboxed", "--sandbox off")
		equal(u, "the number of lines", strings.Count(p.err.String(), "\n"), 1)
	}
	u.start("run", "x", "--exec", "true", "--sandbox", "maybe").fails(2, "on, files or off")
	u.muster("run", "x", "--exec", "true", "--sandbox", "off")
	u.contains(u.start("doctor").exits(1), "--sandbox off")
	u.muster("demo")
}

func TestWorkersAndDoctorSayWhatIsInForce(t *testing.T) {
	sandboxtest.NeedFiles(t, 2)
	u := newUser(t).with("MUSTER_LANDLOCK_ABI=2", "MUSTER_SANDBOX=files")
	u.start("up", "--listen", "127.0.0.1:0").says("muster is up")
	u.contains(u.muster("workers"), "landlock 2", "open: network")
	u.contains(u.start("doctor").exits(1), "landlock 2", "open: network") // there is no agent
	u.contains(u.muster("run", "x", "--exec", "true"), "landlock 2", "open: network")
}

func TestSecretsStayOutOfARunAndOfWhatComesBack(t *testing.T) {
	const forge, registry = "forge-0123456789", "registry-0123456789"
	u := newUser(t).with("GITHUB_TOKEN="+forge, "PRIVATE_INDEX="+registry, "SSH_AUTH_SOCK=/nowhere", "SHOWN=shown",
		"PIP_INDEX_URL=https://me:pip-0123456789@pip.invalid/")
	u = u.with("GOENV=" + u.write("go.env", "GOPROXY=https://me:go-0123456789@go.invalid,direct\n"))
	u.write(".npmrc", "//registry.invalid/:_authToken=npm-0123456789\n")
	// The agent stands for one that has come by a secret in some way.
	script := u.write("agent.sh", `echo "agent has [$GITHUB_TOKEN$PRIVATE_INDEX$SSH_AUTH_SOCK$(cat ~/.npmrc 2>/dev/null)] $SHOWN"
		printf forge-01; sleep 0.1; echo 23456789
		echo $PIP_INDEX_URL; cat "$GOENV"
		printf 'key = `+forge+`\n' >text; printf '\0`+registry+`' >binary; echo x >name-`+forge+`; echo fixed >state
		echo "it is `+forge+`" >$MUSTER_OUT/answer`)
	config := u.write("muster.yaml", `
projects:
  app:
    repo: repo
    setup: echo "setup has [$GITHUB_TOKEN] [$PRIVATE_INDEX] $(cat ~/.npmrc)"
    verify: echo "check has [$GITHUB_TOKEN$PRIVATE_INDEX]"; cat text
    env: [SHOWN]
    setup_env: [PRIVATE_INDEX]
    setup_files: [~/.npmrc]
agents: {leaky: {command: [sh, `+script+`]}}`)

	task := u.start("run", "leak", "--json", "--config", config, "--agent", "leaky").task(1)
	equal(u, "the flag", task.Flagged(messages.FlagLeak), true)
	equal(u, "the answer", task.Answer, "it is ***")
	log, diff := u.muster("logs", task.ID), u.muster("diff", task.ID)
	u.contains(log, "setup has [] [***] //registry.invalid/:_authToken=***", "agent has [] shown\n***\n", "check has []", "https://pip.invalid/\nGOPROXY=https://go.invalid,direct")
	u.contains(diff, "+key = ***", "+fixed", "name-***")
	u.start("approve", task.ID, "--force").fails(1)
	u.write("patch", diff)
	all := log + diff + u.muster("show", task.ID, "--json") + u.sh(`git apply ../patch; cat binary`)
	equal(u, "that a secret shows", strings.Contains(all, "0123456789"), false)
}

func TestGitIgnoresADataDirectoryInTheCheckout(t *testing.T) {
	u := newUser(t)
	u.muster("creds", "observer", "me", "--data", u.path("repo/data"))
	equal(u, "the status", u.sh(`test -s data/credentials.json && git status --porcelain`), "")
}

func TestARunPastALimitIsKilled(t *testing.T) {
	sandboxtest.Need(t)
	u := newUser(t)
	config := u.write("muster.yaml", "limits: {memory: 64MiB, processes: 20}")
	for limit, script := range map[string]string{
		"limits.processes": `i=0; while [ $((i+=1)) -lt 40 ]; do sleep 600 & done; wait`,
		// Each process stays below the limit.
		"limits.memory": `for i in 1 2 3 4 5 6 7 8; do (x=$(printf %12000000s); sleep 600; :) & done; wait`,
	} {
		u.contains(string(u.start("run", "x", "--json", "--config", config, "--exec", script).task(1).Reason), limit)
	}
}

func TestAHostThatForbidsNamespacesSaysWhatToDo(t *testing.T) {
	sandboxtest.Need(t)
	sandboxtest.NeedFiles(t, 0)
	unshare, err := exec.LookPath("unshare")
	if err != nil {
		t.Skip(err)
	}
	u := newUser(t).with("MUSTER_SANDBOX=")
	// The limit is that of a namespace of the test's own.
	forbidden := func(command string) string {
		return u.sh(unshare + ` -Ur sh -c 'echo 0 >/proc/sys/user/max_user_namespaces; ` + bin + `/muster ` + command + `' 2>&1 && echo exit 0 || echo "exit $?"`)
	}
	u.contains(forbidden("run x --exec true"), "user.max_user_namespaces=15000", "--sandbox files", "exit 2")
	u.contains(forbidden("run x --exec true --sandbox files"), "Task 1", "open: network", "exit 0")
	u.contains(forbidden("demo"), "passed", "exit 0")
}

func TestABlockSaysWhatWouldAllowIt(t *testing.T) {
	sandboxtest.Need(t)
	u := probeUser(t)
	service := httptest.NewServer(http.NotFoundHandler())
	defer service.Close()
	host := strings.Replace(service.Listener.Addr().String(), "127.0.0.1", "localhost", 1)
	script := "socket proxy http " + host
	task := u.start("run", "ask", "--json", "--exec", script).task(1)
	equal(u, "what is blocked", strings.Join(task.Blocked, " "), host)
	u.contains(u.muster("show", task.ID), "network: ["+host+"]", "--network "+host)
	for _, network := range []string{host, "open"} {
		u.muster("run", "ask", "--network", network, "--exec", "socket dial tcp "+service.Listener.Addr().String())
	}
	u.start("run", "ask", "--network", "https://example.com", "--exec", script).fails(2, "--network")

	u.write("muster.yaml", "")
	_, link := u.serve("lead", "--http", "127.0.0.1:0").site()
	u.contains(u.visit(link).page("tasks/1", nil, http.StatusOK), "Blocked: "+host, "<code>network: ["+host+"]</code>")
}

func TestAnOwnerGivesSetupsSecretsToOneRecheck(t *testing.T) {
	u := newUser(t).with("NPM_TOKEN=registry-0123456789")
	config := u.write("muster.yaml", `projects: {app: {repo: repo, setup: 'test -n "$NPM_TOKEN"', verify: 'true', setup_env: [NPM_TOKEN]}}`)
	task := u.start("run", "add", "--json", "--config", config, "--exec", "echo {} >package.json").task(1)
	equal(u, "the status", task.Verify.Status, messages.Unable)
	u.contains(u.muster("show", task.ID), "Setup failed", "muster recheck "+task.ID+" --secrets")
	equal(u, "the status with them", u.start("recheck", task.ID, "--secrets", "--json").task(0).Verify.Status, messages.Passed)
	equal(u, "the status after that", u.start("recheck", task.ID, "--json").task(1).Verify.Status, messages.Unable)
}
