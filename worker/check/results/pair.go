package results

import (
	"regexp"
	"slices"
	"strings"
)

// maxRivals bounds how many tests of one title are tried for each that is missing.
const maxRivals = 16

// volatile matches what may differ in a name from run to run: numbers, addresses and ids.
var volatile = regexp.MustCompile(`[0-9a-fA-F-]*[0-9][0-9a-fA-F-]*`)

func sameButForNumbers(a, b string) bool {
	return volatile.ReplaceAllString(a, "0") == volatile.ReplaceAllString(b, "0")
}

// A pairing finds the tests that were only renamed or moved.
type pairing struct {
	sources *sources
	was     map[*Test]*Test // by the change's test
	taken   map[*Test]bool  // the base's tests in was
	now     map[id]id       // by the base's id
}

// pair returns, for each fresh test that is a missing one under another name, that one.
func pair(missing, fresh []*Test, s *sources) map[*Test]*Test {
	if len(missing) == 0 || len(fresh) == 0 {
		return nil
	}
	s.find(slices.Concat(missing, fresh))
	p := pairing{sources: s, was: map[*Test]*Test{}, taken: map[*Test]bool{}, now: map[id]id{}}
	// A subtest follows its parent, so parents go first.
	olds, news := byDepth(missing), byDepth(fresh)
	for depth := range min(len(olds), len(news)) {
		p.level(olds[depth], news[depth])
	}
	return p.was
}

func byDepth(tests []*Test) (levels [][]*Test) {
	for _, t := range tests {
		depth := 0
		if t.Parent != "" {
			depth = 1 + strings.Count(t.Parent, "/")
		}
		for len(levels) <= depth {
			levels = append(levels, nil)
		}
		levels[depth] = append(levels[depth], t)
	}
	return levels
}

// A likeness gives two tests the same key if they may be one, and none to a test that it does not apply to.
type likeness func(t *Test, side side) string

func (p *pairing) level(missing, fresh []*Test) {
	always := func(_, _ *Test) bool { return true }
	// Moved to another file or suite.
	p.match(missing, fresh, func(t *Test, _ side) string { return t.Title + "\x00" + t.variant() }, p.sources.alike)
	// Renamed, with the same text.
	p.match(missing, fresh, func(t *Test, side side) string {
		if body := p.sources.body(t, side); body != "" {
			return body + "\x00" + t.variant()
		}
		return ""
	}, always)
	// Renamed, with more at its end.
	p.match(missing, fresh, func(t *Test, side side) string {
		if p.sources.body(t, side) != "" {
			return t.Suite + "\x00" + t.variant()
		}
		return ""
	}, func(was, t *Test) bool {
		return strings.HasPrefix(p.sources.body(t, after), p.sources.body(was, before)+" ")
	})
	// Given cases, of which the first stands for it.
	p.match(missing, fresh, func(t *Test, side side) string {
		if hasCases := t.variant() != ""; t.Result != Passed || hasCases != (side == after) {
			return ""
		}
		return t.Suite + "\x00" + strings.TrimSuffix(t.Name, t.variant())
	}, always)
	// Named after data: a case of one test, or a name with a number in it. These must pass on both sides.
	p.match(missing, fresh, func(t *Test, side side) string {
		written := t.variant() == "" && p.sources.body(t, side) != ""
		switch {
		case t.Result != Passed || written:
			return ""
		case t.Parent != "":
			return "subtest"
		case t.variant() != "":
			return t.Suite + "\x00" + strings.TrimSuffix(t.Name, t.variant())
		default:
			return t.Suite + "\x00" + volatile.ReplaceAllString(t.Name, "0")
		}
	}, always)
}

// match pairs tests that have the same parent and key, and that fit.
func (p *pairing) match(missing, fresh []*Test, like likeness, fit func(was, t *Test) bool) {
	type key struct {
		parent id
		like   string
	}
	keyOf := func(t *Test, side side) key {
		k := key{like: like(t, side)}
		if t.Parent != "" {
			k.parent = id{t.Suite, t.Parent}
		}
		if renamed, ok := p.now[k.parent]; ok && side == before {
			k.parent = renamed
		}
		return k
	}
	waiting := map[key][]*Test{}
	for _, t := range fresh {
		if p.was[t] != nil {
			continue
		}
		if k := keyOf(t, after); k.like != "" {
			waiting[k] = append(waiting[k], t)
		}
	}
	for _, was := range missing {
		if p.taken[was] {
			continue
		}
		k := keyOf(was, before)
		rivals := waiting[k]
		i := slices.IndexFunc(rivals[:min(len(rivals), maxRivals)], func(t *Test) bool { return fit(was, t) })
		if i < 0 {
			continue
		}
		t := rivals[i]
		p.was[t], p.taken[was], p.now[was.id()] = was, true, t.id()
		rivals[i] = rivals[0]
		waiting[k] = rivals[1:]
	}
}

// variant returns what follows the title in the name, such as a case's parameters.
func (t *Test) variant() string {
	if t.Title == "" || strings.HasSuffix(t.Name, t.Title) {
		return ""
	}
	for _, opening := range []string{"[", "(", " ", ""} {
		if i := strings.Index(t.Name, t.Title+opening); i >= 0 {
			return t.Name[i+len(t.Title):]
		}
	}
	return ""
}
