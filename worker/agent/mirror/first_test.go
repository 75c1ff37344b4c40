package mirror

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestOneRunGoesFirstWithALoginThatIsDue(t *testing.T) {
	expiry := func(login []byte) time.Time {
		return map[string]time.Time{"due": time.Now().Add(time.Minute), "fresh": time.Now().Add(time.Hour)}[string(login)]
	}
	for name, c := range map[string]struct {
		login string
		first func(t *testing.T, path string, done func()) // after a second
		waits time.Duration
	}{
		"it refreshes":     {"due", func(t *testing.T, path string, _ func()) { write(t, path, "fresh") }, time.Second},
		"it ends":          {"due", func(_ *testing.T, _ string, done func()) { done() }, time.Second},
		"it hangs":         {"due", nil, longestTurn},
		"nothing is due":   {"fresh", nil, 0},
		"nothing is known": {"other", nil, 0},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				path, began := newLogin(t, c.login), time.Now()
				done := AwaitRefresh(t.Context(), path, expiry)
				defer done()
				if c.first != nil {
					time.AfterFunc(time.Second-every/2, func() { c.first(t, path, done) })
				}
				AwaitRefresh(t.Context(), path, expiry)()
				if waited := time.Since(began); waited != c.waits {
					t.Errorf("the second run waited for %s, want %s", waited, c.waits)
				}
			})
		})
	}
}
