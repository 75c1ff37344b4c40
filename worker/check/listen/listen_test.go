package listen

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/muster/muster/worker/check/results"
	process "github.com/muster/muster/worker/runner"
)

// Each file in testdata is a project, and commands with what must be heard of them. Its first
// line names what it needs. In a test's name, an underscore may stand for a space.
var section = regexp.MustCompile(`(?m)^-- (.*) --\n`)

func TestRunners(t *testing.T) {
	names, _ := filepath.Glob("testdata/*.txt")
	for _, name := range names {
		t.Run(strings.TrimSuffix(filepath.Base(name), ".txt"), func(t *testing.T) {
			text, err := os.ReadFile(name)
			must(t, err)
			titles, bodies := section.FindAllStringSubmatch(string(text), -1), section.Split(string(text), -1)
			p := project{needs: strings.Fields(bodies[0])[1:], files: map[string]string{}}
			p.require(t)
			t.Parallel()
			for i, title := range titles {
				if command, ok := strings.CutPrefix(title[1], "$ "); ok {
					t.Run(fmt.Sprint(i-len(p.files)+1), func(t *testing.T) { p.try(t, command, bodies[i+1]) })
				} else {
					p.files[title[1]] = bodies[i+1]
				}
			}
		})
	}
}

type project struct {
	needs []string
	files map[string]string
}

// packages is the node_modules that has Jest, Vitest and Mocha.
var packages = os.Getenv("MUSTER_TEST_RUNNERS")

func (p project) require(t *testing.T) {
	t.Helper()
	if testing.Short() && p.needs[0] != "sh" && p.needs[0] != "make" {
		t.Skip("it runs a real test runner")
	}
	for _, need := range p.needs {
		_, err := exec.LookPath(need)
		if need == "packages" || filepath.IsAbs(need) {
			_, err = os.Stat(strings.Replace(need, "packages", packages, 1))
		}
		if err != nil && os.Getenv("CI") != "" {
			t.Fatalf("%s is missing: %v", need, err)
		} else if err != nil {
			t.Skipf("%s is missing", need)
		}
	}
}

// check makes a fresh copy of the project.
func (p project) check(t *testing.T, command string) Check {
	t.Helper()
	top, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	tree, scratch := filepath.Join(top, "tree"), filepath.Join(top, "the kit")
	must(t, os.Mkdir(tree, 0o700))
	for name, text := range p.files {
		must(t, os.MkdirAll(filepath.Dir(filepath.Join(tree, name)), 0o700))
		must(t, os.WriteFile(filepath.Join(tree, name), []byte(text), 0o600))
	}
	if slices.Contains(p.needs, "packages") {
		must(t, os.Mkdir(filepath.Join(tree, "node_modules"), 0o700))
		for _, name := range []string{".bin", "vitest"} {
			must(t, os.Symlink(filepath.Join(packages, name), filepath.Join(tree, "node_modules", name)))
		}
	}
	home, _ := os.UserHomeDir()
	cache, _ := os.UserCacheDir()
	env := append(process.Pick(os.Environ(), "PATH", "JAVA_HOME", "PYENV_ROOT"),
		"HOME="+top, "TMPDIR="+top, "GRADLE_USER_HOME="+top+"/gradle", "npm_config_update_notifier=false",
		"GOCACHE="+cmp.Or(os.Getenv("GOCACHE"), cache+"/go-build"), "GOTELEMETRY=off",
		"RUSTUP_HOME="+cmp.Or(os.Getenv("RUSTUP_HOME"), home+"/.rustup"))
	return Check{Command: command, Env: env, Tree: Folder{tree, tree}, Scratch: Folder{scratch, scratch}}
}

func shell(t *testing.T, dir, command string, env []string, output io.Writer) int {
	t.Helper()
	exit, err := process.Run(t.Context(), process.Command{
		Args: []string{"/bin/sh", "-c", command}, Dir: dir, Env: env, Stdout: output, Stderr: output,
		Timeout: 5 * time.Minute,
	})
	must(t, err)
	return exit.Code
}

func listenTo(t *testing.T, c Check) (set *results.Set, code int, output string) {
	t.Helper()
	l, err := Start(c)
	must(t, err)
	var printed bytes.Buffer
	code = shell(t, c.Tree.Host, l.Command(), l.Env(), io.MultiWriter(l, &printed))
	return l.Results(code == 0), code, printed.String()
}

