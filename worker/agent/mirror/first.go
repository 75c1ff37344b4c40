package mirror

import (
	"context"
	"os"
	"sync"
	"time"
)

// early is how long before its token expires an agent may refresh it.
const early = 5 * time.Minute

// An Expiry reads when a login's token expires. It returns the zero time if it cannot tell.
type Expiry func(login []byte) time.Time

// AwaitRefresh is for an agent that takes no lock to refresh. If the login at path is due, one run
// goes first, and the others wait here until it has a new token, for at most the length of a turn.
// The caller calls done once its agent is past refreshing, and may do so again.
func AwaitRefresh(ctx context.Context, path string, expiry Expiry) (done func()) {
	ctx, cancel := context.WithTimeout(ctx, longestTurn)
	defer cancel()
	var held heldLocks
	done = sync.OnceFunc(held.release)
	// The lock is on the login itself, so that it leaves nothing in the person's folder.
	for due(path, expiry) && !held.flock(path, os.O_RDONLY) {
		held.release()
		select {
		case <-ctx.Done():
			return done
		case <-time.After(every):
		}
	}
	return done
}

func due(path string, expiry Expiry) bool {
	login, err := os.ReadFile(path)
	if err != nil {
		return false
	} else if len(login) == 0 {
		return true // It is being saved in place.
	}
	expires := expiry(login)
	return !expires.IsZero() && time.Until(expires) < early
}
