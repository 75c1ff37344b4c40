package git

import "context"

// Reaches reports whether a commit of the clone is head, or in its history. A
// shallow clone may say no for one that is.
func (c *Clone) Reaches(ctx context.Context, head, commit string) (bool, error) {
	_, err := c.git(sealed).run(ctx, "merge-base", "--is-ancestor", commit, head)
	if exitedWithOne(err) {
		return false, nil
	}
	return err == nil, err
}
