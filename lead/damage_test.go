package lead_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/rs/zerolog"

	"github.com/muster/muster/lead"
	"github.com/muster/muster/lead/config"
	"github.com/muster/muster/lead/server"
	"github.com/muster/muster/messages"
	"github.com/muster/muster/messages/client"
)

// A site is a server on a folder, and at times its lead.
type site struct {
	*testing.T
	dir      string
	server   *server.Server
	operator *client.Client
	stopLead func()

	configErr error // makes the next lead leave the inbox alone
}

func openSite(t *testing.T, dir string) (*site, error) {
	o := server.Options{Dir: dir, Listen: "127.0.0.1:0", Log: zerolog.Nop()}
	for _, user := range users {
		id, _ := messages.ParseUser(user)
		o.Users = append(o.Users, server.User{Identity: id, Password: "secret"})
	}
	s := &site{T: t, dir: dir, stopLead: func() {}}
	var err error
	if s.server, err = server.Start(o); err != nil {
		return nil, err
	}
	s.operator = s.connect("operator.op")
	return s, nil
}

func (s *site) connect(user string) *client.Client {
	c := must(client.Connect("nats://" + user + ":secret@" + s.server.Address()))(s)
	s.Cleanup(c.Close)
	return c
}

// lead returns once the lead leads, or has given up.
func (s *site) lead() error {
	ctx, cancel := context.WithCancel(s.Context())
	ready, ended := make(chan struct{}), make(chan error, 1)
	o := lead.Options{
		Config: must(config.Load("", config.Options{}))(s), Passing: true, Log: zerolog.Nop(),
		ConfigError: s.configErr, Witness: filepath.Join(s.dir, "ends"), Ready: func() { close(ready) },
	}
	nc := s.connect("operator.op").Conn()
	go func() {
		ended <- lead.Run(ctx, nc, o)
		close(ended)
	}()
	s.stopLead = func() {
		cancel()
		if err := <-ended; err != nil {
			s.Log("the lead ended:", err)
		}
	}
	select {
	case <-ready:
		return nil
	case err := <-ended:
		return err
	case <-time.After(8 * time.Second):
		return errors.New("the lead neither leads nor gives up")
	}
}

func (s *site) close() {
	s.stopLead()
	s.operator.Close()
	s.server.Stop()
}

// copyDir returns the files as they are now. For a server that runs, that is as a kill would leave them.
func copyDir(t *testing.T, dir string) string {
	to := t.TempDir()
	if err := os.CopyFS(to, os.DirFS(dir)); err != nil {
		t.Fatal(err)
	}
	return to
}

// fill gives each stream something to lose, in a snapshot and after it.
func (s *site) fill() {
	ctx, bridge := s.Context(), s.connect("bridge.chat")
	add := func(prefix string, n int, text string) (ids []string) {
		for i := range n {
			ticket := must(s.operator.Submit(ctx, messages.Submission{Key: fmt.Sprint(prefix, i), Text: text}))(s)
			ids = append(ids, must(s.operator.IDs(ctx, []client.Ticket{ticket}))(s)...)
		}
		return ids
	}
	cancel := func(ids []string) {
		for _, id := range ids {
			must(s.operator.Do(ctx, messages.Command{Verb: messages.Cancel, Task: id}))(s)
		}
	}
	for round := range 3 {
		if err := s.lead(); err != nil {
			s.Fatal(err)
		}
		must(s.operator.Do(ctx, messages.Command{Verb: messages.Issue, Identity: new(bridge.Identity())}))(s)
		must(bridge.Submit(ctx, messages.Submission{Text: "from chat"}))(s)
		add(fmt.Sprint("long", round), 1, strings.Repeat("a long text. ", 5000))
		if round < 2 { // enough for a snapshot and a segment
			cancel(add(fmt.Sprint("big", round), 6, strings.Repeat("x", messages.MaxInlineText)))
			add(fmt.Sprint("open", round), 16, strings.Repeat("y", messages.MaxInlineText))
		} else {
			cancel(add("late", 3, "only in the log"))
		}
		s.stopLead()
	}
	for i := range 3 {
		must(s.operator.Submit(ctx, messages.Submission{Key: fmt.Sprint("waiting", i), Text: "not yet taken"}))(s)
	}
	s.configErr = errors.New("no configuration")
	if err := s.lead(); err != nil {
		s.Fatal(err)
	}
	s.stopLead()
}

// contents returns all that a user can see of the fleet.
func (s *site) contents() (lines []string, err error) {
	ctx := s.Context()
	last, err := s.operator.Submit(ctx, messages.Submission{Key: "last", Text: "after the inbox"})
	if err == nil {
		_, err = s.operator.IDs(ctx, []client.Ticket{last})
	}
	if err != nil {
		return nil, err
	}
	for listed, err := range s.operator.List(ctx, messages.ListQuery{All: true}) {
		var task *messages.Task
		if err == nil {
			task, err = s.operator.Show(ctx, listed.ID)
		}
		if err != nil {
			return nil, err
		}
		lines = append(lines, fmt.Sprint(task.ID, task.State, messages.SumOf([]byte(task.Text))))
	}
	err = s.operator.History(ctx, time.Unix(1, 0), func(e *messages.Event) error {
		lines = append(lines, fmt.Sprint(e.Seq, e.Type))
		return nil
	})
	if err != nil {
		return nil, err
	}
	replies := must(must(jetstream.New(s.operator.Conn()))(s).Stream(ctx, messages.RepliesStream))(s)
	for seq := range uint64(3) {
		_, err := replies.GetMsg(ctx, seq+1)
		lines = append(lines, fmt.Sprint("reply ", err))
	}
	return lines, nil
}

