package main_test

import (
	"os"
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
