package messages

import (
	"fmt"
	"testing"
)

func TestLogsComeInTheOrderInWhichTheyWereWritten(t *testing.T) {
	task := Task{
		ID: "7", State: Verifying, Runs: 3,
		History: []Run{{Number: 1, LogSum: "1:a"}, {Number: 3, LogSum: "1:b"}}, // run 2 is not shown
		Rechecks: []Recheck{
			{Step: 2, After: 1, Log: "one", Outcome: OutcomeOK},
			{Step: 4, After: 2, Log: "two", Outcome: OutcomeLost},
			{Step: 6, After: 3, Log: "three"},
		},
	}
	var got string
	for _, log := range task.Logs() {
		got += fmt.Sprintf("%s %t, ", log.Blob, log.Open)
	}
	if want := "task.7.1.log false, one false, two false, task.7.3.log false, three true, "; got != want {
		t.Errorf("got %s\nwant %s", got, want)
	}
}

func TestTheCurrentChangeNeedsNoHistory(t *testing.T) {
	task := Task{Patch: "task.7.1.patch", Tree: "abc", History: []Run{{Number: 1}}}
	if c := task.ChangeOf(0); c == nil || c.Patch != task.Patch || c.Tree != "abc" {
		t.Errorf("the current change is %+v", c)
	}
	if task.ChangeOf(2) != nil || new(Task).ChangeOf(0) != nil {
		t.Error("a change came from nowhere")
	}
}

func TestCandidatesWriteAtOnceAndAnAmendedRunHasNoLog(t *testing.T) {
	task := Task{
		ID: "7", State: Running, Runs: 4,
		History: []Run{
			{Number: 1, Candidate: "a"}, {Number: 2, Candidate: "b", Outcome: OutcomeOK},
			{Number: 3, Candidate: "c", Outcome: OutcomeLost}, {Number: 4, By: "ann"},
		},
		Rechecks: []Recheck{{Step: 5, Kind: StepReview, After: 3}},
	}
	var got string
	for _, log := range task.Logs() {
		got += fmt.Sprintf("%s %t; ", log.Title(), log.Open)
	}
	want := "Run 1, candidate a true; Run 2, candidate b true; Run 3, candidate c false; Review after run 3 true; "
	if got != want {
		t.Errorf("got %s\nwant %s", got, want)
	}
}
