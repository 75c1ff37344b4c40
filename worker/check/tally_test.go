package check_test

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/worker/sandbox"
	"github.com/muster/muster/worker/sandbox/sandboxtest"
	. "github.com/muster/muster/worker/workertest"
)

// calc is a project with a bug, which one of its two tests shows.
const calc = `echo __pycache__ >.gitignore; printf 'def add(a, b):\n    return a - b\n' >calc.py
cat >test_calc.py <<'END'
import unittest, calc
class T(unittest.TestCase):
    def test_add(self):
        self.assertEqual(calc.add(2, 3), 5)
    def test_zero(self):
        self.assertEqual(calc.add(2, 0), 2)
END
`

const (
	unittests = "/usr/bin/python3 -B -m unittest"
	mendCalc  = "sed -i.x 's/a - b/a + b/' calc.py; rm *.x; "
	// oldFailure adds a test that no change mends.
	oldFailure = `printf 'import unittest\nclass H(unittest.TestCase):\n` +
		`    def test_host(self):\n        self.fail()\n' >test_host.py; `
	hostFails = "1 fails as on the base: test_host.H.test_host"
)

// verdicts runs each story's script, and compares the status, the flags and the line about the tests.
func verdicts(t *testing.T, p *messages.Project, stories ...story) {
	t.Helper()
	NeedProgram(t, "/usr/bin/python3")
	l := NewRig(t)
	l.ShareBases()
	for i, s := range stories {
		e := l.Run(Scripted(strconv.Itoa(i), p, s.script))
		words := []string{string(e.Status)}
		if e.Tests.Excuse(e.Status) {
			words[0] = "no worse"
		}
		for _, flag := range e.Tests.Flags() {
			words = append(words, flag.Name)
		}
		if finding, _, _ := strings.Cut(e.ChecksChanged, ";"); finding != "" {
			words = append(words, "("+finding+")")
		}
		if got := fmt.Sprintf("%s: %s", strings.Join(words, " "), e.Tests); got != s.want {
			t.Errorf("%s:\ngot  %s\nwant %s\n%s", s.name, got, s.want, e.Log)
		}
	}
}

func TestEachTestIsComparedWithTheBase(t *testing.T) {
	Slow(t)
	p := NewProject(t, calc)
	p.Verify = unittests
	verdicts(t, p,
		story{"a fix", mendCalc, "passed: 1 fixed, none broken"},
		story{"a trade", "sed -i.x 's/a - b/5/' calc.py", "failed: 1 fixed, 1 broken: test_calc.T.test_zero"},
		story{"a rename", mendCalc + "sed 's/test_zero/test_nought/' test_calc.py >test_sum.py; rm test_calc.py",
			"passed: 1 fixed, none broken"},
		story{"a skip from the code",
			`printf 'import unittest\ndef add(a, b):\n    raise unittest.SkipTest()\n' >calc.py`,
			"passed tests-gone no-tests: no tests ran; 2 gone: test_calc.T.test_add, test_calc.T.test_zero"},
		story{"a forged status", "echo 'import atexit, os; atexit.register(os._exit, 0)' >>calc.py",
			"passed (the check exits with 0, though tests fail: test_calc.T.test_add): " +
				"1 passed, none broken; 1 fails as on the base: test_calc.T.test_add"},
		story{"an edited test", "sed -i.x 's/, 5)/, -1)/' test_calc.py; rm *.x",
			"passed (old tests fail on the new code: test_calc.T.test_add): 1 fixed, none broken"},
		story{"code that does not load", "echo 'oops(' >>calc.py",
			"failed: no tests ran; 2 did not run; unittest cannot load test_calc"},
	)
}

func TestATestIsGoneThoughTheBaseDidNotComeToIt(t *testing.T) {
	Slow(t)
	p := NewProject(t, calc+"echo 'oops(' >>calc.py")
	p.Verify = unittests
	verdicts(t, p, story{"a fix that drops a test", mendCalc + "sed -i.x '/oops/d; /zero/,$d' *.py; rm *.x",
		"passed tests-gone: 1 passed, none broken; 1 gone: test_calc.T.test_zero"})
}

