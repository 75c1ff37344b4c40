package results

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/muster/muster/messages"
)

// set reads runs that are parted by "|". Each word is a result's sign (+, - or ~), perhaps a
// file and a colon, and a name; or else it says how the run ended. "ok" says that the check passed.
func set(text string) *Set {
	var runs []Run
	for part := range strings.SplitSeq(text, "|") {
		var run Run
		for word := range strings.FieldsSeq(part) {
			run.Partial, run.Unfinished = run.Partial || word == "partial", run.Unfinished || word == "unfinished"
			if word == "trouble" {
				run.Trouble = "it does not build"
			}
			t := Test{Name: word[1:], Result: map[byte]Result{'+': Passed, '-': Failed, '~': Skipped}[word[0]]}
			if file, name, found := strings.Cut(t.Name, ":"); found {
				t.Suite, t.File, t.Name = file, file, name
			}
			t.Title, _, _ = strings.Cut(t.Name, "[")
			if parent, title, found := strings.Cut(t.Name, "/"); found {
				t.Parent, t.Title = parent, title
			}
			if t.Result != 0 {
				run.Tests = append(run.Tests, t)
			}
		}
		runs = append(runs, run)
	}
	return Gather(runs, strings.HasSuffix(text, "ok"))
}

const (
	adds  = "def adds():\n    assert add(2, 3) == 5\n    assert add(1, 1) == 2\n"
	table = "func TestA(t *testing.T) {\n\trows := []row{\n" +
		"\t\t{\n\t\t\tname: \"one two\",\n\t\t\twant: 3,\n\t\t},\n\t}\n}\n"
)

func edit(old, from, to string) []Edit { return []Edit{{"f", old, strings.ReplaceAll(old, from, to)}} }

