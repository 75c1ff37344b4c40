package upload

import (
	"context"
	"maps"
	"slices"

	"github.com/muster/muster/messages"
)

// list learns, once, what earlier leads have left in the store.
func (k *Keeper) list(ctx context.Context) error {
	if k.listed.Load() {
		return nil
	}
	k.tidying.Lock()
	defer k.tidying.Unlock()
	if k.listed.Load() {
		return nil
	}
	names, err := k.blobs.Names(ctx, messages.UploadPrefix)
	if err != nil {
		return err
	}
	unclaimed, err := k.tasks.Unneeded(ctx, names)
	if err != nil {
		return err
	}
	found := make(map[string]*upload, len(names))
	for _, name := range names {
		found[name] = &upload{sealed: true}
	}
	for _, name := range unclaimed {
		u := found[name]
		u.sealed = false
		if u.size, u.touched, err = k.blobs.End(ctx, name); err != nil {
			return err
		}
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	k.uploads = found
	for _, name := range unclaimed {
		u, s := found[name], k.shareOf(name)
		u.share, s.uploads, s.bytes = s, s.uploads+1, s.bytes+u.size
	}
	k.listed.Store(true)
	return nil
}

// Sweep drops the uploads that no task needs any more, and those that none has named in time.
func (k *Keeper) Sweep(ctx context.Context) error {
	if err := k.list(ctx); err != nil {
		return err
	}
	k.tidying.Lock()
	defer k.tidying.Unlock()
	uses := k.idle()
	unneeded, err := k.tasks.Unneeded(ctx, slices.Collect(maps.Keys(uses)))
	for _, name := range unneeded {
		if err == nil {
			err = k.tasks.UnlessBackingUp(func() error { return k.drop(ctx, name, uses[name]) })
		}
	}
	return err
}

// idle returns the uploads that may go unless a task needs them, with how often each has been used.
func (k *Keeper) idle() map[string]int {
	k.mu.Lock()
	defer k.mu.Unlock()
	uses, expired := map[string]int{}, k.now().Add(-unclaimedLasts)
	for name, u := range k.uploads {
		if u.users == 0 && (u.share == nil || u.touched.Before(expired)) {
			uses[name] = u.uses
		}
	}
	return uses
}

// drop passes over an upload that has been used since: a task may have claimed it.
func (k *Keeper) drop(ctx context.Context, name string, uses int) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	if u := k.uploads[name]; u.uses == uses {
		u.stored = nil // nobody has it
		if err := k.blobs.Delete(ctx, name); err != nil {
			return err
		}
		u.leaveShare()
		delete(k.uploads, name)
	}
	return nil
}
