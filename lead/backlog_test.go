package lead

import (
	"flag"
	"maps"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/muster/muster/lead/store"
)

func init() { _ = flag.Set("rapid.seed", "1") } // -rapid.seed=0 tries other cases

func TestEachSourcesSubmissionsAreTakenOnceAndInOrderWhateverTheTurns(t *testing.T) {
	const perMessage = 3
	source := rapid.SampledFrom([]string{"a", "b", "c"})
	rapid.Check(t, func(t *rapid.T) {
		inbox := rapid.SliceOfN(source, 1, 12).Draw(t, "inbox")
		want, got := map[string][]store.Place{}, map[string][]store.Place{}
		for i, source := range inbox {
			for n := range perMessage {
				want[source] = append(want[source], store.Place{Seq: uint64(i + 1), Taken: n})
			}
		}
		position, read := store.Position{Seq: 1}, uint64(0)
		b := newBacklog(position)
		readOne := func() bool {
			more := read < uint64(len(inbox))
			if more {
				read++
				b.add(store.Letter{Seq: read, Source: inbox[read-1]})
			}
			return more
		}
		takeOne := func(passedOver string) bool {
			letter, taken, ok := b.next(func(source string) bool { return source == passedOver })
			if ok {
				got[letter.Source] = append(got[letter.Source], store.Place{Seq: letter.Seq, Taken: taken})
				next := store.Place{Seq: letter.Seq + uint64(taken+1)/perMessage, Taken: (taken + 1) % perMessage}
				position = b.advance(letter.Source, next)
			}
			return ok
		}
		t.Repeat(map[string]func(*rapid.T){
			"read":    func(*rapid.T) { readOne() },
			"take":    func(t *rapid.T) { takeOne(source.Draw(t, "passed over")) },
			"restart": func(*rapid.T) { b, read = newBacklog(position), position.Seq-1 },
		})
		for more := true; more; {
			more = readOne() || takeOne("")
		}
		if !maps.EqualFunc(got, want, slices.Equal) {
			t.Fatalf("took %v in place of %v", got, want)
		}
	})
}
