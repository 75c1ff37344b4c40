package git

import (
	"context"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// A Filtered file is one that a .gitattributes gives to a filter which muster does not
// run, such as git-crypt. What muster has of it is not what git would store.
type Filtered struct {
	Edit
	Filter string
}

// Filtered returns the files that a tree adds or alters since parent, and that either gives to such a filter.
func (w *Workspace) Filtered(ctx context.Context, parent, tree string) (found []Filtered, err error) {
	edits, err := w.between(ctx, parent, tree)
	if err != nil || len(edits) == 0 {
		return nil, err
	}
	search := []string{"grep", "--quiet", "-F", "filter=", parent, tree, "--"}
	if _, err = w.git().run(ctx, append(search, attributesOver(edits)...)...); exitedWithOne(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	old := map[string]string{} // a path for each id
	for _, e := range edits {
		old[e.Old.ID] = e.Path
	}
	filters := map[string]string{}
	for _, attributes := range []string{parent, tree} {
		if err := w.findFilters(ctx, attributes, edits, filters); err != nil {
			return nil, err
		}
	}
	for _, e := range edits {
		stored := filters[old[e.New.ID]] == filters[e.Path] // it was only moved, or its mode changed
		if filters[e.Path] != "" && strings.HasPrefix(e.New.Mode, "100") && !stored {
			found = append(found, Filtered{e, filters[e.Path]})
		}
	}
	return found, nil
}

// attributesOver returns pathspecs for each .gitattributes that may speak of the edited files.
func attributesOver(edits []Edit) []string {
	const most = 100 // beyond which a search of the whole tree is no slower
	specs := map[string]bool{":(literal).gitattributes": true}
	for _, e := range edits {
		for dir := path.Dir(e.Path); dir != "."; dir = path.Dir(dir) {
			if specs[":(literal)"+dir+"/.gitattributes"] = true; len(specs) > most {
				return []string{":(glob)**/.gitattributes"}
			}
		}
	}
	return slices.Collect(maps.Keys(specs))
}

// findFilters adds the filters that a tree's attributes name for the edits' paths.
func (w *Workspace) findFilters(ctx context.Context, tree string, edits []Edit, filters map[string]string) error {
	git := w.git()
	git.env = append(git.env, "GIT_INDEX_FILE="+filepath.Join(w.own, "attributes.index"))
	if _, err := git.run(ctx, "read-tree", tree); err != nil {
		return err
	}
	paths := make([]string, len(edits))
	for i, e := range edits {
		paths[i] = e.Path
	}
	git.stdin = nulList(paths)
	list, err := git.run(ctx, "check-attr", "--cached", "-z", "--stdin", "filter")
	for fields := strings.Split(list, "\x00"); len(fields) > 3; fields = fields[3:] { // path, attribute and value
		if !slices.Contains([]string{"unspecified", "unset", "set", "", "lfs"}, fields[2]) {
			filters[fields[0]] = fields[2]
		}
	}
	return err
}

// withoutFiltered takes a change's filtered files back, and returns them.
func (w *Workspace) withoutFiltered(ctx context.Context, change Change) (Change, []Filtered, error) {
	if change.Tree == "" {
		return change, nil, nil
	}
	found, err := w.Filtered(ctx, w.base.Commit, change.Tree)
	if len(found) == 0 {
		return change, nil, err
	}
	var entries []string
	for _, f := range found {
		entry := f.Old.Mode + " " + f.Old.ID
		if f.Old.Mode == "" {
			entry = "0 " + f.New.ID
		}
		entries = append(entries, entry+"\t"+f.Path)
	}
	if change, err = w.amend(ctx, change.Tree, entries); err == nil {
		change, err = w.Commit(ctx, change.Tree)
	}
	return change, found, err
}
