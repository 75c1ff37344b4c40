package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/messages/client"
)

// Attachments are the paths of the files that go with a request or a reply.
type Attachments []string

// Flag adds --attach, which checks each file as it is named.
func (a *Attachments) Flag(cmd *cobra.Command) {
	usage := fmt.Sprintf("give the agent this `FILE` in $MUSTER_IN; may be repeated, for up to %d of %d MiB each",
		messages.MaxAttachments, messages.MaxAttachment>>20)
	cmd.Flags().Func("attach", usage, a.add)
}

func (a *Attachments) add(path string) error {
	name := filepath.Base(path)
	switch info, err := os.Stat(path); {
	case err != nil:
		return err
	case !info.Mode().IsRegular():
		return errors.New("it is not a plain file; attach files one by one, or as an archive")
	case info.Size() > messages.MaxAttachment:
		return fmt.Errorf("it has %d bytes, and the limit is %d MiB", info.Size(), messages.MaxAttachment>>20)
	case len(*a) == messages.MaxAttachments:
		return fmt.Errorf("at most %d files can be attached", messages.MaxAttachments)
	case slices.ContainsFunc(*a, func(other string) bool { return filepath.Base(other) == name }):
		return fmt.Errorf("another attached file is named %s; the agent gets them in one folder, so rename one", name)
	}
	*a = append(*a, path)
	return messages.CheckAttachments([]messages.Attachment{{Name: name, Blob: messages.UploadPrefix}})
}

// Upload stores the files with the lead.
func (a Attachments) Upload(ctx context.Context, c *client.Client) (all []messages.Attachment, err error) {
	for _, path := range a {
		attached, err := upload(ctx, c, path)
		if err != nil {
			return nil, err
		}
		all = append(all, attached)
	}
	return all, nil
}

func upload(ctx context.Context, c *client.Client, path string) (messages.Attachment, error) {
	file, err := os.Open(path)
	if err != nil {
		return messages.Attachment{}, Usage(err)
	}
	defer func() { _ = file.Close() }() // it was only read
	return c.Attach(ctx, filepath.Base(path), file)
}
