// Package access decides who may use the dashboard, and as whom.
package access

import (
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/muster/muster/messages"
)

const (
	linkLasts   = 10 * time.Minute
	signInLasts = 30 * 24 * time.Hour
	// unwatchedLasts is for a user of an outside server, whose removal muster would not notice.
	unwatchedLasts = 12 * time.Hour
	// mostEach is how many unused links, and how many sign-ins, one person keeps. The oldest give way.
	mostEach = 20
)

// A Store keeps the sign-ins across restarts, and knows the credentials.
type Store interface {
	LoadSignIns(*Saved) error
	SaveSignIns(*Saved) error
	// Issued returns when a credential was made. That is zero for one that muster does not keep,
	// and the error is messages.ErrNotFound for one that it has revoked.
	Issued(messages.Identity) (time.Time, error)
}

// Saved is what outlasts a restart. It holds nothing that signs anyone in.
type Saved struct {
	Format int    `json:"format"`
	Path   string `json:"path"` // under which the pages lie
	Passes passes `json:"passes"`
}

// A pass is a link or a sign-in.
type pass struct {
	Who     messages.Identity `json:"who"`
	Issued  time.Time         `json:"issued,omitzero"` // their credential; one that is made again is another
	Expires time.Time         `json:"expires"`
}

// passes are found by the digests of their secrets.
type passes map[string]pass

func digest(secret string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(secret))) }

// add returns the secret of a new pass, and drops those that have expired or are too many.
func (ps passes) add(p pass, now time.Time) string {
	maps.DeleteFunc(ps, func(_ string, old pass) bool { return !now.Before(old.Expires) })
	theirs := slices.DeleteFunc(slices.Collect(maps.Keys(ps)), func(key string) bool { return ps[key].Who != p.Who })
	if len(theirs) >= mostEach {
		delete(ps, slices.MinFunc(theirs, func(a, b string) int { return ps[a].Expires.Compare(ps[b].Expires) }))
	}
	secret := rand.Text()
	ps[digest(secret)] = p
	return secret
}

// SignIns hands out links, and trades each once for a sign-in. It is safe for concurrent use.
type SignIns struct {
	store Store
	root  string // the dashboard's address, for links
	path  string
	now   func() time.Time

	mu     sync.Mutex
	links  passes
	passes passes
}

// Open reads the sign-ins of a dashboard that people reach at root, such as http://127.0.0.1:4280.
func Open(store Store, root string) (*SignIns, error) {
	saved := Saved{Path: "/" + strings.ToLower(rand.Text()), Passes: passes{}}
	if err := store.LoadSignIns(&saved); err != nil {
		return nil, err
	}
	return &SignIns{store: store, root: root, path: saved.Path, now: time.Now, links: passes{}, passes: saved.Passes}, nil
}

// Path returns the path under which the pages lie, with no slash at its end.
func (s *SignIns) Path() string { return s.path }

// Link returns an address that signs its first visitor in as that person.
func (s *SignIns) Link(who messages.Identity) (string, error) {
	issued, err := s.store.Issued(who)
	if err != nil {
		return "", err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	now := s.now()
	return s.root + "/?token=" + s.links.add(pass{who, issued, now.Add(linkLasts)}, now), nil
}

// EndAll ends a person's sign-ins and unused links.
func (s *SignIns) EndAll(who messages.Identity) error {
	theirs := func(_ string, p pass) bool { return p.Who == who }
	return s.change(func(ps passes) {
		maps.DeleteFunc(s.links, theirs)
		maps.DeleteFunc(ps, theirs)
	})
}

func (s *SignIns) end(secret string) error {
	return s.change(func(ps passes) { delete(ps, digest(secret)) })
}

// change stores an edit of the sign-ins, and only then puts it in force. The edit runs under the lock.
func (s *SignIns) change(edit func(passes)) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	edited := passes{}
	maps.Copy(edited, s.passes)
	edit(edited)
	if err := s.store.SaveSignIns(&Saved{Path: s.path, Passes: edited}); err != nil {
		return fmt.Errorf("store the dashboard's sign-ins: %w", err)
	}
	s.passes = edited
	return nil
}

// redeem trades a link's token for the secret of a sign-in. The error is messages.ErrNotFound if it is worth none.
func (s *SignIns) redeem(token string) (secret string, err error) {
	s.mu.Lock()
	p := s.links[digest(token)]
	delete(s.links, digest(token))
	s.mu.Unlock()
	if err := s.check(p); err != nil {
		return "", err
	}
	now := s.now()
	p.Expires = now.Add(signInLasts)
	if p.Issued.IsZero() && p.Who != messages.LocalOperator {
		p.Expires = now.Add(unwatchedLasts)
	}
	err = s.change(func(ps passes) { secret = ps.add(p, now) })
	return secret, err
}

// who returns whose sign-in has that secret. The error is messages.ErrNotFound if nobody's has.
func (s *SignIns) who(secret string) (messages.Identity, error) {
	s.mu.Lock()
	p := s.passes[digest(secret)]
	s.mu.Unlock()
	return p.Who, s.check(p)
}

func (s *SignIns) check(p pass) error {
	if !s.now().Before(p.Expires) {
		return messages.ErrNotFound
	}
	issued, err := s.store.Issued(p.Who)
	if err == nil && !issued.Equal(p.Issued) {
		return messages.ErrNotFound
	}
	return err
}
