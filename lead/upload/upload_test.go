package upload

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/klauspost/compress/s2"
	"github.com/nats-io/nats.go"
	"github.com/rs/zerolog"

	"github.com/muster/muster/lead/server"
	"github.com/muster/muster/lead/store"
	"github.com/muster/muster/messages"
)

// A rig is a real store, with a clock and a list that stands for the tasks.
type rig struct {
	*testing.T
	*Keeper
	ahead  time.Duration
	needed []string
}

func (r *rig) Unneeded(_ context.Context, uploads []string) ([]string, error) {
	return slices.DeleteFunc(slices.Clone(uploads), func(u string) bool { return slices.Contains(r.needed, u) }), nil
}

func (r *rig) UnlessBackingUp(drop func() error) error { return drop() }

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func newRig(t *testing.T) *rig {
	r := &rig{T: t}
	user := server.User{Identity: messages.Identity{Role: messages.RoleOperator, Name: "op"}, Password: "secret"}
	s, err := server.Start(server.Options{Dir: t.TempDir(), Listen: "127.0.0.1:0", Log: zerolog.Nop(), Users: []server.User{user}})
	r.must(err)
	t.Cleanup(s.Stop)
	nc, err := nats.Connect(s.Address(), nats.UserInfo(user.User(), user.Password))
	r.must(err)
	t.Cleanup(nc.Close)
	streams, err := store.Open(t.Context(), nc, "")
	r.must(err)
	r.lead(streams.Blobs)
	return r
}

func (r *rig) lead(blobs *store.Blobs) {
	r.Keeper = New(blobs, r, func() time.Time { return time.Now().Add(r.ahead) })
}

func name(source string, n int) string { return fmt.Sprint(messages.UploadsOf(source), n, ".file") }

func (r *rig) put(source string, n int, offset int64, data []byte) error {
	return r.Put(r.Context(), source, messages.Chunk{Blob: name(source, n), Offset: offset, Data: s2.Encode(nil, data)})
}

func (r *rig) stored() []string {
	names, err := r.blobs.Names(r.Context(), messages.UploadPrefix)
	r.must(err)
	return slices.Sorted(slices.Values(names))
}

func TestAnUploadGrowsInOrderUntilItIsClaimed(t *testing.T) {
	r, full := newRig(t), make([]byte, messages.MaxChunk)
	r.must(r.put("ann", 1, 0, full))
	r.must(r.put("ann", 1, 0, []byte("a repeat changes nothing")))
	if err := r.put("ann", 1, 2*messages.MaxChunk, full); !errors.Is(err, messages.ErrInvalid) {
		t.Errorf("a gap: %v", err)
	}
	if err := r.Put(t.Context(), "bob", messages.Chunk{Blob: name("ann", 1)}); !errors.Is(err, messages.ErrInvalid) {
		t.Errorf("another source's: %v", err)
	}
	files := []messages.Attachment{{Name: "a", Blob: name("ann", 1), Sum: messages.SumOf(full)}}
	claim, err := r.Claim(t.Context(), "ann", files, nil)
	r.must(err)
	r.ahead = 2 * unclaimedLasts
	r.must(r.Sweep(t.Context())) // while the lead decides
	claim.End(true)
	r.needed = r.stored()
	for range 2 {
		if err := r.put("ann", 1, messages.MaxChunk, full); !errors.Is(err, messages.ErrRefused) {
			t.Errorf("more after the claim: %v", err)
		}
		r.lead(r.blobs)
	}
}

func TestWhatIsUnclaimedIsBoundedAndExpires(t *testing.T) {
	r := newRig(t)
	r.must(r.put("ann", 0, 0, []byte("needed")))
	r.must(r.put("ann", 1, 0, []byte("forgotten")))
	r.needed = []string{name("ann", 0)}
	r.lead(r.blobs)
	r.must(r.Sweep(t.Context()))
	for n := 2; n <= maxUnclaimed; n++ { // each takes a place, and stores nothing
		if err := r.put("ann", n, messages.MaxChunk, []byte("x")); !errors.Is(err, messages.ErrInvalid) {
			t.Fatalf("upload %d: %v", n, err)
		}
	}
	if err := r.put("ann", maxUnclaimed+1, 0, []byte("x")); !errors.Is(err, messages.ErrRefused) {
		t.Errorf("one too many: %v", err)
	}
	var err error
	var n int
	for ; errors.Is(err, messages.ErrInvalid) || n == 0; n++ {
		err = r.put("bob", n, 16<<20-messages.MaxChunk, make([]byte, messages.MaxChunk))
	}
	if !errors.Is(err, messages.ErrRefused) || n != maxUnclaimedBytes/(16<<20)+1 {
		t.Errorf("upload %d of 16 MiB: %v", n, err)
	}

	r.lead(r.blobs)
	r.ahead = unclaimedLasts + time.Minute
	r.must(r.Sweep(t.Context()))
	if got := r.stored(); !slices.Equal(got, r.needed) {
		t.Errorf("the store has %v", got)
	}
}
