package bench

import "testing"

// Run itself fails unless every task was done in exactly one run.
func TestEachWorkloadFinishesItsTasks(t *testing.T) {
	if testing.Short() {
		t.Skip("it starts fleets")
	}
	for _, workload := range Workloads {
		t.Run(workload.Name, func(t *testing.T) {
			t.Parallel()
			result, err := workload.Run(t.Context(), Options{Dir: t.TempDir(), Tasks: 40})
			if err != nil || result.Tasks != 40 || result.TasksPerS == 0 && result.P50 == 0 {
				t.Fatalf("got %+v, %v", result, err)
			}
		})
	}
}

func TestClusterFinishesItsTasks(t *testing.T) {
	if testing.Short() {
		t.Skip("it starts fleets")
	}
	t.Parallel()
	if result, err := Workloads[0].Run(t.Context(), Options{Dir: t.TempDir(), Tasks: 40, Cluster: true}); err != nil || result.TasksPerS == 0 {
		t.Fatalf("got %+v, %v", result, err)
	}
}

// BenchmarkWorkloads is for profiles: go test -bench Workloads/drain -cpuprofile cpu.out
func BenchmarkWorkloads(b *testing.B) {
	for _, workload := range Workloads {
		b.Run(workload.Name, func(b *testing.B) {
			for b.Loop() {
				result, err := workload.Run(b.Context(), Options{Dir: b.TempDir()})
				if err != nil {
					b.Fatal(err)
				}
				b.Logf("%+v", result)
			}
		})
	}
}
