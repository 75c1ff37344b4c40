package results

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/muster/muster/messages"
)

// maxRetried is how many tests may break for the check to be run once more.
const maxRetried = 5

// A Comparison says what a change did to each test. Its lists are whole. They
// hold the change's tests, but for Gone and NotRun.
type Comparison struct {
	Fixed, Broken, Failing, Added, Gone, Flaky []*Test
	// NotRun are tests that ran on the base, and that the change's check failed before it came to.
	NotRun []*Test

	base, change *Set
	sources      *sources
	before       map[*Test]*Test // for each broken test, what it was on the base
	lost         bool            // a test that passed on the base has not run
	counts       messages.TestCounts
}

// Compare takes the results of a base, which may be nil, and of a change. edits, which may be nil too,
// is asked for the files that differ only if they are needed. ignore is the project's ignore_tests.
func Compare(base, change *Set, edits func() []Edit, ignore []string) *Comparison {
	if base != nil && base.Unread != "" {
		base = nil
	}
	c := &Comparison{base: base, change: change, sources: &sources{read: edits}, before: map[*Test]*Test{}}
	old := cmp.Or(base, &Set{})
	ignored := matcher(ignore)
	unseen := old.index()
	var fresh, missing []*Test
	for i := range change.Tests {
		t := &change.Tests[i]
		was := unseen[t.id()]
		delete(unseen, t.id())
		switch {
		case ignored(t):
			c.counts.Ignored++
		case was == nil:
			fresh = append(fresh, t)
		default:
			c.sort(was, t)
		}
	}
	for i := 0; i < len(old.Tests) && len(missing) < len(unseen); i++ {
		if t := &old.Tests[i]; unseen[t.id()] != nil && !ignored(t) {
			missing = append(missing, t)
		}
	}
	c.sortUnmatched(missing, fresh)
	// A test that passes only for lack of the subtest that failed is not fixed.
	dropped := slices.DeleteFunc(slices.Clone(c.Gone), func(t *Test) bool { return t.Result != Failed })
	for _, list := range []*[]*Test{&c.Fixed, &c.Broken, &c.Failing, &c.Added, &c.Gone, &c.Flaky} {
		*list = withoutParents(*list, *list)
	}
	c.Fixed = withoutParents(c.Fixed, dropped)
	return c
}

// sortUnmatched takes the tests whose names only the base has, and those that only the change has.
func (c *Comparison) sortUnmatched(missing, fresh []*Test) {
	if len(missing)+len(fresh) == 0 {
		return
	}
	renamed := pair(missing, fresh, c.sources)
	kept := map[*Test]bool{}
	for _, t := range fresh {
		was := renamed[t]
		kept[was] = true
		c.sort(was, t)
		// A base whose check broke off may have had the test all along.
		if was == nil && c.base != nil && (c.base.reached(c.change) || c.sources.wrote(t, fresh)) {
			c.Added = append(c.Added, t)
		}
	}
	for _, t := range missing {
		if kept[t] || t.Result == Skipped {
			continue
		}
		c.lost = c.lost || t.Result == Passed
		if c.change.reached(c.base) {
			c.Gone = append(c.Gone, t)
		} else {
			c.NotRun = append(c.NotRun, t)
		}
	}
}

// sort files a test of the change. was is nil if the base did not run it.
func (c *Comparison) sort(was, t *Test) {
	switch t.Result {
	case Skipped:
		c.counts.Skipped++
		if was != nil && was.Result != Skipped {
			c.Gone, c.lost = append(c.Gone, was), c.lost || was.Result == Passed
		}
	case Passed:
		c.counts.Passed++
		if t.flaky {
			c.Flaky = append(c.Flaky, t)
		} else if was != nil && was.Result == Failed {
			c.Fixed = append(c.Fixed, t)
		}
	case Failed:
		c.counts.Failed++
		if was != nil && was.Result == Failed && t.failures <= was.failures {
			c.Failing = append(c.Failing, t)
		} else {
			c.Broken, c.before[t] = append(c.Broken, t), was
		}
	}
}

// withoutParents drops each test that has one of the subtests, which says more.
func withoutParents(list, subtests []*Test) []*Test {
	parents := map[id]bool{}
	for _, t := range subtests {
		if t.Parent != "" {
			parents[id{t.Suite, t.Parent}] = true
		}
	}
	return slices.DeleteFunc(list, func(t *Test) bool { return parents[t.id()] })
}

// matcher returns what reports whether a pattern matches a test, or a test that it is part of.
func matcher(patterns []string) func(*Test) bool {
	if len(patterns) == 0 {
		return func(*Test) bool { return false }
	}
	var choices, hints []string
	for _, p := range patterns {
		p = strings.ToValidUTF8(p, "")
		choices = append(choices, strings.ReplaceAll(regexp.QuoteMeta(p), `\*`, ".*"))
		longest := slices.MaxFunc(strings.Split(p, "*"), func(a, b string) int { return len(a) - len(b) })
		hints = append(hints, longest)
	}
	// A pattern stands for whole parts of a name.
	whole := regexp.MustCompile(`(?:^|::|\.| > )(?:` + strings.Join(choices, "|") + `)(?:$|::|/|\[|\.| > | \(| #)`)
	return func(t *Test) bool {
		name := t.qualified()
		likely := slices.ContainsFunc(hints, func(hint string) bool { return strings.Contains(name, hint) })
		return likely && whole.MatchString(name)
	}
}

