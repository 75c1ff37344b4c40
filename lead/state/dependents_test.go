package state_test

import (
	"fmt"
	"testing"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/policy/flow"
)

// BenchmarkDependents takes a chain or a fan of changes from their submission until trains have landed them.
func BenchmarkDependents(b *testing.B) {
	for name, under := range map[string]func(id int) int{
		"chain": func(id int) int { return id - 1 },
		"fan":   func(int) int { return 1 },
	} {
		for _, size := range []int{1000, 10_000} {
			b.Run(fmt.Sprint(name, "/", size), func(b *testing.B) {
				for b.Loop() {
					landDependents(b, size, under)
				}
				b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*size), "µs/task")
			})
		}
	}
}

func landDependents(b *testing.B, size int, under func(id int) int) {
	b.Helper()
	s := &scenario{rig: newRig(b, "projects: {api: {repo: /api, verify: test, publish: push}}")}
	s.sessions["w1"], s.given = "first", map[string]messages.Assignment{}
	s.must(s.Leases.Report("w1", &messages.Report{Session: "first", Hello: s.hello("w1", 1)}))
	work := func() {
		for s.settle(); len(s.given) > 0; s.settle() {
			for id := range s.given {
				s.endStep(id, nil)
				delete(s.given, id)
			}
		}
	}
	s.submitWith(nil)
	for id := 2; id <= size; id++ {
		s.submitWith([]string{fmt.Sprint("after=", under(id))})
	}
	work()
	for id := size; id > 0; id-- {
		s.must(s.Commands.Do(flow.Operator("ann"), &messages.Command{Verb: messages.Approve, Task: fmt.Sprint(id), Publish: true}))
	}
	work()
	if finished := s.Views.Status().Finished; finished != size {
		b.Fatalf("%d of %d have landed", finished, size)
	}
}
