package access

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/muster/muster/messages"
)

var alice = messages.Identity{Role: messages.RoleMember, Name: "alice"}

// A fleet is a Store in memory, and a clock.
type fleet struct {
	*testing.T
	file   []byte
	issued map[messages.Identity]time.Time
	now    time.Time
}

func newFleet(t *testing.T) *fleet {
	t.Helper()
	now := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	return &fleet{T: t, file: []byte("{}"), now: now, issued: map[messages.Identity]time.Time{alice: now}}
}

func (f *fleet) LoadSignIns(s *Saved) error { return messages.Decode(f.file, s) }
func (f *fleet) SaveSignIns(s *Saved) error { f.file = messages.Encode(s); return nil }

func (f *fleet) Issued(who messages.Identity) (time.Time, error) {
	if at, ok := f.issued[who]; ok {
		return at, nil
	}
	return time.Time{}, messages.ErrNotFound
}

func (f *fleet) start() *SignIns {
	s, err := Open(f, "http://127.0.0.1:4280")
	if err != nil {
		f.Fatal(err)
	}
	s.now = func() time.Time { return f.now }
	return s
}

func (f *fleet) token(s *SignIns) string {
	link, err := s.Link(alice)
	if err != nil {
		f.Fatal(err)
	}
	_, token, _ := strings.Cut(link, "=")
	return token
}

func TestALinkWorksOnceWithinTenMinutes(t *testing.T) {
	f := newFleet(t)
	s := f.start()
	early, late := f.token(s), f.token(s)
	f.now = f.now.Add(10*time.Minute - time.Second)
	secret, err := s.redeem(early)
	if err != nil || strings.Contains(string(f.file), secret) {
		t.Fatalf("got %v, and the file is %s", err, f.file)
	}
	_, again := s.redeem(early)
	f.now = f.now.Add(time.Second)
	if _, err := s.redeem(late); !errors.Is(err, messages.ErrNotFound) || !errors.Is(again, messages.ErrNotFound) {
		t.Errorf("a used link gives %v, and an old one %v", again, err)
	}
}

func TestWhatEndsASignIn(t *testing.T) {
	for name, c := range map[string]struct {
		happen func(f *fleet, s *SignIns, secret string)
		lasts  bool
	}{
		"a restart":      {func(*fleet, *SignIns, string) {}, true},
		"29 days":        {func(f *fleet, _ *SignIns, _ string) { f.now = f.now.AddDate(0, 0, 29) }, true},
		"30 days":        {func(f *fleet, _ *SignIns, _ string) { f.now = f.now.AddDate(0, 0, 30) }, false},
		"signing out":    {func(_ *fleet, s *SignIns, secret string) { _ = s.end(secret) }, false},
		"ending all":     {func(_ *fleet, s *SignIns, _ string) { _ = s.EndAll(alice) }, false},
		"another's end":  {func(_ *fleet, s *SignIns, _ string) { _ = s.EndAll(messages.LocalOperator) }, true},
		"a revocation":   {func(f *fleet, _ *SignIns, _ string) { delete(f.issued, alice) }, false},
		"a new password": {func(f *fleet, _ *SignIns, _ string) { f.issued[alice] = f.now.Add(time.Second) }, false},
		"twenty more": {func(f *fleet, s *SignIns, _ string) {
			for range mostEach {
				f.now = f.now.Add(time.Second)
				_, _ = s.redeem(f.token(s))
			}
		}, false},
	} {
		f := newFleet(t)
		s := f.start()
		secret, _ := s.redeem(f.token(s))
		c.happen(f, s, secret)
		restarted := f.start()
		if who, err := restarted.who(secret); (err == nil && who == alice) != c.lasts || restarted.Path() != s.Path() {
			t.Errorf("after %s the sign-in is %v's (%v), under %s", name, who, err, restarted.Path())
		}
	}
}

func TestTheSignInOfAnOutsideServersUserEndsOvernight(t *testing.T) {
	f := newFleet(t)
	f.issued[alice] = time.Time{}
	s := f.start()
	secret, _ := s.redeem(f.token(s))
	_, fresh := s.who(secret)
	f.now = f.now.Add(12 * time.Hour)
	if _, err := s.who(secret); err == nil || fresh != nil {
		t.Errorf("at first it gives %v, and then %v", fresh, err)
	}
}