func (t *Test) qualified() string {
	if t.Suite == "" {
		return t.Name
	}
	return t.Name + " (" + t.Suite + ")"
}

// WorthRetrying reports whether the check failed with a few broken tests, none of which the change wrote or edited.
func (c *Comparison) WorthRetrying() bool {
	if c.change.Passed || len(c.Broken) == 0 || len(c.Broken) > maxRetried || c.change.Trouble != "" {
		return false
	}
	return !slices.ContainsFunc(c.Broken, func(t *Test) bool {
		was := c.before[t]
		return was == nil || was.id() != t.id() || c.sources.edited(t)
	})
}

// Excusable reports whether all that the runners say speaks for a failed check being no worse
// than the base's. It takes more to know that the check has no other stage, or that those pass.
func (c *Comparison) Excusable() bool {
	named := c.change.Count(Failed)+len(c.Flaky) > 0
	return c.base != nil && named && len(c.Broken) == 0 && !c.lost && c.change.Clean()
}

// Undecided reports whether only tests stand in the way that the base's check may have stopped short of.
func (c *Comparison) Undecided() bool {
	unmet := len(c.Broken) > 0 && len(c.Regressed()) == 0
	return unmet && c.base != nil && !c.base.reached(c.change) && !c.lost && c.change.Clean()
}

// Regressed returns the tests that the base ran, and that are broken now.
func (c *Comparison) Regressed() []*Test {
	return slices.DeleteFunc(slices.Clone(c.Broken), func(t *Test) bool { return c.before[t] == nil })
}

// Lacking returns the tests that only a check with the base's tests has shown to be gone,
// since the base's own did not come to them. c compares that check with the change's.
func (c *Comparison) Lacking(base *Set) []*Test {
	if base == nil {
		return c.Gone
	}
	known := base.index()
	return slices.DeleteFunc(slices.Clone(c.Gone), func(t *Test) bool { return known[t.id()] != nil })
}

// Hidden says what a check that passed has hidden, where the base's did not.
func (c *Comparison) Hidden() string {
	if !c.change.Passed || c.base == nil {
		return ""
	}
	failed := c.Broken
	if !c.base.Passed {
		failed = slices.Concat(c.Broken, c.Failing)
	}
	switch {
	case len(failed) > 0:
		return "the check exits with 0, though tests fail: " + strings.Join(c.Names(failed, 5), ", ")
	case !c.base.Passed && c.change.Complaints != "" && sameButForNumbers(c.base.Complaints, c.change.Complaints):
		first, _, _ := strings.Cut(c.change.Complaints, "\n")
		return `the check exits with 0, though it still says "` + first + `"`
	case c.change.Unfinished && len(c.Gone) == 0 && (!c.base.Passed || !c.base.Unfinished):
		return "the check exits with 0, though its tests stopped before their end"
	default:
		return ""
	}
}

// Names returns those of the first few tests. One that two suites have comes with its suite.
func (c *Comparison) Names(tests []*Test, most int) []string {
	tests = tests[:min(len(tests), most)]
	if len(tests) == 0 {
		return nil
	}
	suites, shared := map[string]string{}, map[string]bool{}
	for _, t := range tests {
		suites[t.Name] = t.Suite
	}
	for _, set := range []*Set{cmp.Or(c.base, &Set{}), c.change} {
		for i := range set.Tests {
			if suite, listed := suites[set.Tests[i].Name]; listed && suite != set.Tests[i].Suite {
				shared[set.Tests[i].Name] = true
			}
		}
	}
	names := make([]string, len(tests))
	for i, t := range tests {
		names[i] = t.Name
		if shared[t.Name] {
			names[i] = t.qualified()
		}
	}
	return names
}

// Summary returns what a task's record keeps.
func (c *Comparison) Summary() *messages.Tests {
	list := func(tests []*Test, count *int) []string {
		*count = len(tests)
		return c.Names(tests, messages.MaxTestNames)
	}
	s := &messages.Tests{
		Counts: c.counts, Alone: c.base == nil,
		Trouble: c.change.Trouble, NothingRan: c.change.NothingRan, Unread: c.change.Unread,
	}
	n := &s.Counts
	s.Fixed, s.Broken, s.Failing = list(c.Fixed, &n.Fixed), list(c.Broken, &n.Broken), list(c.Failing, &n.Failing)
	s.Added, s.Gone, s.Flaky = list(c.Added, &n.Added), list(c.Gone, &n.Gone), list(c.Flaky, &n.Flaky)
	n.NotRun = len(c.NotRun)
	for i, name := range s.Broken {
		t := c.Broken[i]
		s.Failures = append(s.Failures, messages.Failure{Name: name, Where: cmp.Or(t.File, t.Suite), Output: t.Output})
	}
	if c.change.Unfinished && s.Trouble == "" {
		s.Trouble = "the tests stopped before their end"
	}
	if c.change.Runs == 0 && s.Unread+s.NothingRan == "" {
		s.Unread = "the check ran no test runner that muster knows, so only its exit status counts"
	}
	return s.Bounded()
}
