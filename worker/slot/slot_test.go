package slot_test

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/muster/muster/git"
	"github.com/muster/muster/messages"
	"github.com/muster/muster/worker/slot"
	. "github.com/muster/muster/worker/workertest"
)

func TestAllowanceEvictsWhatWasIdleLongest(t *testing.T) {
	f := Must(slot.Open(t.TempDir(), Env))(t)
	defer f.Close()
	slots := map[string]*slot.Slot{}
	for _, name := range []string{"busy", "old", "recent"} {
		s := Must(f.Take(&messages.Project{Name: name, Repo: "/" + name}, slot.Runs, slot.User{}))(t)
		NoError(t, os.MkdirAll(s.Dir, 0o700))
		NoError(t, os.WriteFile(filepath.Join(s.Dir, name), []byte(strings.Repeat("x", 1<<20)), 0o400))
		if slots[name] = s; name != "busy" {
			NoError(t, s.Release())
		}
	}
	NoError(t, os.Chtimes(slots["busy"].Dir, time.Time{}, time.Now().Add(-2*time.Hour)))
	NoError(t, os.Chtimes(slots["old"].Dir, time.Time{}, time.Now().Add(-time.Hour)))
	tidier := f.Tidier()
	left := func(allowance int64) string {
		Must(tidier.Tidy(t.Context(), allowance, 0))(t)
		var names []string
		for _, file := range Glob(t, f.Dir(), "projects/*/*/*") {
			names = append(names, filepath.Base(file))
		}
		slices.Sort(names)
		return strings.Join(names, " ")
	}
	Equal(t, left(4<<20), "busy old recent")
	Equal(t, left(5<<19), "busy recent")
	Equal(t, left(1), "busy")
	Equal(t, len(Glob(t, f.Dir(), "tmp", "evicted-*")), 0)
}

func TestDamagedCloneGoesOnceNobodyBorrowsFromIt(t *testing.T) {
	f := Must(slot.Open(t.TempDir(), Env))(t)
	defer f.Close()
	p := NewProject(t, "echo one >a")
	finder, other := Must(f.Take(p, slot.Runs, slot.User{Task: "1"}))(t), Must(f.Temporary(p))(t)
	clones := func() int { return len(Glob(t, f.Dir(), "clones", "*", "HEAD")) }
	Must(finder.Clone.Fetch(t.Context(), git.Source{Repo: p.Repo}))(t)
	Equal(t, finder.DiscardClone(), false)
	NoError(t, finder.Release())
	Equal(t, clones(), 1)
	NoError(t, other.Release())
	Equal(t, clones(), 0)

	next := Must(f.Take(p, slot.Runs, slot.User{Task: "2"}))(t)
	Must(next.Clone.Fetch(t.Context(), git.Source{Repo: p.Repo}))(t)
	NoError(t, next.Release())
	Equal(t, clones(), 1)
}

func TestRunsOutlastConstantEviction(t *testing.T) {
	Slow(t)
	l := NewRig(t)
	ctx, cancel := context.WithCancel(t.Context())
	var tidying sync.WaitGroup
	defer tidying.Wait()
	defer cancel()
	tidying.Go(func() {
		for tidier := l.Config.Folder.Tidier(); ctx.Err() == nil; time.Sleep(5 * time.Millisecond) {
			if _, err := tidier.Tidy(ctx, 1, 0); err != nil {
				t.Error(err)
			}
		}
	})
	p := NewProject(t, "echo one >a")
	p.Verify = "grep two a"
	for _, task := range []string{"1", "2", "3"} {
		Equal(t, l.Run(Scripted(task, p, "echo two >a")).Status, messages.Passed)
	}
}
