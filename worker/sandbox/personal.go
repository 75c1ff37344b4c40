package sandbox

import (
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
)

// addOnDepth is how far into the add-ons a checkout or a private file is looked for.
const addOnDepth = 3

var (
	// addOns hold installed software, and people's own work as well.
	addOns = strings.Fields(`/opt /usr/local /usr/src`)
	// softwareParts are nobody's own folder.
	softwareParts = slices.Concat(programFolders, prefixParts, strings.Fields(`etc man node_modules`))
)

// personalParts returns what is no installed software beneath the roots:
// repositories, private files, and those of the folders that lie there.
func personalParts(roots, folders []string) (parts []string) {
	for _, root := range roots {
		for _, dir := range folders {
			if dir != root && within(dir, root) && !slices.Contains(softwareParts, filepath.Base(dir)) {
				parts = append(parts, dir)
			}
		}
		_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, _ error) error {
			if path == root || entry.Type() == fs.ModeSymlink {
				return nil
			}
			personal := isPrivate(path, entry) || entry.IsDir() && isRepository(path)
			if personal {
				parts = append(parts, path)
			}
			software := entry.Name() != "etc" && slices.Contains(softwareParts, entry.Name())
			if entry.IsDir() && (personal || software || strings.Count(path[len(root):], "/") >= addOnDepth) {
				return fs.SkipDir
			}
			return nil
		})
	}
	return parts
}

func isRepository(dir string) bool {
	return exists(dir, ".git") || exists(dir, "HEAD") && exists(dir, "objects")
}
