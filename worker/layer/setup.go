package layer

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/muster/muster/git"
)

const (
	// The folders of a setup.
	filesFolder, layersFolder = "worktree", "layers"
	// whole ends the name of a layer that has all those below merged into it.
	whole = "-whole"
	// maxLayers is the most that a command lies above. Each slows the lookup of a file that is missing.
	maxLayers = 8
)

// A Setup is one use of what a trusted setup left, and the trusted checks after it.
type Setup struct {
	ID     string
	Layers []string // newest first

	dir   string
	store *Store
}

// Files returns where what it made in the worktree was exported.
func (s *Setup) Files() string { return filepath.Join(s.dir, filesFolder) }

func layerName(setup string, number int) string {
	return filepath.Join(setup, layersFolder, fmt.Sprintf("%09d", number))
}

// stack returns a setup's layers, newest first, and those that a merge has replaced.
func stack(setup string) (layers, replaced []string) {
	entries, _ := os.ReadDir(filepath.Join(setup, layersFolder)) // sorted by name
	for _, entry := range slices.Backward(entries) {
		layers = append(layers, filepath.Join(setup, layersFolder, entry.Name()))
	}
	if i := slices.IndexFunc(layers, func(name string) bool { return strings.HasSuffix(name, whole) }); i >= 0 {
		return layers[: i+1 : i+1], layers[i+1:]
	}
	return layers, nil
}

// Push adds the layer of a trusted command that lay above s.Layers. It does
// nothing if another has been added since: a mix of two may be what neither left.
func (s *Setup) Push(layer string) error {
	if Empty(layer) {
		return nil
	}
	store := s.store
	store.mu.Lock()
	now, _ := stack(s.dir)
	first := slices.Equal(now, s.Layers) && !store.pushing[s.dir]
	if first {
		store.pushing[s.dir] = true
	}
	store.mu.Unlock()
	if !first {
		return nil
	}
	defer func() {
		store.mu.Lock()
		defer store.mu.Unlock()
		delete(store.pushing, s.dir)
	}()
	var top int
	if len(now) > 0 {
		top, _ = strconv.Atoi(strings.TrimSuffix(filepath.Base(now[0]), whole))
	}
	name := layerName(s.dir, top+1)
	if len(now) < maxLayers {
		return os.Rename(layer, name)
	}
	merged := layer + whole
	err := cmp.Or(git.Discard(merged), merge(merged, append([]string{layer}, now...), nil))
	if err == nil {
		err = os.Rename(merged, name+whole)
	}
	return err
}

// Release ends the use. s may be nil.
func (s *Setup) Release() {
	if s == nil {
		return
	}
	var replaced []string
	s.store.mu.Lock()
	if s.store.users[s.dir]--; s.store.users[s.dir] == 0 {
		delete(s.store.users, s.dir)
		_, replaced = stack(s.dir)
	}
	s.store.mu.Unlock()
	for _, layer := range replaced {
		_ = git.RemoveAll(layer) // the next release tries again
	}
}