func edit(change func([]byte) []byte) func(string) error {
	return func(block string) error {
		data, err := os.ReadFile(block)
		if err != nil {
			return err
		}
		return os.WriteFile(block, change(data), 0o600)
	}
}

func flip(at func(size int) int) func(string) error {
	return edit(func(data []byte) []byte {
		data[at(len(data))] ^= 4
		return data
	})
}

// harms are done to a stream's file of messages.
var harms = map[string]func(block string) error{
	"short":       edit(func(data []byte) []byte { return data[:len(data)-20] }),
	"halved":      edit(func(data []byte) []byte { return data[:len(data)/2] }),
	"headless":    edit(func(data []byte) []byte { return data[20:] }),
	"emptied":     edit(func([]byte) []byte { return nil }),
	"deleted":     os.Remove,
	"no-folder":   func(block string) error { return os.RemoveAll(filepath.Join(block, "..", "..")) },
	"no-settings": func(block string) error { return os.Truncate(filepath.Join(block, "..", "..", "meta.inf"), 9) },
	"other-subject": func(block string) error {
		rename := func(data []byte) []byte { return bytes.Replace(data, []byte(`["muster.`), []byte(`["mustar.`), 1) }
		return edit(rename)(filepath.Join(block, "..", "..", "meta.inf"))
	},
	"first-length": flip(func(int) int { return 1 }),
	"first-seq":    flip(func(int) int { return 4 }),
	"first-body":   flip(func(int) int { return 80 }),
	"middle":       flip(func(size int) int { return size / 2 }),
	"last-body":    flip(func(size int) int { return size - 12 }),
	"last-sum":     flip(func(size int) int { return size - 1 }),
}

func blocksOf(t *testing.T, dir, stream string) []string {
	blocks := must(filepath.Glob(filepath.Join(dir, "jetstream/*/streams", stream, "msgs/*.blk")))(t)
	return slices.DeleteFunc(blocks, func(block string) bool { return must(os.Stat(block))(t).Size() < 100 })
}

// inspect returns what a folder holds, or why it does not open or cannot be read, and how a backup of it ends.
func inspect(t *testing.T, dir string) (contents []string, err, backupErr error) {
	s, err := openSite(t, dir)
	if err != nil {
		return nil, err, err
	}
	defer s.close()
	if err := s.lead(); err != nil {
		return nil, err, err
	}
	backupErr = lead.Backup(t.Context(), s.operator, nil, io.Discard)
	contents, err = s.contents()
	return contents, err, backupErr
}

func TestDamageIsNamedOrHarmless(t *testing.T) {
	if testing.Short() {
		t.Skip("starts hundreds of servers")
	}
	s := must(openSite(t, t.TempDir()))(t)
	s.fill()
	dirs := map[string]string{"killed": copyDir(t, s.dir), "stopped": s.dir}
	s.close()
	dirs["killed-at-rest"] = copyDir(t, s.dir) // the server's own index is up to date
	if err := os.Remove(filepath.Join(dirs["killed-at-rest"], "seal.json")); err != nil {
		t.Fatal(err)
	}
	want, err, backupErr := inspect(t, copyDir(t, s.dir))
	if err != nil || backupErr != nil {
		t.Fatal(err, backupErr)
	}
	for end, whole := range dirs {
		for _, stream := range []string{"LOG", "BLOBS", "ARCHIVE", "INBOX", "REPLIES"} {
			if end == "killed-at-rest" && stream == "REPLIES" {
				continue // the server keeps the stream's end, so a lost reply looks like one that was taken
			}
			for name, harm := range harms {
				t.Run(end+"/"+stream+"/"+name, func(t *testing.T) {
					t.Parallel()
					dir := copyDir(t, whole)
					blocks := blocksOf(t, dir, stream)
					if err := harm(blocks[len(blocks)-1]); err != nil {
						t.Fatal(err)
					}
					for try := range 2 { // what the server mends by itself must not hide it from the next command
						got, err, backupErr := inspect(t, dir)
						if err == nil && slices.Equal(got, want) { // the bytes were of a message that had been dropped
							return
						}
						for _, err := range []error{err, backupErr} {
							if !errors.Is(err, messages.ErrDamaged) || !strings.Contains(err.Error(), "restore") {
								t.Fatalf("try %d: got %v, and lacks %q", try, err, without(want, got))
							}
						}
					}
				})
			}
		}
	}
}

func without(all, some []string) []string {
	return slices.DeleteFunc(slices.Clone(all), func(line string) bool { return slices.Contains(some, line) })
}

func TestATornWriteOpensByItself(t *testing.T) {
	if testing.Short() {
		t.Skip("fills a fleet")
	}
	t.Parallel()
	s := must(openSite(t, t.TempDir()))(t)
	s.fill()
	torn := copyDir(t, s.dir)
	s.close()
	for _, stream := range []string{"LOG", "BLOBS", "ARCHIVE", "INBOX", "REPLIES"} {
		blocks := blocksOf(t, torn, stream)
		begin := edit(func(data []byte) []byte { return append(data, data[:40]...) })
		if err := begin(blocks[len(blocks)-1]); err != nil {
			t.Fatal(err)
		}
	}
	want, _, _ := inspect(t, s.dir)
	if got, err, backupErr := inspect(t, torn); err != nil || backupErr != nil || !slices.Equal(got, want) {
		t.Errorf("got %d of %d lines: %v, %v", len(got), len(want), err, backupErr)
	}
}