func (p project) try(t *testing.T, command, expected string) {
	want := map[string][]string{}
	for line := range strings.Lines(expected) {
		word, rest, _ := strings.Cut(strings.TrimSpace(line), " ")
		want[word] = append(want[word], rest)
	}
	one := func(word string) string { return strings.Join(want[word], " ") }
	c := p.check(t, command)
	c.Reports = want["reports"]
	set, code, printed := listenTo(t, c)
	defer func() {
		if t.Failed() {
			t.Logf("$ %s\n%s", command, printed)
		}
	}()
	got, outputs := map[string][]string{"exit": {fmt.Sprint(code)}}, map[string]string{}
	word := map[results.Result]string{results.Passed: "passed", results.Failed: "failed", results.Skipped: "skipped"}
	for _, test := range set.Tests {
		name := strings.ReplaceAll(test.Name, " ", "_")
		got[word[test.Result]], outputs[name] = append(got[word[test.Result]], name), test.Output
	}
	for _, word := range []string{"exit", "passed", "failed", "skipped"} {
		if names := strings.Join(slices.Sorted(slices.Values(got[word])), " "); names != one(word) {
			t.Errorf("%s: %q, want %q", word, names, one(word))
		}
	}
	for word, text := range map[string]string{"trouble": set.Trouble, "nothing": set.NothingRan, "unread": set.Unread} {
		if !strings.Contains(text, one(word)) || text != "" && want[word] == nil {
			t.Errorf("%s: %q, want %q", word, text, one(word))
		}
	}
	for word, is := range map[string]bool{"unfinished": set.Unfinished, "partial": set.Partial} {
		if is != (want[word] != nil) {
			t.Errorf("%s is %t", word, is)
		}
	}
	if name, text, _ := strings.Cut(one("output"), ": "); !strings.Contains(outputs[name], text) {
		t.Errorf("the output of %s lacks %q: %q", name, text, outputs[name])
	}
	for _, text := range slices.Concat(want["prints"], want["hides"]) {
		if strings.Contains(printed, text) != slices.Contains(want["prints"], text) {
			t.Errorf("the log is wrong about %q", text)
		}
	}
	if want["lenient"] != nil {
		c = p.check(t, command)
		c.Lenient = true
		if again, code, printed := listenTo(t, c); code != 0 || again.Count(results.Failed) != len(got["failed"]) {
			t.Errorf("lenient: exit %d, and %d tests failed\n%s", code, again.Count(results.Failed), printed)
		}
	}
	if jvm := p.needs[0] == "mvn" || p.needs[0] == "gradle"; !jvm { // nothing is injected there
		c = p.check(t, command)
		if unheard := shell(t, c.Tree.Host, command, c.Env, io.Discard); unheard != code {
			t.Errorf("it exits with %d, but with %d if nobody listens", code, unheard)
		}
	}
}

func TestTheFailuresOfAnUnknownRunnerAreHeard(t *testing.T) {
	c := project{}.check(t, `printf 'ok 1 FAIL\n  not ok 2 sums\nnot ok 3 # TODO\nFAILED: 0\nFAILED: 1\n'`)
	if set, _, _ := listenTo(t, c); set.Complaints != "not ok 2 sums\nFAILED: 1" {
		t.Errorf("%q", set.Complaints)
	}
}

// large are the results of 100,000 tests as each kind of parser gets them.
var large = map[string]struct{ file, head, row, tail string }{
	"junit": {"tree/junit.xml", "<testsuite>", `<testcase classname="com.example.SumTest" name="adds_%d" time="0.1"/>`,
		"</testsuite>"},
	"go": {"the kit/records/go.1", "", "=== RUN   TestSum%[1]d\n--- PASS: TestSum%[1]d (0.00s)",
		"PASS\nok  \texample.com/sum\t0.1s\nmuster: exit 0"},
	"cargo": {"the kit/records/cargo.1", "running 100000 tests", "test tests::adds_%d ... ok",
		"test result: ok.\nmuster: exit 0"},
	"script": {"the kit/records/pytest.1", `{}`,
		`{"suite":"/a","file":"/a/test_sum.py","name":"test_sum.py::test_adds[%d]",` +
			`"title":"test_adds","result":"passed"}`,
		`{"end":true}`},
}

// largeSuite returns what reads such results, and compares them with a base's that come packed.
func largeSuite(tb testing.TB, kind string) func() {
	tb.Helper()
	top, form := tb.TempDir(), large[kind]
	tree, scratch := filepath.Join(top, "tree"), filepath.Join(top, "the kit")
	must(tb, os.Mkdir(tree, 0o700))
	l, err := Start(Check{Tree: Folder{tree, tree}, Scratch: Folder{scratch, scratch}, Reports: []string{"junit.xml"}})
	must(tb, err)
	text := []byte(form.head + "\n")
	for i := range 100_000 {
		text = fmt.Appendf(text, form.row+"\n", i)
	}
	must(tb, os.WriteFile(filepath.Join(top, form.file), append(text, form.tail+"\n"...), 0o600))
	packed := l.Results(true).Pack()
	return func() {
		base, err := results.Unpack(packed)
		must(tb, err)
		line := results.Compare(base, l.Results(true), nil, nil).Summary().String()
		if line != "100000 passed, none broken" {
			tb.Error(line)
		}
	}
}

func TestALargeSuiteTakesLittleMemory(t *testing.T) {
	if testing.Short() {
		t.Skip("it reads 400,000 results twice")
	}
	for kind := range large {
		judge := largeSuite(t, kind)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		judge()
		runtime.ReadMemStats(&after)
		if all := (after.TotalAlloc - before.TotalAlloc) >> 20; all > 200 {
			t.Errorf("%s: %d MB were allocated", kind, all)
		}
	}
}

func BenchmarkLargeSuite(b *testing.B) {
	for kind := range large {
		b.Run(kind, func(b *testing.B) {
			judge := largeSuite(b, kind)
			b.ReportAllocs()
			for b.Loop() {
				judge()
			}
		})
	}
}

func FuzzParsersTakeAnything(f *testing.F) {
	for _, form := range large {
		f.Add(form.head + "\n" + fmt.Sprintf(form.row, 1) + "\n" + form.tail + "\n")
	}
	f.Fuzz(func(t *testing.T, text string) {
		top := t.TempDir()
		scratch := filepath.Join(top, "kit")
		l, err := Start(Check{Tree: Folder{top, top}, Scratch: Folder{scratch, scratch}, Reports: []string{"a.xml"}})
		must(t, err)
		name := map[byte]string{'<': "a.xml", '{': "kit/records/jest.1", 'r': "kit/records/cargo.1"}[(text + " ")[0]]
		must(t, os.WriteFile(filepath.Join(top, cmp.Or(name, "kit/records/go.1")), []byte(text), 0o600))
		_, _ = l.Write([]byte(text))
		if set := l.Results(false); set.Passed {
			t.Error("results made a failed check pass")
		}
	})
}

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}
