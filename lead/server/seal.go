package server

import (
	"cmp"
	"errors"
	"hash/crc32"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/muster/muster/messages"
)

// sealFile describes the streams' files, from a clean stop until the next start.
// JetStream would take a damaged file for a torn write, cut it further and say nothing.
const sealFile = "seal.json"

// A block is one file of a stream's messages, or that of its settings.
type block struct {
	Size int64 `json:"size"`
	// CRC is known only for the last block in each folder, so that a start takes no longer as a fleet grows.
	CRC *uint32 `json:"crc,omitempty"`
}

// listBlocks returns the blocks with their sizes, by their paths within dir.
func listBlocks(dir string) (map[string]block, error) {
	// Glob fails only on a bad pattern.
	names, _ := fs.Glob(os.DirFS(dir), "jetstream/*/streams/*/msgs/*.blk")
	settings, _ := fs.Glob(os.DirFS(dir), settingsFiles)
	names = append(names, settings...)
	blocks := make(map[string]block, len(names))
	for _, name := range names {
		info, err := os.Stat(filepath.Join(dir, name))
		if err != nil {
			return nil, err
		}
		blocks[name] = block{Size: info.Size()}
	}
	return blocks, nil
}

func checksum(path string) (uint32, error) {
	file, err := os.Open(path)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	digest := crc32.NewIEEE()
	_, err = io.Copy(digest, file)
	return digest.Sum32(), err
}

// seal describes the blocks, once the server has closed them. If it cannot, the next start checks less.
func seal(dir string) {
	blocks, err := listBlocks(dir)
	if err != nil {
		return
	}
	last := map[string]string{} // by folder
	for name := range blocks {
		other := last[path.Dir(name)]
		if cmp.Or(len(name)-len(other), cmp.Compare(name, other)) > 0 { // they are numbered
			last[path.Dir(name)] = name
		}
	}
	for _, name := range last {
		if crc, err := checksum(filepath.Join(dir, name)); err == nil {
			blocks[name] = block{blocks[name].Size, &crc}
		}
	}
	_ = os.WriteFile(filepath.Join(dir, sealFile), messages.Encode(blocks), 0o600) // one that is cut short is void
}

// unseal fails if a block has been damaged since seal. It then leaves the seal, so that the next start fails too.
func unseal(dir string) error {
	data, err := os.ReadFile(filepath.Join(dir, sealFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	blocks, err := listBlocks(dir)
	if err != nil {
		return err
	}
	var sealed map[string]block
	if messages.Decode(data, &sealed) == nil && !grown(sealed, blocks) {
		for _, name := range slices.Sorted(maps.Keys(sealed)) {
			if err := sealed[name].check(filepath.Join(dir, name), blocks[name].Size); err != nil {
				return err
			}
		}
	}
	return os.Remove(filepath.Join(dir, sealFile))
}

// grown reports whether a server that knows nothing of seals has written since. It may have dropped blocks too.
func grown(sealed, blocks map[string]block) bool {
	for name, b := range blocks {
		if b.Size > sealed[name].Size {
			return true
		}
	}
	return false
}

func (b block) check(path string, size int64) error {
	switch {
	case b.Size == 0:
		return nil
	case size == 0:
		return messages.Damaged("%s is missing or empty", path)
	case size < b.Size:
		return messages.Damaged("%s has %d bytes, and had %d when muster last stopped", path, size, b.Size)
	case b.CRC == nil:
		return nil
	}
	crc, err := checksum(path)
	if err == nil && crc != *b.CRC {
		return messages.Damaged("%s has been altered since muster last stopped", path)
	}
	return err
}
