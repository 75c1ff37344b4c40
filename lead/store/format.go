package store

import (
	"context"
	"fmt"
	"strconv"

	"github.com/muster/muster/messages"
)

// Format is the version of what this program writes. It also reads format 1.
//
// Each stream carries the newest format that it may hold, and a program that does
// not know that one refuses it by name. What the log means is told by its records.
const Format = 2

const formatKey = "muster.format"

// Format returns the newest format that a stream carried at Open.
func (s *Store) Format() (format int) {
	for _, stream := range s.streams() {
		format = max(format, stream.format())
	}
	return format
}

func (s *stream) format() int {
	format, _ := strconv.Atoi(s.CachedInfo().Config.Metadata[formatKey])
	return format
}

// Upgrade has each stream carry today's format. Call it before writing anything.
func (s *Store) Upgrade(ctx context.Context) error {
	for _, stream := range s.streams() {
		if stream.format() == Format {
			continue
		}
		fresh, err := stream.js.Stream(ctx, stream.name()) // another lead may have edited its settings since Open
		if err == nil {
			config := fresh.CachedInfo().Config
			if config.Metadata[formatKey] == "1" {
				config.Metadata[formatKey] = strconv.Itoa(Format)
				_, err = stream.js.UpdateStream(ctx, config)
			}
		}
		if err != nil {
			return fmt.Errorf("upgrade stream %s to format %d: %w", stream.name(), Format, err)
		}
	}
	return nil
}

// FormatFrom returns the format of the snapshot whose record is at place, and of
// the events after it. With no snapshot, place is 0 and the first claim tells.
func (l *Log) FormatFrom(ctx context.Context, place uint64) (int, error) {
	msg, err := l.stream.at(ctx, max(place, 1))
	if msg == nil {
		return Format, err
	}
	header, _, err := decodeHeader(msg.Data)
	return header.format(), err
}

func (h *Header) format() int { return max(h.Format, 1) }

// UnmarshalJSON also takes the bare name of a blob, as format 1 wrote it.
//
// Format 1 cannot read the object. That stops an older lead which opened the streams
// just before their upgrade, and would replay past the migration and claim the log.
func (s *Snapshot) UnmarshalJSON(data []byte) error {
	if len(data) > 0 && data[0] == '"' {
		return messages.Decode(data, &s.Blob)
	}
	type fields Snapshot
	return messages.Decode(data, (*fields)(s))
}
