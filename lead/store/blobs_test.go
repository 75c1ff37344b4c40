package store

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/muster/muster/messages"
)

// threeChunks returns bytes that take three chunks.
func threeChunks() []byte {
	data := make([]byte, 2*messages.MaxChunk+100)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data) // never fails
	return data
}

func TestABlobSurvivesRepeatedChunks(t *testing.T) {
	r := newRig(t)
	data := threeChunks()
	must(r.Blobs.Write(t.Context(), "task.1.1.patch", bytes.NewReader(data[:messages.MaxChunk+7])))(t)
	sum := must(r.Blobs.Write(t.Context(), "task.1.1.patch", bytes.NewReader(data)))(t)
	var got bytes.Buffer
	r.check(r.Blobs.Read(t.Context(), "task.1.1.patch", sum, &got))
	if !bytes.Equal(got.Bytes(), data) || sum != messages.SumOf(data) {
		t.Errorf("got %d bytes and the sum %s", got.Len(), sum)
	}
}

func TestALostChunkIsNamedWithOrWithoutASum(t *testing.T) {
	if testing.Short() {
		t.Skip("fills four stores")
	}
	for name, lost := range map[string][]uint64{"first": {1}, "middle": {2}, "last": {3}, "all": {1, 2, 3}} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			sum := must(r.Blobs.Write(t.Context(), "task.1.1.patch", bytes.NewReader(threeChunks())))(t)
			for _, seq := range lost {
				r.check(r.Blobs.stream.DeleteMsg(t.Context(), seq))
			}
			for _, sum := range []messages.Sum{sum, ""} {
				r.damaged(r.Blobs.Read(t.Context(), "task.1.1.patch", sum, io.Discard), "task.1.1.patch")
			}
		})
	}
}

func TestDeletingTouchesNoOtherBlob(t *testing.T) {
	r := newRig(t)
	for _, name := range []string{"task.1.1.log", "task.1.s2.bundle", "task.12.1.patch", "task.12.1.patch.1"} {
		must(r.Blobs.Write(t.Context(), name, strings.NewReader("x")))(t)
	}
	for _, name := range []string{"task.>", "task.*.1.log", "", "task"} {
		if err := r.Blobs.Delete(t.Context(), name); !errors.Is(err, messages.ErrInvalid) {
			t.Errorf("deleting %q: %v", name, err)
		}
	}
	r.check(r.Blobs.DeleteTask(t.Context(), 1))
	r.check(r.Blobs.Delete(t.Context(), "task.12.1.patch"))
	if left := must(r.Blobs.Names(t.Context(), "task."))(t); !slices.Equal(left, []string{"task.12.1.patch.1"}) {
		t.Errorf("%v is left", left)
	}
}
