package store

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/tidwall/btree"

	"github.com/muster/muster/messages"
)

const (
	archiveSubject = "muster.archive"
	// segmentBytes keeps the lookup of one task quick.
	segmentBytes = 3 << 19
	// listScan keeps one page of a search well within the time of a request.
	listScan = 4000
	// keptSegments is how many stay in memory once they are read.
	keptSegments = 12
)

// An Archive holds finished tasks, packed as JSON Lines into blobs called
// segments. Memory holds only where each one is. Storing a task twice is
// harmless, so the archive needs no fence. It is safe for concurrent use.
type Archive struct {
	stream *stream
	blobs  *Blobs

	adding bytes.Buffer

	mu     sync.RWMutex
	places btree.Map[uint64, place] // by task number
	// segments are in the order of their manifests.
	segments []*segment
	// texts counts the tasks that name each blob of text. The copies of a fan-out share one.
	texts map[string]int
	// uploads counts the same for each upload.
	uploads map[string]int

	// recent holds the segments that were read last. Tasks are often asked for in order,
	// but they are stored as they finish, so neighbours lie in several segments.
	recent [keptSegments]atomic.Pointer[loaded]
	loads  atomic.Uint64
}

type segment struct {
	blob  string
	sum   messages.Sum
	tasks int
	gone  atomic.Bool // it is expiring, so its blob may be missing
}

type loaded struct {
	segment *segment
	lines   [][]byte
}

type place struct {
	segment *segment
	line    int
}

// An Entry is what the archive's index knows of a task.
type Entry struct {
	Number uint64 `json:"n"`
	Key    []byte `json:"k,omitempty"` // the hash of its source and key
	Blobs  bool   `json:"b,omitempty"` // its runs may have stored some
	Text   string `json:"t,omitempty"` // the blob of its text

	Uploads []string `json:"u,omitempty"` // that it names
	Follows uint64   `json:"f,omitempty"` // the task whose change it may have taken over
}

// A manifest, one message of the archive's stream, lists the lines of a segment.
type manifest struct {
	Blob    string       `json:"blob"`
	Sum     messages.Sum `json:"sum,omitempty"`
	Newest  time.Time    `json:"newest"` // when the last of its tasks finished
	Entries []Entry      `json:"entries"`
	// Expiring makes it a note that an earlier manifest's blob is about to go, so that its absence is no damage.
	Expiring bool `json:"expiring,omitempty"`
}

func decodeManifest(data []byte) (m manifest, err error) {
	if err := messages.Decode(data, &m); err != nil {
		return m, Damaged("the archive's index cannot be read: %v", err)
	}
	return m, nil
}

