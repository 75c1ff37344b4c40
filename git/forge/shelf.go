package forge

import (
	"maps"
	"sync"
	"time"
)

const (
	// shelfLife is the least time for which a shelf keeps what nobody asks for.
	shelfLife = time.Hour
	// settling is how long after a change the forge may give more under the same time of update.
	settling = 3 * time.Second
	// trustedFor is how long a time of update is taken to mean that nothing has changed.
	trustedFor = 10 * time.Minute
)

// A shelf is a map that forgets what is not used. It is safe for concurrent use.
type shelf[K comparable, V any] struct {
	now func() time.Time

	mu       sync.Mutex
	new, old map[K]V
	turned   time.Time
	puts     int
}

func (s *shelf[K, V]) get(key K) (V, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	value, has := s.new[key]
	if !has {
		if value, has = s.old[key]; has {
			s.new[key] = value
		}
	}
	return value, has
}

func (s *shelf[K, V]) put(key K, value V) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.new == nil || s.now().Sub(s.turned) > shelfLife {
		s.new, s.old, s.turned = map[K]V{}, s.new, s.now()
	}
	s.new[key] = value
	s.puts++
}

// count returns how often something was put there.
func (s *shelf[K, V]) count() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.puts
}

func (s *shelf[K, V]) all() map[K]V {
	s.mu.Lock()
	defer s.mu.Unlock()
	all := map[K]V{}
	maps.Copy(all, s.old)
	maps.Copy(all, s.new)
	return all
}

// A memo is something that was read, and when.
type memo[V any] struct {
	value   V
	read    time.Time
	updated time.Time // as the forge gave it
	noticed time.Time // when it first gave that
}

// within returns what was read under the key, unless that is older than age. It then reads it again.
func within[K comparable, V any](s *shelf[K, memo[V]], key K, age time.Duration, read func() (V, error)) (V, error) {
	now := s.now()
	if m, has := s.get(key); has && now.Sub(m.read) < age {
		return m.value, nil
	}
	value, err := read()
	if err == nil {
		s.put(key, memo[V]{value: value, read: now})
	}
	return value, err
}

// asOf is within for something whose time of update is known.
func asOf[K comparable, V any](s *shelf[K, memo[V]], key K, updated time.Time, read func() (V, error)) (V, error) {
	now := s.now()
	m, has := s.get(key)
	if !has || !m.updated.Equal(updated) {
		m.updated, m.noticed = updated, now
	} else if m.read.Sub(m.noticed) >= settling && now.Sub(m.read) < trustedFor {
		return m.value, nil
	}
	value, err := read()
	if err == nil {
		m.value, m.read = value, now
		s.put(key, m)
	}
	return value, err
}