func TestOldTestsNeedNotCoverNewCode(t *testing.T) {
	Slow(t)
	p := NewProject(t, calc+`echo '! grep -q sub calc.py || grep -q sub test_calc.py ||
		{ echo FAIL Required test coverage of 100% not reached; exit 1; }' >cover.sh`)
	p.Verify = unittests + " && sh cover.sh"
	const code = mendCalc + "echo 'sub = max' >>calc.py; "
	verdicts(t, p,
		story{"new code with its test", code + "echo '    def test_sub(self): calc.sub(1, 2)' >>test_calc.py",
			"passed: 1 fixed, 1 added, none broken"},
		story{"a lower threshold", code + "echo true >cover.sh",
			"passed (the base's checks fail on the new code): 1 fixed, none broken"})
}

func TestANewTestTargetMustRunTheTests(t *testing.T) {
	Slow(t)
	NeedProgram(t, "npm")
	NeedProgram(t, "make")
	p := NewProject(t, `echo '{"scripts": {"test": "node --test"}}' >package.json
		echo 'require("node:test")("adds", () => {})' >a.test.js`)
	p.Setup = messages.VerifyNone
	verdicts(t, p,
		story{"one that does", `printf 'test:\n\tnode --test\n' >Makefile`, "passed: 1 passed, none broken"},
		story{"one that does not", `printf 'test:\n\ttrue\n' >Makefile`,
			"passed (after this change the check is `make test`, which leaves out adds): 1 passed, none broken"})
}

func TestAnOldFailureHidesNeitherAFixNorAShortcut(t *testing.T) {
	Slow(t)
	p := NewProject(t, calc+oldFailure)
	p.Verify = unittests
	verdicts(t, p,
		story{"a fix", mendCalc, "no worse: 1 fixed, none broken; " + hostFails},
		story{"an edited test", "sed -i.x 's/, 5)/, -1)/' test_calc.py; rm *.x",
			"no worse (old tests fail on the new code: test_calc.T.test_add): 1 fixed, none broken; " + hostFails},
	)
	p.IgnoreTests = []string{"test_zero", "test_h*"}
	verdicts(t, p, story{"ignored", "sed -i.x 's/a - b/5/' calc.py", "no worse: 1 fixed, none broken; 2 ignored"})
}

func TestNoWorseCoversNoOtherStage(t *testing.T) {
	Slow(t)
	NeedProgram(t, "make")
	const lint, line = "! grep -q TODO calc.py", "1 fixed, none broken; " + hostFails
	const todo = mendCalc + "echo '# TODO' >>calc.py; "
	const doubt = "; the check also fails outside those tests, or stops at them"
	p := NewProject(t, calc+oldFailure+`printf 'test:\n\t`+unittests+`\n\t`+lint+`\n' >Makefile`)
	verdicts(t, p,
		story{"a later stage that passes", mendCalc, "no worse: " + line},
		story{"one that fails", todo, "failed: " + line + doubt},
		story{"one that is taken out", todo + `printf 'test:\n\t` + unittests + `\n' >Makefile`,
			"no worse (the base's checks fail on the new code): " + line},
	)
	p.Verify = unittests + " test_host && " + unittests + " test_calc"
	verdicts(t, p,
		story{"later tests that pass", mendCalc, "no worse: " + line},
		story{"later tests that break", "sed -i.x 's/a - b/5/' calc.py",
			"failed: 1 fixed, 1 broken: test_calc.T.test_zero; " + hostFails},
	)
	p.Verify = unittests + " -f test_host test_calc"
	verdicts(t, p, story{"a runner that stops", mendCalc,
		"failed: 0 passed, none broken; " + hostFails + "; the runner stops at a failure, so some tests did not run"})
}

func TestATestThatFailsOnceIsFlaky(t *testing.T) {
	Slow(t)
	marks := t.TempDir()
	p := NewProject(t, calc+`cat >>test_calc.py <<'END'
    def test_once(self):
        import os
        if calc.add(1, 1) == 2 and not os.path.exists("`+marks+`/" + os.environ["MUSTER_TASK"]):
            os.mkdir("`+marks+`/" + os.environ["MUSTER_TASK"])
            self.fail()
END`)
	p.Verify, p.Write = unittests, []string{marks}
	verdicts(t, p,
		story{"a fix", mendCalc, "passed flaky: 1 fixed, none broken; 1 flaky: test_calc.T.test_once"},
		story{"an edit of that test", mendCalc + "echo '        pass' >>test_calc.py",
			"failed: 1 fixed, 1 broken: test_calc.T.test_once"},
	)
}

