package flow

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/policy"
)

// maxUnlanded is the most changes that a task may directly build on before they have landed. An assignment names each.
const maxUnlanded = 200

// The Ground is what a task has been told of those that it builds on. The
// rules look only at its sums, so no event costs more for a task that has many.
type Ground struct {
	Footings []messages.Footing     `json:"footings"` // in the order of their ids
	Stands   map[messages.Stand]int `json:"stands"`   // how many have each
	Version  int64                  `json:"version,omitempty"`
	// NewsAfter is the latest step that was assigned before the last news.
	NewsAfter int `json:"news_after,omitempty"`
	// Tried says that a check has been asked to move the change onto this version.
	Tried bool `json:"tried,omitempty"`
}

func byID(f messages.Footing, id string) int {
	return cmp.Or(cmp.Compare(len(f.Task), len(id)), strings.Compare(f.Task, id))
}

func newGround(ids []string) (g Ground) {
	for _, id := range ids {
		g.Footings = append(g.Footings, Unknown(id))
	}
	if len(ids) > 0 {
		slices.SortFunc(g.Footings, func(a, b messages.Footing) int { return byID(a, b.Task) })
		g.Stands = map[messages.Stand]int{messages.StandWorking: len(ids)}
	}
	return g
}

// footing returns that of a task, or nil if the ground lacks it.
func (g *Ground) footing(id string) *messages.Footing {
	if i, has := slices.BinarySearchFunc(g.Footings, id, byID); has {
		return &g.Footings[i]
	}
	return nil
}

// Has reports whether that task is one of the ground's.
func (g *Ground) Has(id string) bool { return g.footing(id) != nil }

// widen adds a task, unless the ground has it.
func (g *Ground) widen(id string) {
	if i, has := slices.BinarySearchFunc(g.Footings, id, byID); !has {
		g.Footings = slices.Insert(g.Footings, i, Unknown(id))
		g.Stands[messages.StandWorking]++
	}
}

// Unknown is the footing of a task of which there has been no news.
func Unknown(id string) messages.Footing {
	return messages.Footing{Dependency: messages.Dependency{Task: id, Stand: messages.StandWorking}}
}

// HandsOn returns the unlanded work under a task that is done. It has no change to carry
// that, so those that build on it build on that work directly.
func (t *Task) HandsOn() (footings []messages.Footing) {
	if t.State() != messages.Done || t.Ground.unlanded() == 0 {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(t.Ground.Footings), func(f messages.Footing) bool {
		return f.Stand == messages.StandLanded
	})
}

// firm reports whether there is something to start on for each task.
func (g *Ground) firm() bool {
	return g.Stands[messages.StandWorking]+g.Stands[messages.StandStalled] == 0 && g.unlanded() <= maxUnlanded
}

func (g *Ground) unlanded() int { return len(g.Footings) - g.Stands[messages.StandLanded] }

// underWay reports whether each task has landed, or will without a person.
func (g *Ground) underWay() bool { return g.firm() && g.Stands[messages.StandReady] == 0 }

// Knows reports whether the task would learn nothing from a Standing of one that it builds on.
func (t *Task) Knows(f *messages.Footing) bool {
	old := t.Ground.footing(f.Task)
	return old != nil && SameNews(old, f)
}

// SameNews reports whether a later footing says nothing that an earlier one of that task does not.
func SameNews(old, f *messages.Footing) bool {
	blob := func(f *messages.Footing) string { return cmp.Or(f.Change, &messages.Change{}).Foreign }
	same := old.Version == f.Version && old.Ticket == f.Ticket && blob(old) == blob(f)
	return old.Dependency == f.Dependency && (same || !f.Stand.Firm())
}

// learn takes in a footing. The approval of what was built on other work does not outlast that work.
func (t *Task) learn(e *messages.Event) {
	g, f := &t.Ground, e.Footing
	g.widen(f.Task)
	old := g.footing(f.Task)
	g.Stands[old.Stand]--
	g.Stands[f.Stand]++
	switch {
	case f.Stand == messages.StandWorking:
		t.Approval = nil
	case f.Stand.Firm() && f.Version != old.Version:
		g.Version ^= old.Version ^ f.Version
		t.Approval, g.Tried = nil, false
	}
	if f.Ticket > t.Goal.Ticket && t.Goal.Aim == Publish && t.Goal.With == "" {
		t.Goal.Ticket = e.Seq // behind that one
	}
	if old.Dependency = f.Dependency; f.Stand.Firm() { // else a step that is open may still need its last change
		*old = *f
	}
	g.NewsAfter = t.LastStep
}

// adrift reports whether the current change was made on other work than it is now to build on.
func (t *Task) adrift() bool { return t.outgrown(t.unpublished()) }

func (t *Task) outgrown(c *Change) bool { return c != nil && c.On != t.Ground.Version }

