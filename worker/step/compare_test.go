package step_test

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/muster/muster/messages"
	. "github.com/muster/muster/worker/workertest"
)

// A race is one task's candidates' changes.
type race struct {
	*Rig
	project *messages.Project
	changes []messages.Change
}

func (r *race) add(script string) {
	r.Helper()
	a := Scripted("1", r.project, script)
	a.Run, a.Candidate, a.ThenCheck = len(r.changes)+1, len(r.changes)+1, false
	r.changes = append(r.changes, *r.Run(a).Change)
}

// passes returns the outcome of a run's comparison, and the runs whose tests it passes.
func (r *race) passes(run int) string {
	r.Helper()
	a := Check("1", r.project, &r.changes[run-1])
	a.Kind, a.Candidate, a.Others = messages.StepCompare, run, slices.Delete(slices.Clone(r.changes), run-1, run)
	e := r.Run(a)
	Has(r, e.Log, "the new tests of run")
	return fmt.Sprint(e.Fate(), " ", e.Passes)
}

func TestCandidatesRunEachOthersTests(t *testing.T) {
	Slow(t)
	p := NewProject(t, "echo 1 >value; mkdir test; echo true >test/old.sh")
	p.Verify = "for t in test/*.sh; do sh $t || exit 1; done"
	r := race{Rig: NewRig(t), project: p}
	r.add("echo 2 >value; echo 'test $(($(cat value) % 2)) = 0' >test/even.sh")
	r.add("echo 3 >value; echo 'test $(($(cat value) % 3)) = 0' >test/old.sh")
	r.add("echo 12 >value")
	Commit(t, p.Repo, "echo 5 >value; echo : >test/old.sh") // so the earlier ones conflict
	r.add("echo 6 >value; echo 'test $(cat value) -gt 5' >test/large.sh")
	r.add("echo 7 >value; echo 'test $(cat value) = 7' >test/large.sh")
	Equal(t, r.passes(1), "ok []")
	Equal(t, r.passes(3), "ok [1 2 4]")
	Equal(t, r.passes(4), "ok [1 2]")

	r.With(func() { delete(r.Blobs, r.changes[0].Blob("1", messages.BlobBundle)) })
	Equal(t, r.passes(4), "ok [2]")
}

func TestOnlyACandidatesNewTestsCountWhereTheRunnerNamesThem(t *testing.T) {
	Slow(t)
	// A version manager's shim would look for its home, which the worker of a test does not have.
	const where = "import sys; print(sys.executable, sys.base_prefix, sep='\\n', end='')"
	found := Must(exec.CommandContext(t.Context(), NeedProgram(t, "python3"), "-c", where).Output())(t)
	python, prefix, _ := strings.Cut(string(found), "\n")
	test := func(file, name, holds string) string {
		const text = `import unittest\nfrom m import V\nclass T(unittest.TestCase):\n  def %s(self):\n    assert %s\n`
		return "printf '" + fmt.Sprintf(text, name, holds) + "' >" + file
	}
	p := NewProject(t, "echo V=1 >m.py; "+test("test_old.py", "test_never", "V < 0"))
	p.Verify, p.Read = "'"+python+"' -B -m unittest", []string{prefix}
	r := race{Rig: NewRig(t), project: p}
	r.add("echo V=4 >m.py; " + test("test_a.py", "test_value", "V == 4"))
	r.add("echo V=2 >m.py; " + test("test_b.py", "test_value", "V > 1"))
	r.add("echo V=3 >m.py; " + test("test_c.py", "test_value", "V == 3"))
	Equal(t, r.passes(1), "ok [2]")
}
