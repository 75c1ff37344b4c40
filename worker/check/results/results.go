// Package results holds what one execution of a check says about each test, and
// compares a change's with its base's. It does no I/O.
package results

import (
	"cmp"
	"strconv"
)

// A Result is how a test ended.
type Result uint8

// The results, the worst last.
const (
	Skipped Result = iota + 1 // also a test that is expected to fail
	Passed
	Failed
)

// A Test is one test and its result. Suite and Name together tell it from any other.
type Test struct {
	Suite  string // its package, file or program
	Name   string
	Title  string // the part of Name that its source spells out
	Parent string // the Name of the test that it is a subtest of, if any
	File   string // from the top of the repository, if the runner says
	Result Result
	Output string // if it failed

	failures int  // in how many runs
	flaky    bool // it passed in one of two checks
}

type id struct{ suite, name string }

func (t *Test) id() id { return id{t.Suite, t.Name} }

// A Run is one start of a runner.
type Run struct {
	Tests []Test
	// Trouble is a failure that is no test's, such as a build's.
	Trouble string
	// Unfinished says that the runner never came to its end, whatever its exit status.
	Unfinished bool
	// Partial says that it may have left tests out after a failure.
	Partial bool
}

// A Set is what one execution of a check says about its tests.
type Set struct {
	Tests  []Test
	Passed bool // the check's exit status
	Runs   int

	Trouble    string // the first run's that had any
	Unfinished bool
	Partial    bool
	Reported   bool // all of it comes from the project's reports, whose runner is not known

	NothingRan string // how a runner or make said so
	Unread     string // why results that exist could not be read
	Complaints string // if no test was heard, the first lines of the output that report a failure
}

// Gather joins the runs of one check, in their order.
func Gather(runs []Run, passed bool) *Set {
	size := 0
	for _, run := range runs {
		size += len(run.Tests)
	}
	s := &Set{Tests: make([]Test, 0, size), Passed: passed, Runs: len(runs)}
	type place struct{ index, run, repeats int }
	places := make(map[id]place, size)
	for number, run := range runs {
		s.Trouble = cmp.Or(s.Trouble, run.Trouble)
		s.Unfinished, s.Partial = s.Unfinished || run.Unfinished, s.Partial || run.Partial
		for _, t := range run.Tests {
			p, known := places[t.id()]
			for known && p.run == number { // two tests of one run have the same name
				p.repeats++
				places[t.id()] = p
				t.Name += " #" + strconv.Itoa(p.repeats+1)
				p, known = places[t.id()]
			}
			if !known {
				p.index = len(s.Tests)
				s.Tests = append(s.Tests, Test{})
			}
			places[t.id()] = place{index: p.index, run: number}
			s.Tests[p.index] = s.Tests[p.index].again(t, passed)
		}
	}
	return s
}

// again returns the test after one more run of it. The worst result stands,
// unless the check passed by trying the test again.
func (t Test) again(next Test, checkPassed bool) Test {
	if next.Result == Passed && checkPassed {
		return next
	}
	failures := t.failures
	if next.Result == Failed {
		failures++
	}
	if next.Result > t.Result {
		t = next
	}
	t.failures = failures
	return t
}

// Count returns how many tests have the result. s may be nil.
func (s *Set) Count(result Result) (n int) {
	if s == nil {
		return 0
	}
	for i := range s.Tests {
		if s.Tests[i].Result == result {
			n++
		}
	}
	return n
}

// Clean reports whether every runner came to its end, and nothing but tests failed in it.
func (s *Set) Clean() bool { return s.Trouble == "" && s.Unread == "" && !s.Unfinished }

// reached reports whether the check got as far as another, so that a test which it lacks does not exist.
func (s *Set) reached(other *Set) bool {
	return s.Passed || s.Clean() && !s.Partial && s.Runs >= other.Runs
}

func (s *Set) index() map[id]*Test {
	index := make(map[id]*Test, len(s.Tests))
	for i := range s.Tests {
		index[s.Tests[i].id()] = &s.Tests[i]
	}
	return index
}

// Again returns the results of two checks of one tree. They are the second's, but
// that a test which passed in one and failed in the other is flaky, and counts as passed.
func Again(first, second *Set) *Set {
	both := *second
	both.Tests = append([]Test(nil), second.Tests...)
	earlier := first.index()
	for i := range both.Tests {
		t := &both.Tests[i]
		e := earlier[t.id()]
		if e == nil {
			continue
		}
		t.flaky = e.flaky
		if e.Result != t.Result && e.Result != Skipped && t.Result != Skipped {
			t.Result, t.failures, t.flaky = Passed, 0, true
		}
	}
	return &both
}
