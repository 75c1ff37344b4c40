package step

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/muster/muster/git"
	"github.com/muster/muster/messages"
	"github.com/muster/muster/worker/side"
)

// An inbound folder is $MUSTER_IN.
type inbound struct {
	dir    string // on the host
	inside string // as the agent sees it
	files  fileNames
}

// fileNames gives each attached file a name of its own. The first of a name keeps it,
// so a file has the same in every run of the task.
type fileNames struct {
	distinct []messages.Attachment // under those names, oldest first
	given    map[sameFile]string
	taken    map[string]bool // in lower case, which some file systems do not tell from upper
}

// A sameFile is equal for a file that is attached twice.
type sameFile struct{ name, content string }

func sameAs(f messages.Attachment) sameFile {
	if f.Sum == "" {
		return sameFile{f.Name, f.Blob}
	}
	return sameFile{f.Name, string(f.Sum)}
}

func nameFiles(files []messages.Attachment) fileNames {
	n := fileNames{given: map[sameFile]string{}, taken: map[string]bool{}}
	for _, f := range files {
		if key := sameAs(f); n.given[key] == "" {
			f.Name = n.take(f.Name)
			n.given[key], n.distinct = f.Name, append(n.distinct, f)
		}
	}
	return n
}

// take returns the name or, if another file has that, one such as shot-2.png.
func (n fileNames) take(name string) string {
	const longestEnding, longestStem = 16, 224 // with the number, they fit a file's name
	ending := filepath.Ext(name)
	if len(ending) > longestEnding {
		ending = ""
	}
	stem := strings.TrimSuffix(name, ending)
	stem = strings.ToValidUTF8(stem[:min(len(stem), longestStem)], "")
	for number := 2; n.taken[strings.ToLower(name)]; number++ {
		name = fmt.Sprintf("%s-%d%s", stem, number, ending)
	}
	n.taken[strings.ToLower(name)] = true
	return name
}

// of returns the names that some of the files were given.
func (n fileNames) of(files []messages.Attachment) (names []string) {
	for _, f := range files {
		if name := n.given[sameAs(f)]; name != "" {
			names = append(names, name)
		}
	}
	return names
}

// receive fetches the task's attachments, and offers them to a side that has its checkout.
func (s step) receive(ctx context.Context, at side.Place, on *side.Side) (inbound, error) {
	const atOnce = 4
	for _, f := range s.Attachments {
		if err := messages.CheckAttachments([]messages.Attachment{f}); err != nil {
			return inbound{}, err
		}
	}
	in := inbound{dir: filepath.Join(at.Slot.Scratch, "in"), files: nameFiles(s.Attachments)}
	if err := errors.Join(git.Discard(in.dir), os.Mkdir(in.dir, 0o700)); err != nil {
		return inbound{}, err
	}
	in.inside = on.Offer(in.dir)
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(atOnce)
	for _, f := range in.files.distinct {
		group.Go(func() error {
			err := in.write(f.Name, func(out io.Writer) error { return s.lease.Get(ctx, f.Blob, f.Sum, out) })
			if err != nil {
				return fmt.Errorf("read the attached file %q: %w", f.Name, err)
			}
			return nil
		})
	}
	return in, group.Wait()
}

// write makes a read-only file in the folder.
func (in inbound) write(name string, content func(io.Writer) error) error {
	return withFile(filepath.Join(in.dir, name), func(file *os.File) error {
		return errors.Join(content(file), file.Chmod(0o400))
	})
}