// OpenArchive reads the archive's index, and calls each for every entry. The
// index must have all that the snapshot lacks, so read the snapshot's record first.
func (s *Store) OpenArchive(ctx context.Context, snapshot Snapshot, each func(Entry)) (*Archive, error) {
	a := &Archive{stream: &s.archive, blobs: s.Blobs, texts: map[string]int{}, uploads: map[string]int{}}
	unseen := map[string]bool{snapshot.OldestSegment: true, snapshot.NewestSegment: true}
	delete(unseen, "")
	_, err := s.archive.scan(ctx, 1, func(msg jetstream.Msg) error {
		m, err := decodeManifest(msg.Data())
		if m.Expiring {
			a.forget(m.Blob)
			return err
		}
		delete(unseen, m.Blob)
		a.note(&m)
		for _, entry := range m.Entries {
			each(entry)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	for blob := range unseen { // a segment that expires loses its blob before its manifest
		chunk, err := s.Blobs.Get(ctx, messages.ChunkQuery{Blob: blob})
		if err != nil {
			return nil, err
		} else if chunk.Cursor != 0 {
			return nil, Damaged("stream ARCHIVE has lost the list of the finished tasks in %s", blob)
		}
	}
	return a, nil
}

func (a *Archive) note(m *manifest) {
	a.mu.Lock()
	defer a.mu.Unlock()
	segment := &segment{blob: m.Blob, sum: m.Sum, tasks: len(m.Entries)}
	a.segments = append(a.segments, segment)
	for line, entry := range m.Entries {
		a.places.Load(entry.Number, place{segment, line})
		if entry.Text != "" {
			a.texts[entry.Text]++
		}
		for _, blob := range entry.Uploads {
			a.uploads[blob]++
		}
	}
}

// forget drops a segment from memory, if it is the oldest.
func (a *Archive) forget(blob string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if len(a.segments) > 0 && a.segments[0].blob == blob {
		a.segments[0].gone.Store(true)
		a.segments = a.segments[1:]
	}
}

// bounds returns the blobs of the oldest and the newest segment, if there are any.
func (a *Archive) bounds() (oldest, newest string) {
	a.mu.RLock()
	defer a.mu.RUnlock()
	if len(a.segments) == 0 {
		return "", ""
	}
	return a.segments[0].blob, a.segments[len(a.segments)-1].blob
}

// Add stores finished tasks. One goroutine at a time may call it.
func (a *Archive) Add(ctx context.Context, tasks []messages.Task, entryOf func(*messages.Task) Entry) error {
	lines := &a.adding
	lines.Reset()
	var m manifest
	for i := range tasks {
		task := &tasks[i]
		messages.EncodeLine(lines, task)
		m.Entries = append(m.Entries, entryOf(task))
		if task.Updated.After(m.Newest) {
			m.Newest = task.Updated
		}
		if lines.Len() < segmentBytes && i < len(tasks)-1 {
			continue
		}
		m.Blob = "archive." + rand.Text()
		var err error
		if m.Sum, err = a.blobs.Write(ctx, m.Blob, lines); err != nil {
			return err
		}
		if err := a.publish(ctx, &m); err != nil {
			return err
		}
		a.note(&m)
		m = manifest{}
	}
	return nil
}

func (a *Archive) publish(ctx context.Context, m *manifest) error {
	if _, err := a.stream.publish(ctx, &nats.Msg{Subject: archiveSubject, Data: messages.Encode(m)}); err != nil {
		return fmt.Errorf("add to the archive: %w", err)
	}
	return nil
}

// Expire drops the oldest segment, if all of its tasks finished before the given
// time, and reports whether it did. First it calls drop with their entries, which name only
// the texts that no other task in the archive shares. A crash at any point leaves the segment for the next call.
func (a *Archive) Expire(ctx context.Context, before time.Time, drop func([]Entry) error) (bool, error) {
	msg, err := a.stream.at(ctx, 1)
	if msg == nil {
		return false, err
	}
	m, err := decodeManifest(msg.Data)
	if err != nil || !m.Newest.Before(before) {
		return false, err
	}
	if !m.Expiring {
		if err := a.dropSegment(ctx, &m, drop); err != nil {
			return false, err
		}
	}
	return true, a.stream.Purge(ctx, jetstream.WithPurgeSequence(msg.Sequence+1))
}

func (a *Archive) dropSegment(ctx context.Context, m *manifest, drop func([]Entry) error) error {
	if err := a.publish(ctx, &manifest{Blob: m.Blob, Expiring: true}); err != nil {
		return err
	}
	a.forget(m.Blob)
	a.mu.Lock()
	for i, entry := range m.Entries {
		a.places.Delete(entry.Number)
		for _, blob := range entry.Uploads {
			if a.uploads[blob]--; a.uploads[blob] <= 0 {
				delete(a.uploads, blob)
			}
		}
		if a.texts[entry.Text] > 1 {
			a.texts[entry.Text]--
			m.Entries[i].Text = ""
		} else {
			delete(a.texts, entry.Text)
		}
	}
	a.mu.Unlock()
	if err := drop(m.Entries); err != nil {
		return err
	}
	return a.blobs.Delete(ctx, m.Blob)
}

// Has reports whether the archive holds the task.
func (a *Archive) Has(number uint64) bool {
	a.mu.RLock()
	defer a.mu.RUnlock()
	_, has := a.places.Get(number)
	return has
}

// Names reports whether a task in the archive names the upload.
func (a *Archive) Names(upload string) bool {
	a.mu.RLock()
	defer a.mu.RUnlock()
	return a.uploads[upload] > 0
}

// Get returns the task with each number, or nil for one that the archive does not hold.
func (a *Archive) Get(ctx context.Context, numbers []uint64) ([]*messages.Task, error) {
	places := make([]place, len(numbers))
	a.mu.RLock()
	for i, number := range numbers {
		places[i], _ = a.places.Get(number)
	}
	a.mu.RUnlock()
	return a.read(ctx, places, func([]byte) bool { return true })
}

// List returns up to limit of the tasks that the query asks for, newest first.
// If it has looked at listScan tasks first, it stops, and reached is the number of the last.
func (a *Archive) List(
	ctx context.Context, q *messages.ListQuery, before uint64, limit int,
) (found []messages.Task, reached uint64, err error) {
	match, mayMatch := q.Matcher(), sieve(q)
	for batch, scanned := limit, 0; len(found) < limit; batch, scanned = min(4*batch, 8192), scanned+batch {
		if scanned >= listScan {
			return found, before, nil
		}
		var places []place
		places, before = a.below(before, batch)
		if len(places) == 0 {
			break
		}
		tasks, err := a.read(ctx, places, mayMatch)
		if err != nil {
			return nil, 0, err
		}
		for _, task := range tasks {
			if task != nil && len(found) < limit && match(task) {
				found = append(found, *task)
			}
		}
	}
	return found, 0, nil
}

// below returns the places of up to limit tasks with numbers below before (0: any), and the last of those numbers.
func (a *Archive) below(before uint64, limit int) (places []place, last uint64) {
	if before == 0 {
		before = math.MaxUint64
	}
	a.mu.RLock()
	defer a.mu.RUnlock()
	a.places.Descend(before-1, func(number uint64, p place) bool {
		places, last = append(places, p), number
		return len(places) < limit
	})
	return places, last
}

// sieve returns a test that passes at least the lines whose tasks match the
// query. Decoding each line would take most of a search's time.
func sieve(q *messages.ListQuery) func(line []byte) bool {
	anyOf := func(values ...string) func(line []byte) bool {
		var encoded [][]byte
		for _, value := range values {
			if value != "" {
				encoded = append(encoded, messages.Encode(value))
			}
		}
		return func(line []byte) bool {
			has := func(value []byte) bool { return bytes.Contains(line, value) }
			return encoded == nil || slices.ContainsFunc(encoded, has)
		}
	}
	var states []string
	for _, state := range q.States {
		states = append(states, string(state))
	}
	inProject, onWorker, inState := anyOf(q.Project), anyOf(q.Worker), anyOf(states...)
	search := bytes.ToLower(messages.Encode(q.Search))
	search = search[1 : len(search)-1]
	return func(line []byte) bool {
		return inProject(line) && onWorker(line) && inState(line) &&
			(len(search) == 0 || bytes.Contains(bytes.ToLower(line), search))
	}
}

// read returns the task at each place, or nil if the place is empty, its line is not
// wanted or its segment has just expired. It reads each segment once.
func (a *Archive) read(ctx context.Context, places []place, wanted func(line []byte) bool) ([]*messages.Task, error) {
	bySegment := map[*segment][]int{}
	for i, p := range places {
		if p.segment != nil {
			bySegment[p.segment] = append(bySegment[p.segment], i)
		}
	}
	tasks := make([]*messages.Task, len(places))
	for segment, indexes := range bySegment {
		lines, err := a.lines(ctx, segment)
		if err != nil {
			return nil, err
		}
		for _, i := range indexes {
			if line := places[i].line; line < len(lines) && wanted(lines[line]) {
				if err := messages.Decode(lines[line], &tasks[i]); err != nil {
					return nil, Damaged("line %d of %s cannot be read: %v", line+1, segment.blob, err)
				}
			}
		}
	}
	return tasks, nil
}

func (a *Archive) lines(ctx context.Context, segment *segment) ([][]byte, error) {
	for i := range a.recent {
		if l := a.recent[i].Load(); l != nil && l.segment == segment {
			return l.lines, nil
		}
	}
	var content bytes.Buffer
	content.Grow(segmentBytes + 2*messages.MaxAnswer) // its last line runs over
	err := a.blobs.Read(ctx, segment.blob, segment.sum, &content)
	if segment.gone.Load() {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	l := &loaded{segment, slices.Collect(bytes.Lines(content.Bytes()))}
	if len(l.lines) < segment.tasks { // which no sum has shown, if it has none
		return nil, Damaged("%s holds %d tasks, and should hold %d", segment.blob, len(l.lines), segment.tasks)
	}
	a.recent[a.loads.Add(1)%keptSegments].Store(l)
	return l.lines, nil
}
