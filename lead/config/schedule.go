package config

import (
	"cmp"
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // an image may have no zones of its own

	"github.com/muster/muster/messages"
	"github.com/muster/muster/messages/todo"
	"github.com/muster/muster/policy"
)

// maxScheduledKey leaves room in a key for the name, the time and a number.
const maxScheduledKey = messages.MaxField / 2

// SubmissionKeys returns the fields of a submission that a schedule may have.
func SubmissionKeys() (keys []string) {
	for field := range reflect.TypeFor[messages.Submission]().Fields() {
		key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if !slices.Contains([]string{"own", "attachments", "issue"}, key) { // they name what lasts for one task
			keys = append(keys, key)
		}
	}
	return keys
}

func (l *loader) readSchedule(name, v value) (s policy.Schedule) {
	var cron value
	zone, submission := time.UTC, map[string]any{}
	known := fields{
		"cron":     func(v value) { cron = v; v.filled() },
		"timezone": into(&zone, value.zone),
		"dispatch": into(&s.Dispatch, all(l.target)),
	}
	names := map[string]func(value) string{"project": l.projectName, "preset": l.presetName, "agent": l.agentName}
	for _, key := range SubmissionKeys() {
		known[key] = func(v value) { submission[key] = v.plain() }
		if read := names[key]; read != nil {
			known[key] = func(v value) { submission[key] = read(v) }
		}
	}
	v.fields(known)

	if cron.node == nil {
		name.fail("%s needs `cron`, such as \"0 3 * * *\"", name.text)
	} else {
		var err error
		s.Times, err = policy.ParseTimes(cron.text, zone)
		cron.check(err)
	}
	_, hasText := submission["text"]
	_, hasProject := submission["project"]
	switch dispatches := len(s.Dispatch) > 0; {
	case hasText == dispatches:
		name.fail("%s needs either `text` or `dispatch`", name.text)
		return s
	case dispatches && hasProject:
		name.fail("%s has `dispatch`, whose targets name the projects, so it cannot have `project`", name.text)
	case dispatches:
		submission["text"] = "any"
		submission["batch"] = cmp.Or(submission["batch"], any(policy.BatchOfTheTime))
	}
	s.Submission = value{name.node, v.doc, v.where}.submission(submission)
	return s
}

// submission reads fields as the lead reads those from the wire.
func (v value) submission(given map[string]any) messages.Submission {
	data, err := json.Marshal(given)
	v.check(err)
	parsed := messages.ParseSubmissions(data)[0]
	switch {
	case parsed.Err != nil:
		v.report(parsed.Err.Error())
	case len(parsed.Text) > messages.MaxMadeText:
		v.fail("text is %d bytes; the limit for a schedule is %d", len(parsed.Text), messages.MaxMadeText)
	case len(parsed.Key) > maxScheduledKey:
		v.fail("key is %d bytes; the limit for a schedule is %d", len(parsed.Key), maxScheduledKey)
	}
	return parsed.Submission
}

// plain returns what encodes as the value's JSON.
func (v value) plain() any {
	switch v.kind {
	case null:
		return nil
	case list:
		return all(value.plain)(v)
	case mapping:
		entries := map[string]any{}
		v.pairs(func(key, v value) { entries[key.text] = v.plain() })
		return entries
	}
	if v.kind != text && json.Valid([]byte(v.text)) {
		return json.RawMessage(v.text)
	}
	return v.text
}

func (v value) zone() *time.Location {
	zone, err := time.LoadLocation(v.word())
	if err != nil || zone == time.Local { // two leads may differ in what is local
		v.mustBe("a time zone such as Europe/Berlin or UTC")
		return time.UTC
	}
	return zone
}

func (l *loader) target(v value) todo.Target {
	t, err := todo.ParseTarget(v.word())
	if err != nil {
		v.check(err)
		return t
	} else if t.Issue > 0 {
		v.fail("an issue may be edited between two times, so a schedule cannot name one; label it instead")
	}
	project := value{&node{kind: text, line: v.line, text: t.Project}, v.doc, v.where}
	l.reference(project, func(s *policy.Settings) { lookup(project, "project", s.Projects) })
	return t
}
