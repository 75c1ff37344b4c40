package messages

import (
	"crypto/sha256"
	"fmt"
	"hash"
	"strconv"
	"strings"
)

// A Sum is the size and digest of a whole blob, as "SIZE:DIGEST". The record that
// names a blob carries its Sum. It is empty if unknown, as for what format 1 stored.
type Sum string

// digestBytes of SHA-256 are kept: they tell damage, and keep events short.
const digestBytes = 16

// SumOf returns the Sum of a blob that holds data.
func SumOf(data []byte) Sum {
	var s Summer
	_, _ = s.Write(data) // never fails
	return s.Sum()
}

// Size returns the blob's size in bytes, or 0 if the Sum is unknown.
func (s Sum) Size() int64 {
	digits, _, _ := strings.Cut(string(s), ":")
	size, _ := strconv.ParseInt(digits, 10, 64)
	return size
}

// A Summer works out the Sum of what is written to it. Its zero value is ready for use.
type Summer struct {
	size   int64
	digest hash.Hash
}

// Write never fails.
func (s *Summer) Write(p []byte) (int, error) {
	if s.digest == nil {
		s.digest = sha256.New()
	}
	s.size += int64(len(p))
	return s.digest.Write(p)
}

// Sum returns the Sum of all that was written so far.
func (s *Summer) Sum() Sum {
	_, _ = s.Write(nil)
	return Sum(fmt.Sprintf("%d:%x", s.size, s.digest.Sum(nil)[:digestBytes]))
}
