package step

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/muster/muster/git"
	"github.com/muster/muster/messages"
	"github.com/muster/muster/worker/check"
)

// leftOutFile is where, in $MUSTER_OUT, an agent finds what earlier runs left out.
const leftOutFile = "left-out.patch"

// leftOutHeading starts each file's part of the stored patch. git apply passes over it.
const leftOutHeading = "# Left out: "

func encodeLeftovers(left []git.Leftover) string {
	var text strings.Builder
	for _, l := range left {
		fmt.Fprintf(&text, "%s%q %q\n", leftOutHeading, l.Path, l.Why)
		if text.Len()+len(l.Patch) <= git.MaxLeftovers {
			text.WriteString(l.Patch)
		}
	}
	return text.String()
}

func decodeLeftovers(text string) (left []git.Leftover) {
	parts := strings.Split("\n"+strings.TrimSuffix(text, "\n"), "\n"+leftOutHeading)
	for _, part := range parts[1:] {
		var l git.Leftover
		heading, patch, _ := strings.Cut(part+"\n", "\n")
		if _, err := fmt.Sscanf(heading, "%q %q", &l.Path, &l.Why); err == nil {
			l.Patch = patch
			left = append(left, l)
		}
	}
	return left
}

// offerLeftOut returns what earlier runs left out, and puts its patch in the folder out.
func (s step) offerLeftOut(ctx context.Context, out string) ([]git.Leftover, error) {
	if s.LeftOut == nil {
		return nil, nil
	}
	var text strings.Builder
	err := s.lease.Get(ctx, s.LeftOut.Blob(s.Task), s.LeftOut.Sum, &text)
	if errors.Is(err, messages.ErrDamaged) { // a person still has to accept the loss
		what := fmt.Sprint("the work of run ", s.LeftOut.Run)
		return []git.Leftover{{Path: what, Why: "which the store has lost"}}, nil
	} else if err != nil {
		return nil, fmt.Errorf("read the work that was left out: %w", err)
	}
	return decodeLeftovers(text.String()), os.WriteFile(filepath.Join(out, leftOutFile), []byte(text.String()), 0o600)
}

// keepLeftOut stores the run's own leftovers, with the earlier ones that are still not in its change.
func (k keeper) keepLeftOut(ctx context.Context, change git.Change, own []git.Leftover) (*messages.LeftOut, error) {
	left, err := k.at.Space.Lacks(ctx, change, k.leftovers)
	if err != nil {
		return nil, fmt.Errorf("look for the work that was left out: %w", err)
	}
	secrets, made := k.at.Log.Secrets(), map[git.Leftover]bool{}
	for i, l := range own {
		own[i].Path, own[i].Why, own[i].Patch = secrets.Hide(l.Path), secrets.Hide(l.Why), secrets.Hide(l.Patch)
		made[own[i]] = true
	}
	left = append(slices.DeleteFunc(left, func(l git.Leftover) bool { return made[l] }), own...)
	if len(left) == 0 {
		return nil, nil
	}
	record := &messages.LeftOut{Run: k.step.Run, Flags: leftOutFlags(left)}
	for _, flag := range record.Flags {
		k.at.Log.Note("%s: %s", flag.Name, flag.Detail)
	}
	file := filepath.Join(k.at.Slot.Scratch, string(messages.BlobLeftOut))
	record.Sum, err = k.step.put(record.Blob(k.step.Task), file, func(out io.Writer) error {
		_, err := io.WriteString(out, encodeLeftovers(left))
		return err
	})
	if err != nil {
		err = fmt.Errorf("store the work that was left out: %w", err)
	}
	return record, err
}

func leftOutFlags(left []git.Leftover) []messages.Flag {
	var found check.Findings
	named := map[string]bool{}
	for _, l := range left {
		name, what := messages.FlagLeftOut, l.Path+" ("+l.Why+")"
		if l.Why == git.InSubmodule {
			name, what = messages.FlagSubmodule, l.Path
		}
		if !named[what] {
			named[what] = true
			found.Add(name, what)
		}
	}
	return found.Flags()
}

// nothingKept is the failure of a run that leaves no change, only work that a change cannot hold.
func nothingKept(left *messages.LeftOut) error {
	flag := left.Flags[0]
	if flag.Name == messages.FlagSubmodule {
		return fmt.Errorf("a change cannot hold edits inside a submodule: %s; make the submodule a project of its own",
			flag.Detail)
	}
	return fmt.Errorf("all of the work is left out: %s; a rework gets it as a patch", flag.Detail)
}
