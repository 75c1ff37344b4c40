package side

import (
	"testing"
)

func TestPortsAreLeasedAcrossWorkers(t *testing.T) {
	var firsts [2]int
	for i := range firsts {
		first, lease, err := reservePorts("one slot")
		if err != nil {
			t.Fatal(err)
		}
		defer lease.Close()
		firsts[i] = first
	}
	if max(firsts[0]-firsts[1], firsts[1]-firsts[0]) < portsPerRun {
		t.Errorf("the blocks at %v overlap", firsts)
	}
}
