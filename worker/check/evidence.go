package check

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/muster/muster/git"
	"github.com/muster/muster/messages"
	"github.com/muster/muster/worker/fault"
)

// The most bytes of one file, and of all, that are read to plan the evidence.
const (
	maxReadFile = 4 << 20
	maxRead     = 64 << 20
)

// withEvidence adds the evidence to a check that has passed. Its results are those of Judge.
func (c Checker) withEvidence(
	ctx context.Context, passed messages.Check, change Inspected, known messages.Status,
) (messages.Check, error) {
	var finding string
	plan, err := c.planEvidence(ctx, change)
	if err != nil {
		finding = "the base's checks cannot be run on the change: " + err.Error()
	} else if len(plan.Guard) > 0 {
		finding, err = c.guard(ctx, change, plan, known)
	}
	if err == nil && len(plan.Proof) > 0 {
		passed.Proof = c.prove(ctx, change, plan)
	}
	switch {
	case ctx.Err() != nil && (err != nil || len(plan.Guard)+len(plan.Proof) > 0):
		return messages.Check{Command: passed.Command}, context.Cause(ctx)
	case fault.Of(err) == messages.FaultSure:
		// Nothing speaks against the change, but without the evidence it is not green.
		passed.Status, passed.Output = messages.Unable, messages.Head("the evidence: "+err.Error(), messages.MaxOutput)
	default:
		passed.ChecksChanged = messages.Head(strings.Join(strings.Fields(finding), " "), messages.MaxReason)
	}
	if err != nil {
		err = fault.Mark(cmp.Or(fault.Of(err), messages.FaultUnsure), fmt.Errorf("gather the evidence: %w", err))
	}
	return passed, err
}

// guard runs the base's tests and check on the new code, and says what is wrong if they do not pass.
func (c Checker) guard(ctx context.Context, change Inspected, plan Evidence, known messages.Status) (string, error) {
	c.Place.Log.Note("evidence: the base's tests and check, on the new code")
	result := messages.Check{Status: messages.Unable}
	commit, err := c.compose(ctx, change, plan.Guard)
	if err == nil {
		result, err = c.Judge(ctx, commit, known)
	}
	// A base that has never passed may always need what is out of reach, and the change may have cured that.
	if err != nil && known != messages.Passed && git.TroubleOf(err) == git.NoTrouble {
		err = fault.Mark(messages.FaultUnsure, err)
	}
	how := "fail"
	switch result.Status {
	case messages.Passed:
		return "", nil
	case messages.TimedOut:
		how = "time out"
	case messages.Unable:
		how = "cannot run"
	}
	return fmt.Sprintf("the base's checks %s on the new code; the change touches %s", how, Some(plan.Suspects, 8)), err
}

// prove runs the new tests on the base's code. What may be a fault proves nothing.
func (c Checker) prove(ctx context.Context, change Inspected, plan Evidence) (proof string) {
	c.Place.Log.Note("evidence: the new tests, on the base's code")
	if commit, err := c.compose(ctx, change, plan.Proof); err == nil {
		if a := c.try(ctx, commit); a.status == messages.Passed {
			proof = messages.PassesWithoutChange
		} else if a.judged() {
			proof = messages.FailsWithoutChange
		}
	}
	c.Place.Log.Note("evidence: %s", cmp.Or(proof, "no verdict"))
	return proof
}

func (c Checker) planEvidence(ctx context.Context, change Inspected) (Evidence, error) {
	edits := make([]Edit, len(change.Edits))
	var ids []string
	unread := map[*Version]string{}
	room := int64(maxRead)
	for i, e := range change.Edits {
		version := func(entry git.Entry) *Version {
			if entry.Mode == "" {
				return nil
			}
			v := &Version{}
			if Reads(e.Path, e.Old.Mode == "") {
				v.Unread = entry.Size > min(maxReadFile, room)
				if !v.Unread {
					ids, unread[v], room = append(ids, entry.ID), entry.ID, room-entry.Size
				}
			}
			return v
		}
		edits[i] = Edit{Path: e.Path, Old: version(e.Old), New: version(e.New)}
	}
	texts, err := c.Place.Space.ReadAll(ctx, ids)
	if err != nil {
		return Evidence{}, err
	}
	for v, id := range unread {
		v.Text = texts[id]
	}
	return Plan(edits, c.Recipe.scripts, isManifest), nil
}

// compose returns a commit of the change with some of its files swapped.
func (c Checker) compose(ctx context.Context, change Inspected, swaps []Swap) (string, error) {
	files := make([]git.Substitute, len(swaps))
	for i, swap := range swaps {
		e := change.Edits[swap.Edit]
		files[i] = git.Substitute{Path: e.Path, Entry: e.Old, Text: swap.Text}
		if swap.Text != "" {
			files[i].Entry = e.New
		}
	}
	return c.Place.Space.Compose(ctx, change.Change, files)
}

// Some names the first few of a list.
func Some(names []string, most int) string {
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}
