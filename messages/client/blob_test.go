package client_test

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/klauspost/compress/s2"

	"github.com/muster/muster/messages"
)

func chunk(offset int64, text string) messages.Chunk {
	return messages.Chunk{Offset: offset, Data: s2.Encode(nil, []byte(text))}
}

// serveBlob answers for any blob with the chunks that were last given to hold.
func (r *rig) serveBlob(family messages.Subject) (hold func(...messages.Chunk)) {
	var held atomic.Pointer[[]messages.Chunk]
	serve(r, family, func(q *messages.ChunkQuery) (any, error) {
		var c messages.Chunk
		if chunks := *held.Load(); q.Cursor < uint64(len(chunks)) {
			c = chunks[q.Cursor]
			c.Cursor = q.Cursor + 1
		}
		return c, nil
	})
	return func(chunks ...messages.Chunk) { held.Store(&chunks) }
}

func TestABlobIsCheckedWhole(t *testing.T) {
	r := newRig(t)
	hold, sum := r.serveBlob(messages.SubjectGet), messages.SumOf([]byte("abcdef"))
	full := strings.Repeat("x", messages.MaxChunk)
	for _, c := range []struct {
		blob   string
		sum    messages.Sum
		chunks []messages.Chunk
		damage string
	}{
		{"task.1.1.patch", sum, []messages.Chunk{chunk(0, "abc"), chunk(0, "abcd"), chunk(3, "def")}, ""},
		{"task.1.1.patch", sum, []messages.Chunk{chunk(0, "abc")}, "has 3 bytes, and should have 6"},
		{"task.1.1.patch", sum, []messages.Chunk{chunk(0, "abcdefg")}, "has 7 bytes"},
		{"task.1.1.patch", sum, []messages.Chunk{chunk(0, "abcdeF")}, "does not hold the bytes"},
		{"task.1.1.patch", sum, []messages.Chunk{{Data: []byte("\x06garbled")}}, "unreadable"},
		{"task.1.1.log", sum, nil, "is missing"},
		{"task.1.1.log", messages.SumOf(nil), nil, ""},

		{"task.1.1.log", "", nil, ""},
		{"task.1.1.log", "", []messages.Chunk{chunk(0, "ab"), chunk(4, "ef")}, "lacks bytes 2 to 4"},
		{"task.1.1.bundle", "", nil, "is missing"},
		{"task.1.1.patch.2", "", []messages.Chunk{chunk(0, full)}, "cut short"},
		{"text.1.0", "", []messages.Chunk{chunk(0, full)}, ""},
	} {
		hold(c.chunks...)
		err := r.operator.ReadBlob(r.ctx, c.blob, c.sum, io.Discard)
		named := errors.Is(err, messages.ErrDamaged) && strings.Contains(err.Error(), c.damage)
		if c.damage == "" && err != nil || c.damage != "" && !named {
			t.Errorf("%s with the sum %q: got %v, want %q", c.blob, c.sum, err, c.damage)
		}
	}
}

func TestAGrowingBlobIsFollowed(t *testing.T) {
	r := newRig(t)
	hold, sum := r.serveBlob(messages.SubjectFetch), messages.SumOf([]byte("abcdef"))
	w1 := r.connect("worker.w1")
	var got bytes.Buffer
	blob, other := w1.Blob("task.1.1.log"), w1.Blob("task.1.1.log")
	hold(chunk(0, "abc"))
	must(blob.CopyTo(r.ctx, &got))(t)
	other.Place.Query, other.Place.Offset = blob.Place.Query, blob.Place.Offset

	hold(chunk(0, "abc"), chunk(3, "def"))
	must(blob.CopyTo(r.ctx, &got))(t)
	must(other.CopyTo(r.ctx, &got))(t)
	if err := errors.Join(blob.Check(sum), other.Check(sum)); err != nil || got.String() != "abcdefdef" {
		t.Errorf("got %q: %v", &got, err)
	}
}

func TestShowChecksALongText(t *testing.T) {
	r := newRig(t)
	hold := r.serveBlob(messages.SubjectGet)
	serve(r, messages.SubjectQuery, func(*messages.Query) (any, error) {
		sum := messages.SumOf([]byte("abcdef"))
		return messages.Task{ID: "1", Text: "ab…", TextBlob: "text.1.0", TextSum: sum}, nil
	})
	hold(chunk(0, "abcdef"))
	if task := must(r.operator.Show(r.ctx, "1"))(t); task.Text != "abcdef" || task.TextBlob != "" {
		t.Errorf("got %+v", task)
	}
	hold(chunk(0, "abcde"))
	if _, err := r.operator.Show(r.ctx, "1"); !errors.Is(err, messages.ErrDamaged) {
		t.Errorf("got %v", err)
	}
}
