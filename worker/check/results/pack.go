package results

import (
	"encoding/binary"
	"errors"

	"github.com/klauspost/compress/zstd"
)

// Limits on one Set.
const (
	MaxTests    = 500_000
	maxUnpacked = 64 << 20
)

// packFormat starts a packed Set.
const packFormat = 2

var errPacked = errors.New("unpack a check's results: they are damaged, or in another format")

// Pack returns the set, without its outputs, in few bytes.
func (s *Set) Pack() []byte {
	var b []byte
	number := func(n int) { b = binary.AppendUvarint(b, uint64(n)) }
	text := func(s string) {
		number(len(s))
		b = append(b, s...)
	}
	number(packFormat)
	for _, flag := range []bool{s.Passed, s.Unfinished, s.Partial} {
		number(map[bool]int{true: 1}[flag])
	}
	number(s.Runs)
	for _, s := range []string{s.Trouble, s.NothingRan, s.Unread, s.Complaints} {
		text(s)
	}
	number(len(s.Tests))
	for i := range s.Tests {
		t := &s.Tests[i]
		for _, s := range []string{t.Suite, t.File, t.Parent, t.Name, t.Title} {
			text(s)
		}
		number(int(t.Result))
		number(t.failures)
	}
	packer, _ := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(1<<20)) // valid options
	return packer.EncodeAll(b, nil)
}

// Unpack is the reverse of Pack. It takes any bytes.
func Unpack(packed []byte) (*Set, error) {
	unpacker, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(maxUnpacked))
	defer unpacker.Close()
	plain, err := unpacker.DecodeAll(packed, nil)
	if err != nil {
		return nil, errPacked
	}
	r := reader{plain: plain, shared: string(plain)}
	if r.number(packFormat) != packFormat {
		return nil, errPacked
	}
	s := &Set{Passed: r.number(1) > 0, Unfinished: r.number(1) > 0, Partial: r.number(1) > 0, Runs: r.number(MaxTests)}
	s.Trouble, s.NothingRan, s.Unread, s.Complaints = r.text(), r.text(), r.text(), r.text()
	s.Tests = make([]Test, r.number(min(MaxTests, len(plain))))
	for i := range s.Tests {
		s.Tests[i] = Test{
			Suite: r.text(), File: r.text(), Parent: r.text(), Name: r.text(), Title: r.text(),
			Result: Result(r.number(int(Failed))), failures: r.number(MaxTests),
		}
	}
	if r.failed || r.at != len(plain) {
		return nil, errPacked
	}
	return s, nil
}

// A reader returns zero values once it has failed.
type reader struct {
	plain  []byte
	shared string // the same bytes, which all texts are parts of
	at     int
	failed bool
}

func (r *reader) number(most int) int {
	n, size := binary.Uvarint(r.plain[r.at:])
	if r.failed || size <= 0 || n > uint64(most) {
		r.failed = true
		return 0
	}
	r.at += size
	return int(n)
}

func (r *reader) text() string {
	size := r.number(len(r.plain))
	if size > len(r.plain)-r.at {
		r.failed = true
		return ""
	}
	r.at += size
	return r.shared[r.at-size : r.at]
}
