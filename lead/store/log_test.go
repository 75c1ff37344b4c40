package store

import (
	"bytes"
	"errors"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/muster/muster/messages"
)

var longReasons = slices.Repeat([]string{strings.Repeat("x", partBytes/3)}, 7)

func (r *rig) save(state string) (blob string, place uint64) {
	r.Helper()
	write := func(w io.Writer) error {
		_, err := io.WriteString(w, state)
		return err
	}
	blob, place, err := r.SaveSnapshot(r.Context(), r.header, must(r.archived(r.Store))(r.T), write)
	r.check(err)
	return blob, place
}

func (r *rig) history(query messages.HistoryQuery) (seqs []uint64, err error) {
	for more := true; more; {
		page, err := r.Log.History(r.Context(), query)
		if err != nil {
			return nil, err
		}
		for _, e := range page.Events {
			seqs = append(seqs, e.Seq)
		}
		more, query.Cursor = page.More, page.Cursor
	}
	return seqs, nil
}

func TestACommitInPartsCountsWholeOrNotAtAll(t *testing.T) {
	r := newRig(t)
	r.commit("1", longReasons...)
	r.check(r.Log.write(t.Context(), subjectPart, r.header, []byte(`{"seq":8,"task":"1"}`+"\n")))

	r.Store, r.header.Term = r.open(), "second"
	must(r.replay(r.Store, 0))(t)
	r.check(r.Log.Claim(t.Context(), r.header))
	r.commit("2", "after")
	if sizes := must(r.replay(r.open(), 0))(t); !slices.Equal(sizes, []int{0, 7, 0, 1}) {
		t.Errorf("the commits have %v events", sizes)
	}
	if seqs := must(r.history(messages.HistoryQuery{}))(t); !slices.Equal(seqs, []uint64{1, 2, 3, 4, 5, 6, 7, 8}) {
		t.Errorf("the history is %v", seqs)
	}
}

func TestAClaimFencesEveryWriteOfTheLastLead(t *testing.T) {
	r := newRig(t)
	kept, _ := r.save("state")
	must(r.Blobs.Write(t.Context(), snapshotPrefix+"unrecorded", strings.NewReader("half")))(t)
	next := r.open()
	must(r.replay(next, 0))(t)
	r.check(next.Claim(t.Context(), Header{Term: "second"}, kept))
	if left := must(r.Blobs.Names(t.Context(), snapshotPrefix))(t); !slices.Equal(left, []string{kept}) {
		t.Errorf("the snapshots are %v", left)
	}

	_, _, saveErr := r.SaveSnapshot(t.Context(), r.header, &Archive{}, func(io.Writer) error { return nil })
	for _, err := range []error{saveErr, r.Log.Commit(t.Context(), r.header, nil), r.Log.Claim(t.Context(), r.header)} {
		if !errors.Is(err, ErrDeposed) {
			t.Errorf("got %v", err)
		}
	}
}

func TestHistoryIsFilteredAndTrimmedUpToTheSnapshot(t *testing.T) {
	r := newRig(t)
	r.commit("1", "a", "b")
	r.commit("12", "c")
	_, place := r.save("state")
	r.commit("1", "d")
	if seqs := must(r.history(messages.HistoryQuery{Task: "1", After: 1}))(t); !slices.Equal(seqs, []uint64{2, 4}) {
		t.Errorf("task 1 has the events %v", seqs)
	}
	r.check(r.Log.Trim(t.Context(), place, time.Now().Add(time.Hour)))
	for _, query := range []messages.HistoryQuery{{}, {Cursor: 2}} {
		if seqs := must(r.history(query))(t); !slices.Equal(seqs, []uint64{4}) {
			t.Errorf("%v is left from cursor %d", seqs, query.Cursor)
		}
	}
	if sizes := must(r.replay(r.open(), place))(t); !slices.Equal(sizes, []int{1}) {
		t.Errorf("after the snapshot, the commits have %v events", sizes)
	}
	_, err := r.replay(r.open(), 0)
	r.damaged(err, "no snapshot tells what came before")
}

