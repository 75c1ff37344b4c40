package store

import (
	"bytes"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"slices"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/muster/muster/messages"
)

func (r *rig) submit(source string) {
	r.Helper()
	msg := &nats.Msg{Subject: messages.SubjectSubmit.Of(source), Data: []byte("from " + source)}
	must(r.Inbox.stream.publish(r.Context(), msg))(r.T)
}

// filled gives each stream something, and returns a cut. The inbox has dropped its
// first message, and its third, which was taken out of turn.
func (r *rig) filled() *Cut {
	ctx := r.Context()
	r.threeSegments()
	r.commit("1", "before")
	snapshot, _ := r.save("state")
	r.commit("1", "after")
	r.check(r.Replies.Send(ctx, []messages.Reply{{Task: messages.Task{Source: "chat"}, Seq: 1}}))
	for _, source := range []string{"a", "a", "b", "a", "b"} {
		r.submit(source)
	}
	taken := Position{Seq: 2, Ahead: map[string]Place{"b": {Seq: 4}}}
	r.check(r.Inbox.Trim(ctx, Position{}, taken))
	return &Cut{Last: must(r.Ends(ctx))(r.T), Inbox: taken, Snapshot: snapshot, Bridges: []string{"chat"}}
}

var errEnough = errors.New("enough")

// letters returns the messages of an inbox, up to the one at last.
func (r *rig) letters(s *Store, from Position, last uint64) (letters []string, err error) {
	err = s.Inbox.Follow(r.Context(), from, func(l Letter) error {
		if letters = append(letters, fmt.Sprint(l.Seq, l.Source)); l.Seq == last {
			return errEnough
		}
		return nil
	})
	if errors.Is(err, errEnough) {
		err = nil
	}
	return letters, err
}

func TestARestoreGivesTheFleetAsOfTheCut(t *testing.T) {
	r := newRig(t)
	cut := r.filled()
	r.commit("1", "too late")
	r.submit("late")
	var backup bytes.Buffer
	r.check(r.Copy(t.Context(), cut, &Audit{}, gob.NewEncoder(&backup)))
	r.check(CheckRecords(gob.NewDecoder(bytes.NewReader(backup.Bytes()))))
	if CheckRecords(gob.NewDecoder(bytes.NewReader(backup.Bytes()[:backup.Len()-1]))) == nil {
		t.Error("a backup that is cut short passes")
	}

	r.nc = connect(t)
	r.check(r.open().Replace(t.Context(), cut, gob.NewDecoder(&backup)))
	r.Store = r.open()
	r.check(r.Check(t.Context(), Header{Inbox: cut.Inbox}))
	if seqs := must(r.history(messages.HistoryQuery{}))(t); !slices.Equal(seqs, []uint64{1, 2}) || r.Epoch() == "" {
		t.Errorf("the history is %v, in epoch %q", seqs, r.Epoch())
	}
	if letters := must(r.letters(r.Store, cut.Inbox, 5))(t); !slices.Equal(letters, []string{"2a", "3_", "4a", "5b"}) {
		t.Errorf("the inbox holds %v", letters)
	}
	if ids := must(r.listed(must(r.archived(r.Store))(t), messages.ListQuery{}, 0, 9))(t); ids != "654321" {
		t.Errorf("the archive holds %s", ids)
	}
	if waiting := must(r.Replies.stream.Consumer(t.Context(), "chat"))(t).CachedInfo().NumPending; waiting != 1 {
		t.Errorf("%d replies wait", waiting)
	}
}

func TestABackupFailsOnWhatIsMissing(t *testing.T) {
	if testing.Short() {
		t.Skip("fills six stores")
	}
	for name, lose := range map[string]func(*rig) error{
		"archive.":       func(r *rig) error { return r.Blobs.stream.DeleteMsg(r.Context(), 2) },
		"snapshot.":      func(r *rig) error { return r.Blobs.stream.DeleteMsg(r.Context(), 4) },
		"stream ARCHIVE": func(r *rig) error { return r.archive.DeleteMsg(r.Context(), 2) },
		"stream LOG":     func(r *rig) error { return r.Log.stream.DeleteMsg(r.Context(), 2) },
		"the record of":  func(r *rig) error { return r.Log.stream.DeleteMsg(r.Context(), 3) },
		"stream INBOX":   func(r *rig) error { return r.Inbox.stream.DeleteMsg(r.Context(), 4) },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			cut := r.filled()
			r.check(lose(r))
			r.damaged(r.Copy(t.Context(), cut, &Audit{}, gob.NewEncoder(io.Discard)), name)
		})
	}
}

func TestALostSubmissionIsNamedButNotOneThatWasTaken(t *testing.T) {
	r := newRig(t)
	taken := r.filled().Inbox
	r.check(r.open().Check(t.Context(), Header{Inbox: taken}))
	if letters := must(r.letters(r.open(), taken, 5))(t); !slices.Equal(letters, []string{"2a", "4a", "5b"}) {
		t.Errorf("the inbox holds %v", letters)
	}
	r.damaged(r.open().Check(t.Context(), Header{}), "the log does not tell of all before")
	r.damaged(r.open().Check(t.Context(), Header{Inbox: Position{Seq: 7}}), "INBOX ends at message 5")

	r.check(r.Inbox.stream.DeleteMsg(t.Context(), 4))
	r.damaged(r.open().Check(t.Context(), Header{Inbox: taken}), "message 4 of stream INBOX")
	_, err := r.letters(r.open(), taken, 5)
	r.damaged(err, "message 4 of stream INBOX")
}
