package format1_test

import (
	"strings"
	"testing"

	"github.com/muster/muster/lead/format1"
	"github.com/muster/muster/lead/state"
	"github.com/muster/muster/messages"
	"github.com/muster/muster/policy"
	"github.com/muster/muster/policy/flow"
)

func TestATaskOfRunKeepsItsEscalation(t *testing.T) {
	const request = `"request":{"text":"x","own":{"worker":"run-1","plan":{"agent":{"name":"weak"}},` +
		`"escalate":{"agent":{"name":"strong","kind":"codex"},"model":"big"}}},"choice":{"agent":"weak"}`
	old := format1.New()
	if err := old.ReadSnapshot(strings.NewReader(`{"last_id":1}` + "\n" + `{"id":"1","state":"failed",` + request + "}\n")); err != nil {
		t.Fatal(err)
	}
	line, e := []byte(`{"seq":1,"type":"task.accepted","task":"2",`+request+"}"), new(messages.Event)
	if messages.Decode(line, e) != nil || old.Apply(e) != nil || !old.HasPast() {
		t.Fatal("the event is not taken, or the log would not be skimmed")
	}
	old.Skim(line)
	settings := policy.Defaults()
	m := state.New(settings, false)
	if err := m.ReadSnapshot(old.Convert(settings)); err != nil {
		t.Fatal(err)
	}
	for _, id := range []string{"1", "2"} {
		own := settings.Own(m.Views.Show(flow.Operator("op"), id).Own, "")
		next, has := own.Escalation(messages.Choice{Agent: "weak"})
		if !has || next.Model != "big" || own.Agents[next.Agent].Kind != "codex" {
			t.Errorf("task %s escalates to %+v", id, next)
		}
	}
}