func TestAHoleInTheLogIsNamed(t *testing.T) {
	for _, lost := range []uint64{2, 4} { // in the middle, and at the end
		t.Run("", func(t *testing.T) {
			r := newRig(t)
			for range 3 {
				r.commit("1", "a")
			}
			r.check(r.Log.stream.DeleteMsg(t.Context(), lost))
			_, err := r.replay(r.open(), 0)
			r.damaged(err, "stream LOG")
			_, err = r.history(messages.HistoryQuery{Cursor: 1})
			r.damaged(err, "stream LOG")
		})
	}
}

func TestASnapshotIsCheckedAgainstItsRecord(t *testing.T) {
	r := newRig(t)
	blob, _ := r.save("the state")
	header, _, err := r.Log.LastSnapshot(t.Context())
	r.check(err)
	late := r.open()
	var got bytes.Buffer
	read := func(from io.Reader) error {
		_, err := got.ReadFrom(from)
		return err
	}
	if r.check(late.ReadSnapshot(t.Context(), header.Snapshot, read)); got.String() != "the state" {
		t.Errorf("got %q", &got)
	}
	r.check(r.Blobs.Delete(t.Context(), blob))
	must(r.Blobs.Write(t.Context(), blob, strings.NewReader("the other")))(t)
	err = late.ReadSnapshot(t.Context(), header.Snapshot, read)
	r.damaged(late.Blame(t.Context(), err), "does not hold the bytes")

	r.save("a newer state") // a lead that still leads drops the last one
	if err := late.Blame(t.Context(), err); !errors.Is(err, ErrDeposed) {
		t.Errorf("got %v", err)
	}
}

func TestTheWitnessTellsALostEndButNotARestore(t *testing.T) {
	r := newRig(t)
	path := filepath.Join(t.TempDir(), "ends")
	r.Store = must(Open(t.Context(), r.nc, path))(t)
	defer r.Close()
	must(r.replay(r.Store, 0))(t)
	r.commit("1", "acknowledged")

	check := func(epoch string) error {
		config := r.Log.stream.CachedInfo().Config
		config.Metadata[epochKey] = epoch
		js := r.Log.stream.js
		r.check(js.DeleteStream(t.Context(), logStream))
		must(js.CreateStream(t.Context(), config))(t)
		r.check(r.open().Log.Claim(t.Context(), Header{}))
		s := must(Open(t.Context(), r.nc, path))(t)
		defer s.Close()
		return s.Check(t.Context(), Header{})
	}
	r.damaged(check(""), "ends at message 1, but had acknowledged message 2")
	r.check(check("restored"))
}

func TestAMissingStreamIsMadeOnlyForANewFleet(t *testing.T) {
	t.Parallel()
	r := &rig{T: t, nc: connect(t)}
	js := must(jetstream.New(r.nc))(t)
	r.open()
	must(js.Publish(t.Context(), messages.SubjectSubmit.Of("cli"), []byte("before any lead")))(t)
	r.check(js.DeleteStream(t.Context(), archiveStream)) // as if the first start had been killed
	r.check(r.open().Log.Claim(t.Context(), Header{}))

	r.check(js.DeleteStream(t.Context(), archiveStream))
	for range 2 {
		_, err := Open(t.Context(), r.nc, "")
		r.damaged(err, "stream ARCHIVE is missing")
	}
}

func TestAnUnknownFormatIsRefusedByName(t *testing.T) {
	r := newRig(t)
	refusals := map[string]string{"3": "has format 3", "": "did not make", restoring: "was interrupted"}
	for format, words := range refusals {
		config := r.Blobs.stream.CachedInfo().Config
		config.Metadata = map[string]string{formatKey: format}
		must(r.Blobs.stream.js.UpdateStream(t.Context(), config))(t)
		_, err := Open(t.Context(), r.nc, "")
		if !errors.Is(err, ErrUnusable) || !strings.Contains(err.Error(), words) {
			t.Errorf("format %q: %v", format, err)
		}
	}
}

func TestFormat1CannotReadPastASnapshot(t *testing.T) {
	r := newRig(t)
	_, place := r.save("state")
	line, _, _ := bytes.Cut(must(r.Log.stream.GetMsg(t.Context(), place))(t).Data, newline)
	var old struct {
		Snapshot string `json:"snapshot"`
	}
	if messages.Decode(line, &old) == nil {
		t.Errorf("an older lead would replay %s, and then claim the log", line)
	}
}