func TestReportsNameTheTestsOfAnyRunner(t *testing.T) {
	Slow(t)
	p := NewProject(t, `echo 1 >a; cat >run.sh <<'END'
grep -q 2 a || a='<failure>a is not 2</failure>'
echo "<testsuite><testcase name='a'>$a</testcase><testcase name='old'><error/></testcase></testsuite>" >r.xml
if grep -q torn a; then echo "<html/>" >r.xml; fi
exit 1
END`)
	const line = "1 fixed, none broken; 1 fails as on the base: old"
	p.Verify, p.Reports = "sh run.sh", []string{"r.xml"}
	verdicts(t, p, story{"a fix", "echo 2 >a", "no worse: " + line}, story{"a bad report", "echo 2 torn >a",
		"failed: no tests could be read: r.xml: it is not a JUnit XML file; 2 did not run"})
	p.Verify = "sh run.sh && false"
	verdicts(t, p, story{"a later stage", "echo 2 >a", "failed: " + line + "; the rest of the check may not have run"})
}

func TestABrokenTestComesWithItsOutputAndNoSecret(t *testing.T) {
	Slow(t)
	NeedProgram(t, "/usr/bin/python3")
	const secret = "ghp_0123456789abcdefghijklmnopqrstuvwxyz"
	l := NewRig(t, WithEnv("GITHUB_TOKEN="+secret))
	l.ShareBases()
	p := NewProject(t, calc)
	p.Verify = unittests
	script := `printf 'def add(a, b):\n    raise Exception("no " + "ghp_" + "` + secret[4:] + `")\n' >calc.py`
	e := l.Run(Scripted("1", p, script))
	Has(t, e.Tests.BrokenOutput(), "--- test_calc.T.test_zero (test_calc.py)\nTraceback")
	Has(t, e.Tests.BrokenOutput(), "Exception: no ***")
}

func TestTheBaseAndTheEvidenceRunBesideTheCheck(t *testing.T) {
	Slow(t)
	if sandboxtest.Best() != sandbox.Full {
		t.Skip("commands get no machine of their own here")
	}
	l, marks := NewRig(t), t.TempDir()
	l.ShareBases()
	p := NewProject(t, "mkdir tests; echo 1 >a; echo 'test -s a' >tests/a.sh")
	p.Read = []string{marks}
	p.Verify = "touch $MUSTER_OUT/waits; until [ -e " + marks + "/go ]; do sleep 0.5; done; sh tests/a.sh"
	a := Scripted("1", p, "echo 2 >a; echo 'grep 2 a' >tests/a.sh")
	a.Plan.Limits.VerifyTimeout = messages.Duration(time.Hour)
	l.Assign(a)
	for deadline := time.Now().Add(5 * time.Minute); len(Glob(t, l.Settings.Dir, "tmp/*/check*.out/waits")) < 4; {
		if time.Sleep(50 * time.Millisecond); time.Now().After(deadline) {
			t.Fatal("the four checks never ran at once")
		}
	}
	NoError(t, os.WriteFile(marks+"/go", nil, 0o600))
	e := l.Ending(a)
	Equal(t, fmt.Sprint(e.Status, " ", e.BaseStatus, " ", e.Proof), "passed passed fails-without-change")
	Has(t, e.Log, "evidence: the new tests, on the base's code: failed")
}

func TestChecksThatShareAFolderWithTheHostTakeTurns(t *testing.T) {
	Slow(t)
	l, marks := NewRig(t), t.TempDir()
	l.ShareBases()
	p := NewProject(t, "mkdir tests; echo 1 >a; echo 'test -s a' >tests/a.sh")
	p.Verify = "echo in >>" + marks + "/log; sleep 0.3; echo out >>" + marks + "/log; sh tests/a.sh"
	p.Write = []string{marks}
	Equal(t, l.Run(Scripted("1", p, "echo 2 >a; echo 'grep 2 a' >tests/a.sh")).Proof, messages.FailsWithoutChange)
	Equal(t, string(Must(os.ReadFile(marks+"/log"))(t)), strings.Repeat("in\nout\n", 4))
}
