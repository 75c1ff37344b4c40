package client

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"

	"github.com/nats-io/nats.go"

	"github.com/muster/muster/messages"
)

// Upload stores what r holds in a new blob of the client's source, whose name ends with
// its kind. It needs a lead. The blob is dropped unless a task or a reply names it soon.
func (c *Client) Upload(ctx context.Context, r io.Reader, kind messages.BlobKind) (string, messages.Sum, error) {
	blob := c.newUpload() + string(kind)
	sum, err := c.upload(ctx, blob, r)
	return blob, sum, err
}

// Attach uploads a file for a submission or a reply.
func (c *Client) Attach(ctx context.Context, name string, r io.Reader) (messages.Attachment, error) {
	blob, sum, err := c.Upload(ctx, r, messages.BlobFile)
	if err != nil {
		return messages.Attachment{}, fmt.Errorf("attach %s: %w", name, err)
	}
	return messages.Attachment{Name: name, Blob: blob, Sum: sum}, nil
}

// UploadChange uploads the patch and the bundle of an amendment, and sets the change's Foreign and sums.
func (c *Client) UploadChange(ctx context.Context, change *messages.Change, patch, bundle io.Reader) (err error) {
	change.Foreign = c.newUpload() + string(messages.BlobPatch)
	if change.PatchSum, err = c.upload(ctx, change.Foreign, patch); err != nil {
		return fmt.Errorf("upload the patch: %w", err)
	}
	if change.BundleSum, err = c.upload(ctx, change.Blob("", messages.BlobBundle), bundle); err != nil {
		return fmt.Errorf("upload the bundle: %w", err)
	}
	return nil
}

func (c *Client) newUpload() string { return messages.UploadsOf(c.id.Source()) + rand.Text() + "." }

func (c *Client) upload(ctx context.Context, blob string, r io.Reader) (messages.Sum, error) {
	var summer messages.Summer
	subject := messages.SubjectUpload.Of(c.id.Source())
	_, err := messages.WriteChunks(blob, 0, io.TeeReader(r, &summer), func(chunk messages.Chunk) error {
		_, err := c.request(ctx, &nats.Msg{Subject: subject, Header: chunk.Header(), Data: chunk.Data})
		return err
	})
	return summer.Sum(), err
}