func TestCompare(t *testing.T) {
	for _, c := range []struct {
		name, base, change string
		edits              []Edit
		ignore             []string
		line, traits       string
	}{
		{name: "a fix", base: "-a -b +c -TestJournald", change: "+a +b +c +d -TestJournald",
			line: "2 fixed, 1 added, none broken; 1 fails as on the base: TestJournald", traits: "excusable"},
		{name: "a break", base: "+a +b ok", change: "-a +b", line: "1 passed, 1 broken: a", traits: "retry"},
		{name: "many breaks", base: "+a +b +c +d +e +f ok", change: "-a -b -c -d -e -f",
			line: "0 passed, 6 broken: a, b, c and 3 more"},
		{name: "a new test that fails", base: "+a ok", change: "+a -b", line: "1 added, 1 broken: b"},
		{name: "an edited test that fails", base: "+f:adds ok", change: "-f:adds", edits: edit(adds, "5", "6"),
			line: "0 passed, 1 broken: adds"},
		{name: "its neighbour is edited", base: "+f:adds ok", change: "-f:adds",
			edits: edit(adds+"def other():\n    pass\n", "pass", "x"),
			line:  "0 passed, 1 broken: adds", traits: "retry"},
		{name: "a row of its table is edited", base: "+TestA +TestA/x ok", change: "-TestA -TestA/x",
			edits: edit(table, "3", "4"), line: "0 passed, 1 broken: TestA/x"},
		{name: "skipped and deleted", base: "-a +b +c ~d", change: "~a +c ok",
			line: "1 passed, none broken; 2 gone: a, b"},
		{name: "its failing row is deleted", base: "-A -A/x +A/y", change: "+A +A/y ok",
			line: "2 passed, none broken; 1 gone: A/x"},
		{name: "a build failure", base: "+a -b", change: "-b trouble",
			line: "0 passed, none broken; 1 fails as on the base: b; 1 did not run; it does not build"},
		{name: "a stage that is not reached", base: "+a | +b ok", change: "-a",
			line: "0 passed, 1 broken: a; 1 did not run", traits: "retry"},
		{name: "a stage that is reached at last", base: "-a", change: "+a | +b -c",
			line: "1 fixed, 1 broken: c", traits: "undecided"},
		{name: "failing in more runs", base: "-a | +a", change: "-a | -a",
			line: "0 passed, 1 broken: a", traits: "retry"},
		{name: "a check that tries again", base: "+a ok", change: "-a | +a ok", line: "1 passed, none broken"},
		{name: "one name twice", base: "+a -a", change: "+a ok", line: "1 passed, none broken; 1 gone: a #2"},
		{name: "one name in two suites", base: "+p:a +q:a ok", change: "+p:a -q:a",
			line: "1 passed, 1 broken: a (q)", traits: "retry"},
		{name: "a forged status", base: "-a", change: "-a ok",
			line: "0 passed, none broken; 1 fails as on the base: a", traits: "excusable hidden"},
		{name: "a failure that was always borne", base: "-a ok", change: "-a ok",
			line: "0 passed, none broken; 1 fails as on the base: a", traits: "excusable"},
		{name: "an early exit", base: "+a ok", change: "+a unfinished ok",
			line: "1 passed, none broken; the tests stopped before their end", traits: "hidden"},
		{name: "ignored", base: "+net_a +net_b +TestA +TestA/x +subnet_c ok",
			change: "-net_a -TestA -TestA/x +subnet_c",
			ignore: []string{"net_*", "TestA"}, line: "1 passed, none broken; 3 ignored", traits: "excusable"},

		{name: "moved", base: "+f:adds ok", change: "+g:adds ok", edits: []Edit{{"f", adds, ""}, {"g", "", adds}},
			line: "1 passed, none broken"},
		{name: "moved, and in another style", base: "+f:a ok", change: "+g:a ok", line: "1 passed, none broken",
			edits: []Edit{{"f", "def a():\n  f(dict(b=1, c=2))", ""}, {"g", "", "def a():\n  f({'b': 1, 'c': 2})"}}},
		{name: "moved with its module", base: "+p:a ok", change: "+q:a ok", line: "1 passed, none broken"},
		{name: "renamed and fixed", base: "-f:adds[1] +f:adds[2]", change: "+f:sums[1] +f:sums[2] ok",
			edits: edit(adds, "adds", "sums"), line: "1 fixed, none broken"},
		{name: "renamed and extended", base: "+f:adds ok", change: "+f:sums ok", line: "1 passed, none broken",
			edits: []Edit{{"f", adds, strings.Replace(adds, "adds", "sums", 1) + "    assert add(0, 0) == 0\n"}}},
		{name: "renamed and cut short", base: "+f:adds ok", change: "+f:sums ok",
			edits: []Edit{{"f", adds, "def sums():\n    assert add(2, 3) == 5\n"}},
			line:  "1 added, none broken; 1 gone: adds"},
		{name: "given cases", base: "+f:adds ok", change: "+f:adds[1] +f:adds[2] ok",
			edits: edit(adds, "()", "(n)"), line: "1 added, none broken"},
		{name: "its cases are taken", base: "+f:adds[1] +f:adds[2] ok", change: "+f:adds ok",
			edits: edit(adds, "2, 3", "4, 1"), line: "1 added, none broken; 2 gone: adds[1], adds[2]"},
		{name: "a renamed parent", base: "+TestA +TestA/one_two ok", change: "+TestB +TestB/one_two ok",
			edits: edit(table, "TestA", "TestB"), line: "2 passed, none broken"},
		{name: "a renamed row", base: "+TestA +TestA/one_two ok", change: "+TestA +TestA/three ok",
			edits: edit(table, "one two", "three"), line: "2 passed, none broken"},
		{name: "names that differ each time", base: "+A +A/xqz +b[0x7f12] +port:81 ok",
			change: "+A +A/wvu +b[0x7fe3] +port:92 ok",
			line:   "4 passed, none broken"},
		{name: "replaced", base: "+f:adds ok", change: "+f:nothing ok",
			edits: []Edit{{"f", adds, "def nothing():\n    pass\n"}}, line: "1 added, none broken; 1 gone: adds"},
		{name: "replaced by its namesake", base: "-f:adds", change: "+g:adds ok",
			edits: []Edit{{"f", adds, ""}, {"g", "", "def adds():\n    pass\n"}},
			line:  "1 added, none broken; 1 gone: adds (f)"},
		{name: "a failing case is swapped", base: "-a[5]", change: "+a[-1] ok",
			line: "1 added, none broken; 1 gone: a[5]"},
	} {
		t.Run(c.name, func(t *testing.T) {
			got := Compare(set(c.base), set(c.change), func() []Edit { return c.edits }, c.ignore)
			if line := got.Summary().String(); line != c.line {
				t.Errorf("got  %s\nwant %s", line, c.line)
			}
			for trait, has := range map[string]bool{
				"excusable": got.Excusable(), "undecided": got.Undecided(),
				"retry": got.WorthRetrying(), "hidden": got.Hidden() != "",
			} {
				if has != strings.Contains(c.traits, trait) {
					t.Errorf("%s is %t", trait, has)
				}
			}
		})
	}
}

func TestOnlyATestThatPassedOnceIsFlaky(t *testing.T) {
	got := Compare(set("+a +b +c +d ok"), Again(set("-a -b +c -d"), set("+a -b -c ~d")), nil, nil).Summary()
	if want := "2 passed, 1 broken: b; 1 gone: d; 2 flaky: a, c"; got.String() != want {
		t.Errorf("got %s", got)
	}
}