// Standing returns how the task stands for those that build on it. While it is only checked again, there is no news.
func (t *Task) Standing() (f messages.Footing, news bool) {
	f.Task, f.Stand = t.ID, messages.StandReady
	state, c := t.State(), t.Change()
	switch {
	case state.Final(), state == messages.Failed, state == messages.Asked:
		f.Dependency = endedAs(t.ID, state, t.Published)
	case t.Goal.Aim == Work, t.Ground.Stands[messages.StandWorking] > 0:
		f.Stand = messages.StandWorking
	case !t.Ground.firm():
		f.Stand, f.Why = messages.StandStalled, "waits for another task"
	case t.Goal.Aim == Judge:
		return f, false
	case t.unfit() != "":
		f.Stand, f.Why = messages.StandStalled, t.unfit()
	case t.Goal.Aim == Publish && t.Ground.underWay():
		f.Stand, f.Ticket = messages.StandLanding, t.Goal.Ticket
	}
	if !f.Stand.Firm() || c == nil {
		return f, true
	}
	f.Project, f.Version = t.Choice.Project, version(t.ID, cmp.Or(string(c.PatchSum), c.Tree), c.On)
	if f.Stand != messages.StandLanded {
		f.Published, f.Change = t.Published, &messages.Change{
			Base: c.Base, Root: c.Root, Tree: c.Tree,
			Foreign: c.Blob(t.ID, messages.BlobPatch), PatchSum: c.PatchSum, BundleSum: c.BundleSum,
		}
	}
	return f, true
}

// version stands for a task's patch on what it builds on. It has few enough bits for any reader of JSON.
func version(task, patch string, on int64) int64 {
	sum := sha256.Sum256(fmt.Appendf(nil, "%s %s %d", task, patch, on))
	return int64(binary.BigEndian.Uint64(sum[:]) >> 16)
}

// unfit says why nothing may be built on a task that awaits review, in words that follow "which".
func (t *Task) unfit() string {
	switch c := t.unpublished(); {
	case t.Change() == nil:
		return "has no change"
	case c == nil: // its pull request has it
		return ""
	case t.adrift():
		return "no longer fits what it builds on"
	case c.Verdict == nil, c.Foreign != "":
		return "has a change that was not checked"
	case c.Obstacle() != "", c.flagged(messages.FlagLeak):
		return "has a change that needs force"
	}
	return ""
}

// StandingOfFinal is Standing for a task of which only the last view is left.
func StandingOfFinal(v *messages.Task) messages.Footing {
	f := messages.Footing{Dependency: endedAs(v.ID, v.State, v.Published)}
	if f.Stand == messages.StandPublished {
		f.Version = version(v.ID, string(v.Tree), 0)
		f.Project, f.Published, f.Change = string(v.Project), v.Published, &messages.Change{
			Base: string(v.Base), Root: v.Root, Tree: string(v.Tree), Foreign: v.Patch, PatchSum: v.PatchSum,
		}
	}
	return f
}

func endedAs(id string, state messages.State, at *messages.Published) messages.Dependency {
	d := messages.Dependency{Task: id, Stand: messages.StandStalled}
	switch state {
	case messages.Shipped:
		if d.Stand = messages.StandLanded; at.OnOwnBranch() {
			d.Stand = messages.StandPublished
		}
	case messages.Done, messages.Merged:
		d.Stand = messages.StandLanded
	case messages.Failed:
		d.Why = "has failed"
	case messages.Asked:
		d.Why = "waits for an answer"
	default:
		d.Why = "was " + string(state)
	}
	return d
}

// Under returns the Ground of the task's steps. It only comes after a task of another repository or branch.
func (t *Task) Under(s *policy.Settings) messages.Ground {
	g := messages.Ground{Version: t.Ground.Version}
	for _, f := range t.Ground.Footings {
		if f.Change == nil {
			continue
		}
		may, sure := s.SameBranch(f.Project, t.Choice.Project)
		if may {
			g.Footings = append(g.Footings, f)
		}
		if may && !sure {
			g.Unsure = append(g.Unsure, messages.Bound{Task: f.Task, Branch: s.Projects[f.Project].Branch})
		}
	}
	g.Sole = len(g.Footings) == 1 && len(t.Ground.Footings) == 1
	return g
}

// Held reports whether the task cannot go on until one that it builds on does.
func (t *Task) Held() bool {
	return !t.State().Final() && (!t.Ground.firm() || t.Goal.Aim == Publish && !t.Ground.underWay())
}

// Awaits names the task that keeps this one from starting, or from being pushed. It is empty if none does.
func (t *Task) Awaits() string {
	g := &t.Ground
	if t.State().Final() || g.firm() && (t.Goal.Aim != Publish || t.LetGo()) {
		return ""
	}
	words := map[messages.Stand]string{
		messages.StandWorking: "is still being worked on",
		messages.StandReady:   "has not landed yet",
		messages.StandLanding: "is being published",
	}
	first := g.shown()
	if len(first) == 0 || first[0].Stand.Firm() && words[first[0].Stand] == "" && g.firm() {
		return ""
	} else if first[0].Stand.Firm() && !g.firm() {
		return fmt.Sprintf("it builds on %d changes that have not landed, and starts once at most %d are left",
			g.unlanded(), maxUnlanded)
	}
	return "it builds on task " + first[0].Task + ", which " + cmp.Or(first[0].Why, words[first[0].Stand])
}

// shown returns the first dependencies, those that are furthest from landing before the others.
func (g *Ground) shown() (shown []messages.Dependency) {
	for _, stand := range []messages.Stand{
		messages.StandStalled, messages.StandWorking, messages.StandReady,
		messages.StandLanding, messages.StandPublished, messages.StandLanded,
	} {
		for i := 0; g.Stands[stand] > 0 && i < len(g.Footings) && len(shown) < messages.MaxShownAfter; i++ {
			if g.Footings[i].Stand == stand {
				shown = append(shown, g.Footings[i].Dependency)
			}
		}
	}
	return shown
}
