package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// A Leftover is a run's work on one file that its change does not hold.
type Leftover struct {
	Path  string
	Why   string // such as "in a stash"
	Patch string // for git apply; empty if it is too large
}

// InSubmodule is the Why of a file inside a submodule.
const InSubmodule = "in a submodule"

// MaxLeftovers is the most bytes of patches that are kept of one kind of leftover.
const MaxLeftovers = 16 << 20

// Capture is the CaptureLive that ends a run. It also returns the work that the change lacks,
// without the secrets that r knows, which may be nil. If the files are as the run found them,
// and all its work is in one stash, branch or other worktree, that is the change.
func (t *Worktree) Capture(ctx context.Context, r Redactor) (Change, []Leftover, error) {
	c, err := t.capture(ctx, false)
	var shelves []shelf
	if err == nil {
		shelves, err = t.shelves(ctx)
	}
	if err == nil && len(shelves) == 1 {
		err = t.adopt(ctx, &c, shelves[0])
	}
	if err != nil {
		return Change{}, nil, fmt.Errorf("capture the change: %w", err)
	}
	left, err := t.leftovers(ctx, c, shelves, r)
	if err != nil {
		return Change{}, nil, fmt.Errorf("keep the work that is not in the change: %w", err)
	}
	return c.Change, left, nil
}

// adopt makes a shelf the change, if it is all that the run did.
func (t *Worktree) adopt(ctx context.Context, c *captured, s shelf) error {
	trees, err := t.space.git().run(ctx, "rev-parse",
		t.inv.Commit+"^{tree}", s.from+"^{tree}", cmp.Or(c.Tree, t.space.base.Commit+"^{tree}"), s.to+"^{tree}")
	ids := strings.Fields(trees)
	if err != nil || ids[0] != ids[1] || ids[0] != ids[2] || len(c.filtered) > 0 {
		return err
	}
	edits, err := t.space.between(ctx, s.from, s.to)
	if err != nil || slices.ContainsFunc(edits, func(e Edit) bool { return e.New.Mode == submoduleMode }) {
		return err // no remote has the commit that a submodule was moved to
	}
	if c.Change, err = t.space.Commit(ctx, ids[3]); err == nil {
		c.Change, c.filtered, err = t.space.withoutFiltered(ctx, c.Change)
	}
	return err
}

func (t *Worktree) leftovers(ctx context.Context, c captured, shelves []shelf, r Redactor) ([]Leftover, error) {
	var left []Leftover
	w, tree := t.space, cmp.Or(c.Tree, t.space.base.Commit)
	for _, s := range shelves {
		found, err := w.patches(ctx, s.from, s.to, r)
		if err == nil {
			found, err = w.Lacks(ctx, c.Change, found)
		}
		if err != nil {
			return nil, err
		}
		left = append(left, because(s.where, found)...)
	}
	entries := map[string][]string{} // by why
	for _, f := range c.filtered {
		why := "under the git filter " + f.Filter + ", which muster does not run"
		entries[why] = append(entries[why], f.New.Mode+" "+f.New.ID+"\t"+f.Path)
	}
	const refused = "refused by git"
	for _, name := range c.refused {
		if id := t.storeRaw(ctx, name); id != "" {
			allowed := gitsOwnName.ReplaceAllString(name, "${1}_git${4}")
			entries[refused] = append(entries[refused], "100644 "+id+"\t"+allowed)
		} else {
			left = append(left, Leftover{Path: name, Why: refused})
		}
	}
	for _, why := range slices.Sorted(maps.Keys(entries)) {
		whole, err := w.amend(ctx, tree, entries[why])
		if err != nil {
			return nil, err
		}
		found, err := w.patches(ctx, tree, whole.Tree, r)
		if err != nil {
			return nil, err
		}
		left = append(left, because(why, found)...)
	}
	return left, context.Cause(ctx)
}

func because(why string, left []Leftover) []Leftover {
	for i := range left {
		left[i].Why = why
	}
	return left
}

// storeRaw returns the id of a plain file's bytes, or "" if they cannot be had.
func (t *Worktree) storeRaw(ctx context.Context, name string) string {
	if is, err := lstamp(filepath.Join(t.Dir, name)); err != nil || !is.is(unix.S_IFREG) {
		return ""
	}
	id, _ := t.rawGit(t.index(), nil).run(ctx, "hash-object", "-w", "--no-filters", "--", name) // it is still named
	return id
}

