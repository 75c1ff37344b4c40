package slot

import (
	"fmt"

	"github.com/dustin/go-humanize"
	"golang.org/x/sys/unix"
)

const (
	// A worker takes no work with less free than a twentieth of its disk, or
	// than reserve if that is less, or with fewer files to spare than spareFiles.
	reserve    = 2 << 30
	spareFiles = 10_000
)

// A Shortage is how much room a disk lacks.
type Shortage struct {
	Bytes int64
	Why   string // empty: none
}

// ShortageAt looks at the disk that holds dir. What cannot be measured lacks nothing.
func ShortageAt(dir string) Shortage {
	var disk unix.Statfs_t
	if unix.Statfs(dir, &disk) != nil {
		return Shortage{}
	}
	block := uint64(disk.Bsize)
	free, need := disk.Bavail*block, min(reserve, disk.Blocks*block/20)
	switch {
	case free < need:
		why := fmt.Sprintf("the disk of %s is nearly full: it needs %s free", dir, humanize.IBytes(need))
		return Shortage{int64(need - free), why}
	case disk.Ffree < min(spareFiles, disk.Files/20):
		return Shortage{1, fmt.Sprintf("the disk of %s is nearly out of inodes", dir)}
	}
	return Shortage{}
}
