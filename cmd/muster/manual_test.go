package main_test

import (
	"os"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/muster/muster/messages"
)

// page returns a file of muster's own repository.
func (u *user) page(name string) string {
	u.Helper()
	text, err := os.ReadFile("../../" + name)
	u.check(err)
	return string(text)
}

const scriptedClaude = `#!/bin/sh
cat >/dev/null
echo fixed >state
echo '{"type": "result", "subtype": "success", "result": "Fixed.", "total_cost_usd": 0.1}'
`

func TestTheReadmesCommandsWork(t *testing.T) {
	u := newUser(t)
	u.check(os.Mkdir(u.path("agents"), 0o700))
	u.check(os.Chmod(u.write("agents/claude", scriptedClaude), 0o700))
	u = u.with("PATH=" + u.path("agents") + ":" + bin)

	var servers []*process
	for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(u.page("README.md"), -1) {
		for line := range strings.Lines(block[1]) {
			line = strings.Replace(strings.TrimSpace(line), "go run ./cmd/muster", "muster", 1)
			switch {
			case line == "go test ./...", line == "go install ./cmd/muster", line == "cd your-project": // all done by now
			case line == "muster up": // the usual port may be taken
				servers = append(servers, u.spawn("", bin+"/sh", "-c", "exec "+line+" --listen 127.0.0.1:0").says("joined the fleet"))
			case strings.HasSuffix(line, "muster worker"):
				servers = append(servers, u.spawn("", bin+"/sh", "-c", strings.TrimSuffix(line, "muster worker")+"exec muster worker").says("joined the fleet"))
			default:
				u.sh(line)
			}
		}
	}
	equal(u, "the published file", u.sh("git show muster/fix-the-failing-test:state"), "fixed\n")
	equal(u, "the checkout's file", u.sh("cat state"), "broken\n")
	equal(u, "the state of the fleet's task", u.show("2").State, messages.Ready)
	u.contains(u.muster("workers"), "home", "w1")
	for _, server := range servers {
		server.signal(syscall.SIGINT).exits(0)
	}
}

func TestRealMessagesMatchTheirSchemas(t *testing.T) {
	u := newUser(t)
	u.configure("")
	u.serve("up")
	matches := func(kind, text string) {
		u.Helper()
		schema, err := decode[*jsonschema.Schema](u, u.page("docs/schema/"+kind+".schema.json")).Resolve(nil)
		u.check(err)
		if err := schema.Validate(decode[any](u, text)); err != nil {
			u.Errorf("%v in the %s %s", err, kind, text)
		}
	}
	bridge := u.connect("bridge", "chat")
	for _, text := range []string{"echo fixed >state", "exit 1"} {
		submission := messages.Encode(messages.Submission{Text: text, Channel: "7", ReplyTo: []byte(`{"thread":1}`)})
		matches("submission", string(submission))
		u.check(bridge.Conn().Publish(messages.SubjectSubmit.Of("chat"), submission))
		matches("reply", string(messages.Encode(u.ending(u.connect("bridge", "chat")))))
	}
	u.muster("approve", "1", "--publish")
	matches("task", u.muster("show", "1", "--json"))
	matches("task", u.muster("show", "2", "--json"))
	for event := range strings.Lines(u.start("tail", "--since", "1h", "--json").says("publish.finished").signal(syscall.SIGINT).exits(0)) {
		matches("event", event)
	}
}

func TestTheWaitForAnAbsentLeadIsShown(t *testing.T) {
	u := newUser(t)
	u.start("ls", "--server", u.outsideServer()).says("Waiting for a lead").signal(syscall.SIGINT).fails(1, "interrupted")
}

func TestCommonMistakesSayWhatToDoNext(t *testing.T) {
	u := newUser(t)
	for line, advice := range map[string]string{
		"worker --url-file gone": "Check the path",
		"up --config gone.yaml":  "check the path",
		"bridge teams":           "has no command \"teams\"\nSee `muster bridge --help`",
		"creds boss me":          "use one of operator, member",
	} {
		u.start(strings.Fields(line)...).fails(2, advice)
	}
	u.contains(u.muster("__complete", "restore", ""), ":0\n") // the shell's own completion of file names
}
