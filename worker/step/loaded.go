package step

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/muster/muster/worker/agent"
)

// The most bytes of one file, and of all in a round, that are searched for the paths that they load.
const (
	maxInstructionFile = 256 << 10
	maxInstructions    = 16 << 20
)

var (
	pathWord = regexp.MustCompile(`[\w.@/-]+`)
	imported = regexp.MustCompile(`(?:^|\s)@([\w./-]*[\w-])`)
)

// loadedPaths are files and folders that agents load because their own files lead there.
type loadedPaths map[string]bool

// has reports whether an agent may load a file by itself.
func (l loadedPaths) has(name string) bool {
	for dir := name; dir != "." && dir != "/"; dir = path.Dir(dir) {
		if l[dir] {
			return true
		}
	}
	return agent.Configures(name)
}

// findLoaded follows the agents' files in a tree, which has its files' ids by their names.
func findLoaded(files map[string]string, read func(ids []string) (map[string]string, error)) (loadedPaths, error) {
	loaded, unread := loadedPaths{}, maps.Clone(files)
	for {
		round := map[string]string{}
		for name, id := range unread {
			if loaded.has(name) {
				round[name] = id
				delete(unread, name)
			}
		}
		if len(round) == 0 {
			return loaded, nil
		}
		texts, err := read(slices.Sorted(maps.Values(round)))
		if err != nil {
			return nil, err
		}
		for name, id := range round {
			for _, target := range leadsTo(name, texts[id], files) {
				loaded[target] = true
			}
		}
	}
}

// leadsTo returns what a file has an agent load: a link's target, the imports of
// instructions, and the files that settings name, such as a hook's script.
func leadsTo(name, text string, files map[string]string) (targets []string) {
	dir := path.Dir(name)
	switch ending := path.Ext(name); {
	case text != "" && pathWord.FindString(text) == text && text[0] != '@': // git keeps a link as its target
		return []string{path.Join(dir, text)}
	case ending == ".json", ending == ".jsonc", ending == ".toml":
		for _, word := range pathWord.FindAllString(text, -1) {
			// It may follow a variable for the project's folder.
			_, rest, _ := strings.Cut(word, "/")
			for _, target := range []string{path.Clean(word), path.Clean(rest), path.Join(dir, word)} {
				if files[target] != "" {
					targets = append(targets, target)
				}
			}
		}
	case ending == ".md":
		for _, match := range imported.FindAllStringSubmatch(text, -1) {
			target := path.Join(dir, match[1])
			if files[target] != "" || path.Ext(target) == ".md" { // the change may add it
				targets = append(targets, target)
			}
		}
	}
	return targets
}
