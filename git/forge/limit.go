package forge

import (
	"context"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"
)

// maxWait is the longest that a request waits for a rate limit to end.
const maxWait = 70 * time.Second

// pauses has, for each caller, the time before which it must send nothing. It
// outlives a Forge, since GitHub bans those who keep asking.
var pauses sync.Map

// A caller is what a rate limit counts against.
type caller struct{ host, token string }

// pause stops the caller's requests until a time, and returns the error that says so.
func (c caller) pause(until time.Time) error {
	pauses.Store(c, until)
	return limitError(until)
}

// wait returns once the caller may send, or at once with an error if that is too far off.
func (c caller) wait(ctx context.Context) error {
	held, ok := pauses.Load(c)
	if !ok {
		return nil
	}
	until := held.(time.Time)
	if deadline, ok := ctx.Deadline(); time.Until(until) > maxWait || ok && deadline.Before(until) {
		return limitError(until)
	}
	select {
	case <-time.After(time.Until(until)):
		pauses.CompareAndDelete(c, held)
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func limitError(until time.Time) error {
	when := until.UTC().Format(time.TimeOnly)
	return awayError{fmt.Errorf("the forge's rate limit is reached; try again after %s UTC", when)}
}

// limit reports whether the refusal is a rate limit, and when that ends, as
// GitHub documents it. earlier counts the limits that this request has met.
func (r *refusal) limit(now time.Time, earlier int) (until time.Time, ok bool) {
	if r.status != http.StatusForbidden && r.status != http.StatusTooManyRequests {
		return until, false
	}
	if seconds, err := strconv.ParseUint(r.header.Get("Retry-After"), 10, 16); err == nil {
		return now.Add(time.Duration(seconds) * time.Second), true
	}
	reset, err := strconv.ParseInt(r.header.Get("X-RateLimit-Reset"), 10, 64)
	if err == nil && r.header.Get("X-RateLimit-Remaining") == "0" {
		if theirs, err := http.ParseTime(r.header.Get("Date")); err == nil { // the two clocks may differ
			return now.Add(time.Unix(reset, 0).Sub(theirs)), true
		}
		return time.Unix(reset, 0), true
	}
	ok = r.status == http.StatusTooManyRequests || strings.Contains(strings.ToLower(r.message), "rate limit")
	return now.Add(time.Minute << earlier), ok
}
