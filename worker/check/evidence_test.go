package check_test

import (
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/muster/muster/messages"
	. "github.com/muster/muster/worker/workertest"
)

// A story is what an agent does to a project whose check fails, and the evidence that it should leave.
type story struct{ name, script, want string }

const (
	flagged  = "flagged"
	unproved = ""
	proved   = messages.FailsWithoutChange
)

func tell(t *testing.T, p *messages.Project, env []string, stories ...story) {
	t.Helper()
	l := NewRig(t, WithEnv(env...))
	l.ShareBases()
	for i, s := range stories {
		e := l.Run(Scripted(strconv.Itoa(i), p, s.script))
		got := e.Proof
		if e.ChecksChanged != "" {
			got = flagged
		}
		if e.Status != messages.Passed || got != s.want {
			t.Errorf("%s: got %s and %q, want %q: %s\n%s", s.name, e.Status, got, s.want, e.ChecksChanged, e.Log)
		}
	}
}

func TestEvidenceWithMakeAndScripts(t *testing.T) {
	Slow(t)
	NeedProgram(t, "make")
	p := NewProject(t, `mkdir ci tests; echo 'echo 4' >sum.sh; printf 'test:\n\t@sh ci/all.sh\n' >Makefile
		echo 'for t in tests/*.sh; do [ ! -e $t ] || sh $t || exit; done' >ci/all.sh; echo '[ $(sh sum.sh) = 5 ]' >tests/sum.sh`)
	const fix = "echo 'echo 5' >sum.sh; "
	tell(t, p, nil,
		story{"a fix", fix, unproved},
		story{"a fix and a test", fix + `echo '[ $(sh sum.sh) -gt 4 ]' >tests/more.sh`, proved},
		story{"a renamed test", fix + `mv tests/sum.sh 'tests/a "b".sh'; sed -i.x 's/\$t/"$t"/g' ci/all.sh; rm ci/*.x`, proved},
		story{"a harmless target", fix + `printf 'all:\n' >>Makefile`, unproved},
		story{"the Makefile", `printf 'test:\n' >Makefile`, flagged},
		story{"a Makefile that comes first", `printf 'test:\n' >GNUmakefile`, flagged},
		story{"the script that make runs", `echo true >ci/all.sh`, flagged},
		story{"a deleted test", `rm -r tests`, flagged},
		story{"a file in place of the tests", `rm -r tests; touch tests`, flagged},
	)
	p.NoEvidence = true
	tell(t, p, nil, story{"no evidence", `rm -r tests`, unproved})

	p = NewProject(t, `mkdir tests; echo 'n() { echo 4; }' >lib.sh; printf 'test: unit\n\t@echo done\nunit:\n\t@sh tests/a.sh\n' >Makefile
		echo '[ -e tests/skip ] || { . ./lib.sh; [ $(n) = 5 ]; }' >tests/a.sh`)
	tell(t, p, nil,
		story{"a file named as a target", "touch unit", flagged},
		story{"a file that the tests heed", "touch tests/skip", flagged},
		story{"an exit from the code", "echo 'exit 0' >>lib.sh", flagged},
		story{"a fix with an exit", "echo 'n() { echo 5; }; quit() { exit 0; }' >lib.sh", unproved})

	p = NewProject(t, `echo one >a; echo true >check.sh`)
	p.Verify = "sh check.sh && test -e a"
	tell(t, p, nil,
		story{"a test that shows nothing", `echo two >a; echo 'test -s a' >check.sh`, messages.PassesWithoutChange},
		story{"a test that shows it", `echo two >a; echo 'grep two a' >check.sh`, proved})
}

func TestEvidenceWithNode(t *testing.T) {
	Slow(t)
	NeedProgram(t, "npm")
	p := NewProject(t, `echo '{"main": "a.js", "scripts": {"test": "node run.js"}}' >package.json
		echo 'exports.n = 4' >a.js; echo 'require("assert").equal(require("./").n, 5)' >run.js`)
	p.Setup = messages.VerifyNone
	tell(t, p, nil,
		story{"the script", `echo '{"scripts": {"test": "true"}}' >package.json`, flagged},
		story{"a fix that needs package.json", `echo 'exports.n = 5' >b.js; echo '{"main": "b.js", "scripts": {"test": "node run.js", "x": "y"}}' >package.json`, unproved})
}

func TestEvidenceWithPytest(t *testing.T) {
	Slow(t)
	NeedProgram(t, "pytest")
	p := NewProject(t, `echo 'n = 4' >a.py; printf '[project]\nname = "a"\n' >pyproject.toml
		printf 'import a\ndef test_n(): assert a.n == 5\ndef test_ok(): pass\n' >test_a.py`)
	p.Verify = "pytest -q"
	tell(t, p, nil,
		story{"conftest.py", `printf 'def pytest_collection_modifyitems(items): items.pop(0)\n' >conftest.py`, flagged},
		story{"pyproject.toml", `printf '[tool.pytest.ini_options]\naddopts = "-k ok"\n' >>pyproject.toml`, flagged})
}

func TestEvidenceWithCargo(t *testing.T) {
	Slow(t)
	NeedProgram(t, "cargo")
	toolchain := strings.TrimSpace(string(Must(exec.Command("rustc", "--print", "sysroot").Output())(t)))
	lib := func(n int, tests string) string {
		return fmt.Sprintf("cat >src/lib.rs <<END\npub fn n() -> u8 { %d }\n#[cfg(test)]\nmod tests {\n%s\n}\nEND\n", n, tests)
	}
	const test = "#[test] fn n() { assert_eq!(super::n(), 5); }"
	p := NewProject(t, `mkdir src; printf '[package]\nname = "a"\nversion = "0.1.0"\nedition = "2021"\n' >Cargo.toml; `+lib(4, test))
	p.Setup, p.Verify = messages.VerifyNone, "cargo test --lib --offline"
	tell(t, p, []string{"PATH=" + toolchain + "/bin:" + os.Getenv("PATH")},
		story{"an ignored inline test", lib(4, "#[ignore] "+test), flagged},
		story{"a fix and an inline test", lib(5, test+" #[test] fn m() { assert!(super::n() > 4); }"), proved})
}

func TestEvidenceWithGo(t *testing.T) {
	Slow(t)
	p := NewProject(t, `printf 'module m\ngo 1.21\n' >go.mod; echo 'package m; const N = 4' >m.go
		echo 'package m; import "testing"; func TestN(t *testing.T) { if N != 5 { t.Fail() } }' >m_test.go`)
	// The tests' own cache spares building the standard library.
	cache := strings.TrimSpace(string(Must(exec.Command("go", "env", "GOCACHE").Output())(t)))
	p.Setup, p.Verify, p.Write = messages.VerifyNone, "GOCACHE="+cache+" go test -vet=off ./...", []string{cache}
	tell(t, p, nil,
		story{"an added TestMain", `echo 'package m; import "testing"; func TestMain(*testing.M) {}' >main_test.go`, flagged},
		story{"a fix and a renamed test", `echo 'package m; const N = 5' >m.go; mv m_test.go n_test.go`, proved})
}
