package messages

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
)

// A Change is a captured tree that differs from its base. Its patch and bundle
// are in the store before anyone hears of it.
type Change struct {
	Base string `json:"base"` // the commit that it starts from
	Tree string `json:"tree"` // its git tree
	Run  int    `json:"run"`  // the run that made it
	// Root, if set, is the commit under Base, which is made of other tasks' changes and is in the bundle.
	Root string `json:"root,omitempty"`
	// On is the version of those changes that it was made on, or moved onto.
	On int64 `json:"on,omitempty"`
	// Checkpoint counts, from 1, the changes that the run stored before its last.
	Checkpoint int `json:"checkpoint,omitempty"`
	// MovedBy is the number of the step that carried it onto a newer base, and whose blobs hold it.
	MovedBy int `json:"moved_by,omitempty"`
	// Foreign, if set, is the patch blob of a change that no step of this task has stored:
	// an earlier task's, or a person's upload. Its bundle has that name with "bundle" for "patch".
	Foreign string `json:"foreign,omitempty"`
	// OnPull says that Base may be a commit of a pull request that was never merged, whose work belongs to the change.
	OnPull bool `json:"on_pull,omitempty"`
	Stat   Stat `json:"diffstat"`
	// Flags are those that the change shows by itself, one for each name.
	Flags []Flag `json:"flags,omitempty"`

	PatchSum  Sum `json:"patch_sum,omitempty"`
	BundleSum Sum `json:"bundle_sum,omitempty"`
}

// Blob returns the name of the change's patch or bundle.
func (c *Change) Blob(task string, kind BlobKind) string {
	switch {
	case c.Foreign != "":
		return Beside(c.Foreign, kind)
	case c.MovedBy > 0:
		return StepBlobs(StepID{task, c.MovedBy}) + string(kind)
	case c.Checkpoint > 0:
		return RunBlobs(task, c.Run) + string(kind) + "." + strconv.Itoa(c.Checkpoint)
	default:
		return RunBlobs(task, c.Run) + string(kind)
	}
}

// Needs returns the commit of the repository that the change's bundle needs.
func (c *Change) Needs() string { return cmp.Or(c.Root, c.Base) }

// Is reports whether both are the same stored change.
func (c *Change) Is(other *Change) bool {
	return c.Run == other.Run && c.Checkpoint == other.Checkpoint && c.MovedBy == other.MovedBy && c.Foreign == other.Foreign
}

// A Stat sums up a change.
type Stat struct {
	Files   int        `json:"files"`           // how many files it touches
	Added   int        `json:"added"`           // how many lines it adds
	Removed int        `json:"removed"`         // how many lines it removes
	Paths   []FileStat `json:"paths,omitempty"` // the first MaxStatFiles files
}

func (s *Stat) String() string {
	files := "files"
	if s.Files == 1 {
		files = "file"
	}
	return fmt.Sprintf("%d %s changed, +%d -%d", s.Files, files, s.Added, s.Removed)
}

// A FileStat sums up the change to one file.
type FileStat struct {
	Path    string `json:"path"`             // the file's path in the repository
	Added   int    `json:"added"`            // how many lines it gains
	Removed int    `json:"removed"`          // how many lines it loses
	Binary  bool   `json:"binary,omitempty"` // true if it is not text
}

// A BlobName is what follows the prefix in the name of a step's blob.
type BlobName struct {
	Kind       BlobKind
	Checkpoint int
}

// ParseBlob reads the name of a blob, and reports whether a step whose blobs start with prefix could have written it.
func ParseBlob(blob, prefix string) (BlobName, bool) {
	rest, ours := strings.CutPrefix(blob, prefix)
	kind, number, numbered := strings.Cut(rest, ".")
	checkpoint, _ := strconv.Atoi(number)
	name := BlobName{BlobKind(kind), checkpoint}
	return name, ours && name.Kind.Valid() && (!numbered || checkpoint > 0 && number == strconv.Itoa(checkpoint))
}
