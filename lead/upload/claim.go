package upload

import (
	"context"

	"github.com/muster/muster/messages"
)

// A Claim keeps uploads from being dropped while the lead decides on what names them. The zero value holds none.
type Claim struct {
	keeper  *Keeper
	uploads []*upload
}

// End is called once the decision is made, and says whether a task has taken the uploads.
func (c Claim) End(taken bool) {
	for _, u := range c.uploads {
		c.keeper.release(u, taken)
	}
}

// Claim checks that the files and the change, which may be nil, are whole uploads of the source. If not,
// the error is messages.ErrInvalid. They can no longer grow.
func (k *Keeper) Claim(
	ctx context.Context, source string, files []messages.Attachment, change *messages.Change,
) (Claim, error) {
	if len(files) == 0 && change == nil {
		return Claim{}, nil
	}
	if err := messages.CheckAttachments(files); err != nil {
		return Claim{}, messages.ErrInvalid.Errorf("%v", err)
	}
	if err := k.list(ctx); err != nil {
		return Claim{}, err
	}
	c := Claim{keeper: k}
	var err error
	add := func(f messages.Attachment, kind messages.BlobKind) {
		if err == nil {
			err = c.add(ctx, source, f, kind)
		}
	}
	for _, f := range files {
		add(f, messages.BlobFile)
	}
	if change != nil {
		bundle := change.Blob("", messages.BlobBundle)
		add(messages.Attachment{Name: "patch", Blob: change.Foreign, Sum: change.PatchSum}, messages.BlobPatch)
		add(messages.Attachment{Name: "bundle", Blob: bundle, Sum: change.BundleSum}, messages.BlobBundle)
	}
	if err != nil {
		c.End(false)
		return Claim{}, err
	}
	return c, nil
}

var emptySum = messages.SumOf(nil)

func (c *Claim) add(ctx context.Context, source string, f messages.Attachment, kind messages.BlobKind) error {
	if _, err := limitOf(source, f.Blob); err != nil {
		return err
	} else if messages.Party(f.Blob) != string(kind) {
		return messages.ErrInvalid.Errorf("the upload of %.80q must have a name that ends in .%s", f.Name, kind)
	}
	u := c.keeper.find(f.Blob)
	if u == nil && f.Sum == emptySum && kind == messages.BlobFile { // it has no chunk
		return nil
	} else if u == nil {
		return messages.ErrInvalid.Errorf("%.80q was not uploaded, or its upload has expired; send it again", f.Name)
	}
	c.uploads = append(c.uploads, u)
	u.mu.Lock()
	defer u.mu.Unlock()
	sum, err := c.keeper.sumOf(ctx, f.Blob, u)
	if err == nil && sum != f.Sum {
		const differs = "the upload of %.80q is not whole: its sum is %s, not %.60q"
		err = messages.ErrInvalid.Errorf(differs, f.Name, sum, f.Sum)
	}
	u.sealed = u.sealed || err == nil
	return err
}

// find returns an upload, which must be released, or nil.
func (k *Keeper) find(blob string) *upload {
	k.mu.Lock()
	defer k.mu.Unlock()
	u := k.uploads[blob]
	if u != nil {
		k.use(u)
	}
	return u
}
