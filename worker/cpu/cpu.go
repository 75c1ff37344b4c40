// Package cpu tells when the machine has a processor to spare.
package cpu

import (
	"context"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	// glance is how long the processors are watched each time. The kernel counts in hundredths of a second.
	glance = 80 * time.Millisecond
	// spare is how many processors must have been idle meanwhile.
	spare = 0.5
)

// A Gauge reads what the kernel says of this machine, and of the process's cgroup.
type Gauge struct {
	turn chan struct{} // held while one caller watches, so that two never count on the same processor
	// waited is when the commands were last seen only to wait. It needs the turn.
	waited time.Time
}

// New returns a gauge that is safe for concurrent use.
func New() *Gauge { return &Gauge{turn: make(chan struct{}, 1)} }

// AwaitIdle returns true once a processor is idle, or once all that this process has started
// only waits, so that more of the same would take nothing from a busy machine. It returns
// false once ctx has ended. Where the kernel does not say, neither ever happens.
func (g *Gauge) AwaitIdle(ctx context.Context) bool {
	select {
	case g.turn <- struct{}{}:
		defer func() { <-g.turn }()
	case <-ctx.Done():
		return false
	}
	if time.Since(g.waited) < glance {
		return ctx.Err() == nil
	}
	ticker := time.NewTicker(glance)
	defer ticker.Stop()
	for before := read(); ; {
		select {
		case <-ctx.Done():
			return false
		case <-ticker.C:
		}
		now := read()
		if before.waiting && now.waiting {
			g.waited = now.at
			return true
		}
		if now.idleSince(before, runtime.GOMAXPROCS(0)) >= spare {
			return true
		}
		before = now
	}
}

// A reading has totals since the machine started.
type reading struct {
	at         time.Time
	processors int
	idle       time.Duration // of all processors
	used       time.Duration // by the cgroup, if there is one
	waiting    bool          // this process has descendants, and none of them wants a processor or the disk
}

func read() reading {
	machine, _ := os.ReadFile("/proc/stat")
	group, _ := os.ReadFile("/sys/fs/cgroup/cpu.stat")
	r := parse(time.Now(), string(machine), string(group))
	started := children("self")
	r.waiting = len(started) > 0 && !slices.ContainsFunc(started, works)
	return r
}

// eachThread returns a file of each of a process's threads. One that ends meanwhile has none.
func eachThread(process, file string) (texts []string) {
	threads, _ := os.ReadDir("/proc/" + process + "/task")
	for _, thread := range threads {
		text, _ := os.ReadFile("/proc/" + process + "/task/" + thread.Name() + "/" + file)
		texts = append(texts, string(text))
	}
	return texts
}

func children(process string) []string {
	return strings.Fields(strings.Join(eachThread(process, "children"), " "))
}

// works reports whether a process, or one below it, is running or waits for the disk.
func works(process string) bool {
	for _, stat := range eachThread(process, "stat") {
		// The state follows the program's name, which may hold anything.
		state := stat[strings.LastIndex(stat, ")")+1:]
		if strings.HasPrefix(state, " R") || strings.HasPrefix(state, " D") {
			return true
		}
	}
	return slices.ContainsFunc(children(process), works)
}

func parse(at time.Time, machine, group string) reading {
	r := reading{at: at, processors: strings.Count(machine, "\ncpu")}
	number := func(text string) time.Duration {
		n, _ := strconv.ParseInt(text, 10, 64) // what is not understood counts as nothing
		return time.Duration(n)
	}
	first, _, _ := strings.Cut(machine, "\n")
	if fields := strings.Fields(first); len(fields) > 5 {
		r.idle = (number(fields[4]) + number(fields[5])) * 10 * time.Millisecond // with the wait for disks
	}
	if fields := strings.Fields(group); len(fields) > 1 && fields[0] == "usage_usec" {
		r.used = number(fields[1]) * time.Microsecond
	}
	return r
}

// idleSince returns how many processors were idle, of those that the process is allowed.
func (r reading) idleSince(before reading, allowed int) float64 {
	elapsed := float64(r.at.Sub(before.at))
	idle := float64(r.idle-before.idle) / elapsed
	if allowed < r.processors {
		idle = min(idle, float64(allowed)-float64(r.used-before.used)/elapsed)
	}
	return idle
}
