package server

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/muster/muster/messages"
)

// sealFile holds the size of each file of messages, from a clean stop until the next start.
// JetStream would take a shorter file for a torn write, cut it further and say nothing.
const sealFile = "seal.json"

// blockSizes returns the size of each file of messages, by its path within dir.
func blockSizes(dir string) (map[string]int64, error) {
	names, err := fs.Glob(os.DirFS(dir), "jetstream/*/streams/*/msgs/*.blk")
	if err != nil {
		return nil, err
	}
	sizes := make(map[string]int64, len(names))
	for _, name := range names {
		info, err := os.Stat(filepath.Join(dir, name))
		if err != nil {
			return nil, err
		}
		sizes[name] = info.Size()
	}
	return sizes, nil
}

// seal notes the sizes, once the server has closed its files.
func seal(dir string) {
	if sizes, err := blockSizes(dir); err == nil {
		_ = os.WriteFile(filepath.Join(dir, sealFile), messages.Encode(sizes), 0o600) // a seal that is cut short is void
	}
}

// unseal fails if a file has shrunk or gone since seal. It then leaves the seal, so that the next start fails too.
func unseal(dir string) error {
	path := filepath.Join(dir, sealFile)
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	sizes, err := blockSizes(dir)
	if err != nil {
		return err
	}
	var sealed map[string]int64
	if messages.Decode(data, &sealed) == nil && !grown(sealed, sizes) {
		for _, name := range slices.Sorted(maps.Keys(sealed)) {
			if size := sizes[name]; size < sealed[name] {
				return messages.Damaged("%s", describeLoss(filepath.Join(dir, name), size, sealed[name]))
			}
		}
	}
	return os.Remove(path)
}

// grown reports whether a server that knows nothing of seals has written since. It may have dropped files too.
func grown(sealed, sizes map[string]int64) bool {
	for name, size := range sizes {
		if size > sealed[name] {
			return true
		}
	}
	return false
}

func describeLoss(path string, size, sealed int64) string {
	if size == 0 {
		return path + " is missing or empty"
	}
	return fmt.Sprintf("%s has %d bytes, and had %d when muster last stopped", path, size, sealed)
}
