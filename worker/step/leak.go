package step

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/muster/muster/git"
	"github.com/muster/muster/messages"
	"github.com/muster/muster/worker/check"
	"github.com/muster/muster/worker/mask"
)

// maxSearched is the most bytes of a change's files that are searched for a mask.
const maxSearched = 64 << 20

// redact returns a change with a mask in place of each secret that it adds, so
// that none reaches the store, and the files in which there were any.
func (k keeper) redact(ctx context.Context, change git.Change) (git.Change, []string, error) {
	secrets := k.at.Log.Secrets()
	if len(secrets) == 0 || change.Tree == "" {
		return change, nil, nil
	}
	masked, paths, err := k.at.Space.Redact(ctx, change, secrets)
	if len(paths) > 0 && !k.at.Unreviewed {
		// What the base holds anywhere is no secret. The search is too slow for every change.
		if held, _ := k.at.Space.BaseHolds(ctx, secrets); len(held) > 0 {
			masked, paths, err = k.at.Space.Redact(ctx, change, secrets.Without(held))
		}
	}
	if err != nil {
		return git.Change{}, nil, fmt.Errorf("look for secrets in the change: %w", err)
	}
	return masked, paths, nil
}

// carriedLeak returns the change's FlagLeak, if there is a change and it has one.
func carriedLeak(from *messages.Change) []messages.Flag {
	if from == nil {
		return nil
	}
	other := func(f messages.Flag) bool { return f.Name != messages.FlagLeak }
	return slices.DeleteFunc(slices.Clone(from.Flags), other)
}

// leak flags a change in whose files a secret has just been masked, or that still
// has a mask from the earlier work.
func (k keeper) leak(ctx context.Context, change check.Inspected, paths []string) ([]messages.Flag, error) {
	if earlier := carriedLeak(k.step.From); len(earlier) > 0 {
		still, err := k.stillMasked(ctx, change, earlier[0].Detail)
		if err != nil {
			return nil, fmt.Errorf("look for masks in the change: %w", err)
		}
		paths = slices.Compact(slices.Sorted(slices.Values(append(still, paths...))))
	}
	if len(paths) == 0 {
		return nil, nil
	}
	detail := "a credential of the worker's was written to " + strings.Join(paths, ", ") +
		"; the stored change has " + mask.Mask + " in its place"
	k.at.Log.Note("%s", detail)
	return []messages.Flag{{Name: messages.FlagLeak, Detail: messages.Head(detail, messages.MaxReason)}}, nil
}

// stillMasked returns the files of a change that have a mask of the earlier work,
// whose flag has that detail. Any text may look like a mask, so one counts only in
// a file that the flag names, or in a line that was moved from there.
func (k keeper) stillMasked(ctx context.Context, change check.Inspected, detail string) (paths []string, err error) {
	named := func(path string) bool {
		return len(detail) >= messages.MaxReason || // it was cut
			strings.Contains(detail, " "+path+",") || strings.Contains(detail, " "+path+";")
	}
	var earlier []git.Edit
	if k.start.Tree != "" {
		if earlier, err = k.at.Space.Edits(ctx, k.start); err != nil {
			return nil, err
		}
	}
	earlier = slices.DeleteFunc(earlier, func(e git.Edit) bool { return !named(e.Path) })
	texts, err := k.read(ctx, slices.Concat(earlier, change.Edits))
	if err != nil {
		return nil, err
	}
	leaked := map[string]bool{}
	for _, e := range earlier {
		for _, line := range newMasks(texts[e.Old.ID], texts[e.New.ID]) {
			leaked[line] = true
		}
	}
	for _, e := range change.Edits {
		text, read := texts[e.New.ID]
		masks := newMasks(texts[e.Old.ID], text)
		inName := e.Old.ID == "" && strings.Contains(e.Path, mask.Mask)
		stayed := named(e.Path) && (len(masks) > 0 || !read)
		moved := slices.ContainsFunc(masks, func(line string) bool { return leaked[line] })
		if e.New.ID != "" && (inName || stayed || moved) {
			paths = append(paths, e.Path)
		}
	}
	return paths, nil
}

// read returns both sides of as many edits as fit maxSearched, by id.
func (k keeper) read(ctx context.Context, edits []git.Edit) (map[string]string, error) {
	var ids []string
	room := int64(maxSearched)
	for _, e := range edits {
		if size := e.Old.Size + e.New.Size; size <= room {
			ids, room = append(ids, e.Old.ID, e.New.ID), room-size
		}
	}
	return k.at.Space.ReadAll(ctx, slices.DeleteFunc(ids, func(id string) bool { return id == "" }))
}

// newMasks returns the lines with a mask that a file has more often than it had.
func newMasks(old, text string) (lines []string) {
	had := map[string]int{}
	for line := range strings.Lines(old) {
		if strings.Contains(line, mask.Mask) {
			had[strings.TrimSpace(line)]++
		}
	}
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); had[line] > 0 {
			had[line]--
		} else if strings.Contains(line, mask.Mask) {
			lines = append(lines, line)
		}
	}
	return lines
}