// patches returns a leftover for each file in which two commits or trees differ.
func (w *Workspace) patches(ctx context.Context, from, to string, r Redactor) ([]Leftover, error) {
	sides := []string{from, to}
	for i := 0; r != nil && i < len(sides); i++ {
		clean, _, err := w.Redact(ctx, Change{Tree: sides[i]}, r)
		if err != nil {
			return nil, err
		}
		sides[i] = clean.Tree
	}
	edits, err := w.between(ctx, sides[0], sides[1])
	if err != nil {
		return nil, err
	}
	git, out := w.git(), &boundedText{}
	git.stdout = out
	_, err = git.run(ctx, "diff-tree", "-r", "--patch", "--binary", "--full-index", "--no-renames", sides[0], sides[1])
	paths := make([]string, len(edits))
	for i, e := range edits {
		paths[i] = e.Path
	}
	return out.split(paths), err
}

// A boundedText keeps the first MaxLeftovers bytes of a patch.
type boundedText struct {
	text []byte
	cut  bool
}

func (b *boundedText) Write(p []byte) (int, error) {
	if b.cut = b.cut || len(b.text)+len(p) > MaxLeftovers; !b.cut {
		b.text = append(b.text, p...)
	}
	return len(p), nil
}

var fileHeader = regexp.MustCompile(`(?m)^diff --git .*\n`)

// split gives each of the paths, which are in the patch's order, its part.
func (b *boundedText) split(paths []string) []Leftover {
	// A file that becomes a link has two parts with one header.
	headers := slices.CompactFunc(fileHeader.FindAllIndex(b.text, -1), func(x, y []int) bool {
		return string(b.text[x[0]:x[1]]) == string(b.text[y[0]:y[1]])
	})
	if !b.cut {
		headers = append(headers, []int{len(b.text)})
	}
	left := make([]Leftover, len(paths))
	for i, name := range paths {
		left[i].Path = name
		if i+1 < len(headers) {
			left[i].Patch = string(b.text[headers[i][0]:headers[i+1][0]])
		}
	}
	return left
}

var newID = regexp.MustCompile(`(?m)^index [0-9a-f]+\.\.([0-9a-f]+)`)

// Lacks returns those of the leftovers whose work is not in a change, which may be the zero one.
func (w *Workspace) Lacks(ctx context.Context, change Change, left []Leftover) ([]Leftover, error) {
	if len(left) == 0 {
		return nil, nil
	}
	files, err := w.Files(ctx, cmp.Or(change.Tree, w.base.Commit))
	if err != nil {
		return nil, err
	}
	edits, err := w.between(ctx, w.base.Commit, cmp.Or(change.Tree, w.base.Commit))
	edited := map[string]bool{}
	for _, e := range edits {
		edited[e.Path] = true
	}
	var ids []string
	for _, l := range left {
		if files[l.Path] != "" {
			ids = append(ids, files[l.Path])
		}
	}
	texts, failed := w.ReadSmall(ctx, ids, MaxLeftovers, 4*MaxLeftovers)
	return slices.DeleteFunc(slices.Clone(left), func(l Leftover) bool {
		id, wanted := files[l.Path], newID.FindStringSubmatch(l.Patch)
		switch {
		case l.Why == InSubmodule && id == "":
			return false
		case wanted == nil: // nothing is known of its content
			return edited[l.Path]
		case strings.Trim(wanted[1], "0") == "":
			return id == ""
		default:
			return id == wanted[1] || id != "" && holdsHunks(texts[id], l.Patch)
		}
	}), errors.Join(err, failed)
}

// holdsHunks reports whether a text has all that a patch of it does, though it may have been edited further.
func holdsHunks(text, patch string) bool {
	hunks := strings.Split(patch, "\n@@ ")[1:]
	text = "\n" + strings.TrimSuffix(text, "\n") + "\n"
	for _, hunk := range hunks {
		before, after, added := []string{""}, []string{""}, []string{}
		for _, line := range strings.Split(hunk, "\n")[1:] {
			switch {
			case strings.HasPrefix(line, "+"):
				after, added = append(after, line[1:]), append(added, line[1:])
			case strings.HasPrefix(line, "-"):
				before = append(before, line[1:])
			case strings.HasPrefix(line, " "):
				before, after = append(before, line[1:]), append(after, line[1:])
			}
		}
		has := func(lines []string) bool { return strings.Contains(text, strings.Join(lines, "\n")+"\n") }
		lacksLine := slices.ContainsFunc(added, func(line string) bool { return !has([]string{"", line}) })
		undone := len(before) > 1 && has(before) && (len(added) == 0 || !has(after))
		if lacksLine || undone {
			return false
		}
	}
	return len(hunks) > 0
}