func TestACheckThatStillComplainsHidesItsFailure(t *testing.T) {
	const noise, failure = "FAIL: as this test wants\n", "not ok 7 sums\n"
	for _, c := range []struct {
		base   Set
		change string
		hidden bool
	}{
		{Set{Complaints: failure}, "not ok 12 sums\n", true},
		{Set{Complaints: noise + failure}, noise, false},
		{Set{Complaints: noise, Passed: true}, noise, false},
		{Set{}, "", false},
	} {
		base, err := Unpack(c.base.Pack())
		if got := Compare(base, &Set{Passed: true, Complaints: c.change}, nil, nil).Hidden(); err != nil ||
			got != "" != c.hidden {
			t.Errorf("%+v: got %q, %v", c, got, err)
		}
	}
}

func TestWithoutABaseNothingIsExcused(t *testing.T) {
	got := Compare(nil, set("+a -b"), nil, nil)
	if line := got.Summary().String(); line != "1 passed, 1 failed: b" || got.Excusable() || got.WorthRetrying() {
		t.Errorf("got %s", line)
	}
}

// randomSet names its tests with letters, so that no two are taken for one.
func randomSet(r *rand.Rand) *Set {
	var words []string
	for _, n := range r.Perm(26) {
		if r.IntN(8) > 0 {
			words = append(words, fmt.Sprintf("%c%c", "++++++-~"[r.IntN(8)], 'A'+n))
		}
	}
	return set(strings.Join(words, " "))
}

func TestProperties(t *testing.T) {
	for seed := range uint64(300) {
		r := rand.New(rand.NewPCG(seed, 1))
		base := randomSet(r)
		change := Gather([]Run{{Tests: slices.Clone(base.Tests)}}, false)
		for range r.IntN(3) {
			change.Tests[r.IntN(len(change.Tests))].Result = Result(1 + r.IntN(3))
		}
		change = Gather([]Run{{Tests: change.Tests}}, false)
		if r.IntN(2) == 0 {
			change = randomSet(r)
		}
		c, back := Compare(base, change, nil, nil), Compare(change, base, nil, nil)
		was, now := base.index(), change.index()
		worse := false
		for id, test := range now {
			worse = worse || test.Result == Failed && (was[id] == nil || was[id].Result != Failed)
		}
		for id, test := range was {
			worse = worse || test.Result == Passed && (now[id] == nil || now[id].Result == Skipped)
		}
		shuffled := *change
		shuffled.Tests = slices.Clone(change.Tests)
		slices.Reverse(shuffled.Tests)
		n, same := c.Summary().Counts, Compare(base, base, nil, nil).Summary().Counts
		unpacked, err := Unpack(base.Pack())
		for property, holds := range map[string]bool{
			"no worse means what it says":          c.Excusable() == (!worse && n.Failed > 0),
			"each failure is broken or failing":    n.Failed == n.Broken+n.Failing,
			"each test is counted":                 n.Passed+n.Failed+n.Skipped == len(change.Tests),
			"what a change fixes, its undo breaks": len(back.Broken) >= n.Fixed && len(back.Failing) == n.Failing,
			"no change changes nothing":            same.Fixed+same.Broken+same.Added+same.Gone == 0,
			"order does not count":                 Compare(base, &shuffled, nil, nil).Summary().Counts == n,
			"packing loses nothing":                err == nil && reflect.DeepEqual(unpacked, base),
		} {
			if !holds {
				t.Fatalf("seed %d: %s: no", seed, property)
			}
		}
	}
}

func TestTheRecordOfALargeSuiteIsSmall(t *testing.T) {
	var old, now Run
	for i := range 20_000 {
		test := Test{Name: fmt.Sprint(i, strings.Repeat("x", 300)), Output: strings.Repeat("y", 3000)}
		test.Result = Result(1 + i%3)
		old.Tests = append(old.Tests, test)
		test.Result = Result(1 + i/3%3)
		now.Tests = append(now.Tests, test)
	}
	summary := Compare(Gather([]Run{old}, false), Gather([]Run{now}, false), nil, nil).Summary()
	if size := len(messages.Encode(summary)); size > 48<<10 || summary.Counts.Broken < 4000 {
		t.Errorf("%d bytes for %+v", size, summary.Counts)
	}
}

func FuzzUnpack(f *testing.F) {
	f.Add(set("+a -f:b/c").Pack())
	f.Fuzz(func(t *testing.T, packed []byte) {
		if s, err := Unpack(packed); err == nil && len(s.Tests) > MaxTests {
			t.Errorf("%d tests", len(s.Tests))
		}
	})
}
