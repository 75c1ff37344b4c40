package format1_test

import (
	"bytes"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"sync"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/muster/muster/lead/format1/format1test"
	"github.com/muster/muster/messages"
)

// writes matches the start of each message that changes what is stored.
var writes = regexp.MustCompile(`PUB (muster\.(log|blob)\.|\$JS\.API\.STREAM\.(UPDATE|PURGE))`)

// A tripwire is a lead's connection, which calls trip just before one of its writes.
// The lead awaits the answer to each, so all those before are stored.
type tripwire struct {
	net.Conn
	left int
	trip func(net.Conn)
}

func (w *tripwire) Dial(network, address string) (_ net.Conn, err error) {
	w.Conn, err = net.Dial(network, address)
	return w, err
}

func (w *tripwire) Write(p []byte) (int, error) {
	if w.left >= 0 && writes.Match(p) {
		if w.left--; w.left < 0 {
			w.trip(w.Conn)
		}
	}
	return w.Conn.Write(p)
}

// migrationWrites are five upgrades, the snapshot's blob and record, the claim, and dropping the old snapshot.
const migrationWrites = 9

func forEachWrite(t *testing.T, test func(r *rig, write int)) {
	if testing.Short() {
		t.Skip("migrates many times")
	}
	t.Parallel()
	for write := range migrationWrites + 1 { // and the first of the term
		t.Run(strconv.Itoa(write), func(t *testing.T) {
			t.Parallel()
			test(newRig(t, "data/nats"), write)
		})
	}
}

func (r *rig) snapshots() int {
	blobs := must(must(jetstream.New(r.operator.Conn()))(r).Stream(r.ctx, "BLOBS"))(r)
	return len(must(blobs.Info(r.ctx, jetstream.WithSubjectFilter("muster.blob.snapshot.>")))(r).State.Subjects)
}

func TestAMigrationSurvivesAKillBeforeEachWrite(t *testing.T) {
	forEachWrite(t, func(r *rig, write int) {
		wire := &tripwire{left: write, trip: func(c net.Conn) { _ = c.Close() }}
		killed := r.startLead(nats.SetCustomDialer(wire), nats.NoReconnect())
		if err := <-killed.ended; err == nil {
			r.Fatal("the lead never came to that write")
		}
		select {
		case <-killed.ready:
			if write < migrationWrites {
				r.Error("the migration has fewer writes than this test knows")
			}
		default:
		}
		if formats := r.formats(); r.snapshots() > 1 && formats != "22222" {
			r.Errorf("the first release could read on, since the formats are %s", formats)
		}
		r.leads(r.startLead())
		r.showsAsReleased(r.released("data"))
		if r.formats() != "22222" || r.snapshots() != 1 {
			r.Errorf("the formats are %s, with %d snapshots", r.formats(), r.snapshots())
		}
	})
}

func TestAMigrationThatStallsUndoesNothingOfASecondLead(t *testing.T) {
	forEachWrite(t, func(r *rig, write int) {
		if write == migrationWrites {
			return // it leads by then, and the second would stand by
		}
		stalled, resumed := make(chan struct{}), make(chan struct{})
		resume := sync.OnceFunc(func() { close(resumed) })
		defer resume()
		wire := &tripwire{left: write, trip: func(net.Conn) {
			close(stalled)
			<-resumed
		}}
		first := r.startLead(nats.SetCustomDialer(wire))
		<-stalled
		second := r.leads(r.startLead())
		must(r.operator.Do(r.ctx, messages.Command{Verb: messages.Reject, Task: r.task("old-ready").ID}))(r)
		second.stop()
		resume()
		r.leads(first)
		if task := r.task("old-ready"); task.State != messages.Rejected || r.snapshots() != 1 {
			r.Errorf("the task is %s, with %d snapshots", task.State, r.snapshots())
		}
	})
}

func TestAMigrationSurvivesAKillWithinAnUpgrade(t *testing.T) {
	if testing.Short() {
		t.Skip("migrates a whole fleet")
	}
	t.Parallel()
	dir := t.TempDir()
	format1test.Unpack(t, dir, "http://forge.invalid")
	// The server had replaced a stream's settings, and not yet their checksum.
	settings := filepath.Join(dir, "data/nats/jetstream/MUSTER/streams/REPLIES/meta.inf")
	old := must(os.ReadFile(settings))(t)
	upgraded := bytes.Replace(old, []byte(`"muster.format":"1"`), []byte(`"muster.format":"2"`), 1)
	if err := os.WriteFile(settings, upgraded, 0o600); err != nil || bytes.Equal(old, upgraded) {
		t.Fatal(err)
	}
	r := serve(t, dir, "data/nats")
	r.leads(r.startLead())
	r.showsAsReleased(r.released("data"))
}
