package state_test

import (
	"fmt"
	"reflect"
	"testing"

	"github.com/muster/muster/messages"
)

func TestOneRunMeasuresABaseForTheFleet(t *testing.T) {
	r := newRig(t, oneProject+"routing: {policy: least-loaded}", "w1", "w2")
	r.submit("cli", "x", "y")
	ask := func(worker, id string, status messages.Status, want messages.BaseAnswer) {
		t.Helper()
		got, err := r.Leases.Base(worker, &messages.BaseQuery{StepID: messages.StepID{Task: id, Step: 1}, Commit: "c", Command: "make", Status: status})
		if r.commit(); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("got %+v, %v", got, err)
		}
	}
	ask("w1", "1", "", messages.BaseAnswer{Measure: true})
	ask("w2", "2", "", messages.BaseAnswer{})
	r.finish("1", ok)
	ask("w2", "2", "", messages.BaseAnswer{Measure: true})
	ask("w2", "2", messages.CheckFailed, messages.BaseAnswer{Status: messages.CheckFailed})
	r.restart(nil)
	ask("w2", "2", "", messages.BaseAnswer{Status: messages.CheckFailed})
	edited := &messages.BaseQuery{StepID: messages.StepID{Task: "2", Step: 1}, Commit: "c", Command: "make", Settings: "other"}
	if got, _ := r.Leases.Base("w2", edited); !got.Measure {
		t.Fatalf("under other settings: %+v", got)
	}
}

func TestABasesTestsAreSharedButNotLogged(t *testing.T) {
	r := newRig(t, oneProject+"routing: {policy: least-loaded}", "w1", "w2")
	r.submit("cli", "x", "y")
	ask := func(n string, q messages.BaseQuery, want string) {
		t.Helper()
		q.StepID, q.Commit = messages.StepID{Task: n, Step: 1}, "c"
		got, err := r.Leases.Base("w"+n, &q)
		if r.commit(); err != nil || fmt.Sprintf("%s %s %t", got.Status, got.Tests, got.Measure) != want {
			t.Fatalf("got %+v, %v", got, err)
		}
	}
	ask("1", messages.BaseQuery{Status: messages.Passed, Tests: []byte("packed")}, "passed  false")
	ask("2", messages.BaseQuery{}, "passed packed false")
	r.restart(nil)
	ask("2", messages.BaseQuery{}, "passed  true")
	ask("1", messages.BaseQuery{}, "  false") // it waits for the other
	ask("2", messages.BaseQuery{Status: messages.Passed, Large: true}, "passed  false")
	ask("1", messages.BaseQuery{}, "passed  true")
}
