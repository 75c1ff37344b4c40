package messages

import "testing"

func TestAPlacementIsToldInPlainWords(t *testing.T) {
	const technical = "the least loaded worker that is neither lane nor home"
	for _, c := range []struct {
		placement    Placement
		reason, want string
	}{
		{Placement{Basis: ByLoad}, technical, "chosen by how busy the workers were"},
		{Placement{Basis: ByLane, Rule: new(2)}, "a routine task", "rule 2: it takes background work"},
		{Placement{Basis: ByLoad, Fallback: true}, "w1 is paused; " + technical, "w1 is paused"},
		{Placement{Basis: ByFanOut}, "its copy of a fan-out", "its copy of a fan-out"},
	} {
		if got := c.placement.InPlainWords(c.reason); got != c.want {
			t.Errorf("%q is told as %q, want %q", c.reason, got, c.want)
		}
	}
}
