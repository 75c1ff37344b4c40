package store

import (
	"bytes"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/rs/zerolog"
	"go.uber.org/goleak"

	"github.com/muster/muster/lead/server"
	"github.com/muster/muster/messages"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// A rig is a real server, and a store whose log has been claimed.
type rig struct {
	*testing.T
	*Store
	nc     *nats.Conn
	header Header
}

func must[T any](v T, err error) func(testing.TB) T {
	return func(tb testing.TB) T {
		tb.Helper()
		if err != nil {
			tb.Fatal(err)
		}
		return v
	}
}

func connect(t *testing.T) *nats.Conn {
	user := server.User{Identity: messages.Identity{Role: messages.RoleOperator, Name: "op"}, Password: "secret"}
	o := server.Options{Dir: t.TempDir(), Listen: "127.0.0.1:0", Users: []server.User{user}, Log: zerolog.Nop()}
	s := must(server.Start(o))(t)
	t.Cleanup(s.Stop)
	nc := must(nats.Connect("", s.InProcess(), nats.UserInfo(user.User(), user.Password)))(t)
	t.Cleanup(nc.Close)
	return nc
}

func newRig(t *testing.T) *rig {
	t.Parallel()
	r := &rig{T: t, nc: connect(t), header: Header{Term: "first"}}
	r.Store = r.open()
	r.check(r.Log.Claim(t.Context(), r.header))
	return r
}

func (r *rig) check(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

// open returns the store as another lead finds it.
func (r *rig) open() *Store {
	r.Helper()
	return must(Open(r.Context(), r.nc, ""))(r.T)
}

// commit stores one event for each reason.
func (r *rig) commit(task string, reasons ...string) {
	r.Helper()
	var lines bytes.Buffer
	for _, reason := range reasons {
		r.header.Seq++
		e := messages.Event{Seq: r.header.Seq, Type: messages.TaskWaiting, Time: time.Now(), Task: task, Reason: reason}
		messages.EncodeLine(&lines, &e)
	}
	r.check(r.Log.Commit(r.Context(), r.header, lines.Bytes()))
}

// replay returns how many events each commit after place has.
func (r *rig) replay(s *Store, place uint64) (sizes []int, err error) {
	err = s.Log.Replay(r.Context(), place, func(c *Commit) error {
		sizes = append(sizes, len(c.Events))
		return nil
	})
	return sizes, err
}

func (r *rig) archived(s *Store) (*Archive, error) {
	header, _, err := s.Log.LastSnapshot(r.Context())
	r.check(err)
	return s.OpenArchive(r.Context(), header.Snapshot, func(Entry) {})
}

// damaged fails unless err names damage in these words, and the remedy.
func (r *rig) damaged(err error, words string) {
	r.Helper()
	if !errors.Is(err, messages.ErrDamaged) {
		r.Fatalf("got %v, want damage that says %q", err, words)
	}
	if text := err.Error(); !strings.Contains(text, words) || !strings.Contains(text, "muster restore") {
		r.Errorf("%q does not say %q and the remedy", text, words)
	}
}
