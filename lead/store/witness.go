package store

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"sync/atomic"
)

// After a kill, a stream that has lost its end looks like one whose last write
// was torn and never acknowledged. The witness tells them apart: it is a file with
// a mark for each stream, which names the last message that was acknowledged.
//
// It is never synced. A mark is written after its message is on disk, so whatever
// a power cut leaves of it is too low, and raises no false alarm.

// markBytes hold a sequence and a checksum.
const markBytes = 8 + 4

// A mark is one stream's part of the witness. Its zero value notes nothing.
type mark struct {
	file   *os.File
	offset int64
	// seed makes the checksum fail once a restore has numbered the messages anew.
	seed uint32
	last atomic.Uint64
}

func (m *mark) encode(seq uint64) []byte {
	record := binary.BigEndian.AppendUint64(make([]byte, 0, markBytes), seq)
	return binary.BigEndian.AppendUint32(record, crc32.Update(m.seed, crc32.IEEETable, record))
}

// decode returns the sequence that the witness has for this mark, or 0.
func (m *mark) decode(marks []byte) uint64 {
	if int64(len(marks)) < m.offset+markBytes {
		return 0
	}
	record := marks[m.offset : m.offset+markBytes]
	seq := binary.BigEndian.Uint64(record)
	if string(record) != string(m.encode(seq)) {
		return 0
	}
	return seq
}

// note records that the message at seq is on disk. Of two calls at once, the lower may stay.
func (m *mark) note(seq uint64) {
	if m.file != nil && seq > m.last.Load() {
		m.last.Store(seq)
		_, _ = m.file.WriteAt(m.encode(seq), m.offset) // after a failure, the mark is only too low
	}
}

func readWitness(path string) ([]byte, error) {
	if path == "" {
		return nil, nil
	}
	marks, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return marks, err
}

func (s *Store) openWitness(path string, marks []byte) (err error) {
	if path == "" {
		return nil
	}
	if s.witness, err = os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o600); err != nil {
		return fmt.Errorf("note where the streams end: %w", err)
	}
	for i, stream := range s.streams() {
		m := &stream.mark
		m.file, m.offset, m.seed = s.witness, int64(i*markBytes), crc32.ChecksumIEEE([]byte(s.Epoch()+stream.name()))
		stream.witnessed = m.decode(marks)
		m.last.Store(stream.witnessed)
	}
	return nil
}

// Close closes the witness. The streams stay usable.
func (s *Store) Close() {
	if s.witness != nil {
		_ = s.witness.Close() // nothing depends on its last write
	}
}
