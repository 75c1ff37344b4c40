package proxy

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"time"

	"github.com/muster/muster/messages"
)

const (
	// longWait is the most that an agent is left to wait for a rate limit.
	longWait = 2 * time.Minute
	// latestReset is how far ahead a reset time can be believed.
	latestReset = 32 * 24 * time.Hour
	// maxQuote bounds the service's own words in a reason.
	maxQuote = 500
)

// A Refusal is why a run can have no more of its model.
type Refusal struct {
	Outcome messages.Outcome
	Reason  string
	RetryAt time.Time // zero if the service gave none
}

func (r *Refusal) Error() string { return r.Reason }

// Providers give these as 400, 429 or within a stream, so the words decide.
var (
	badKey     = regexp.MustCompile(`API_KEY_INVALID|"invalid_api_key"|"authentication_error"`)
	spentQuota = regexp.MustCompile(`"(insufficient_quota|usage_limit_reached|` +
		`billing_hard_limit_reached|billing_error)"|` +
		`credit balance is too low|You will regain access on|"quotaId": ?"[\w-]*PerDay`)
	regainAccess = regexp.MustCompile(`regain access on (\d{4}-\d\d-\d\d at \d\d:\d\d) UTC`)
)

// judge reads a service's error. It returns the reset time, if there is one, and
// a refusal if trying again soon is of no use.
func (a *API) judge(status int, header http.Header, body []byte, now time.Time) (time.Time, *Refusal) {
	var said struct {
		Message string
		Error   struct {
			Message  string
			ResetsAt int64 `json:"resets_at"`
		}
		Response struct{ Error struct{ Message string } }
	}
	_ = json.Unmarshal(body, &said) // Whatever can be read is enough.
	words := cmp.Or(said.Error.Message, said.Response.Error.Message, said.Message, http.StatusText(status))
	words = messages.Head(words, maxQuote)
	refuse := func(outcome messages.Outcome, what string, at time.Time) (time.Time, *Refusal) {
		return at, &Refusal{outcome, fmt.Sprintf("%s %s: %s", a.Name, what, words), at}
	}

	limited := status == http.StatusTooManyRequests
	rejected := limited && header.Get("Anthropic-Ratelimit-Unified-Status") == "rejected"
	times := []time.Time{time.Unix(said.Error.ResetsAt, 0)}
	seconds, err := strconv.ParseInt(header.Get("Anthropic-Ratelimit-Unified-Reset"), 10, 64)
	if err == nil && rejected {
		times = append(times, time.Unix(seconds, 0))
	}
	if m := regainAccess.FindSubmatch(body); m != nil {
		at, _ := time.Parse("2006-01-02 at 15:04", string(m[1]))
		times = append(times, at)
	}
	at := Believable(now, append(times, retryAfter(header, now))...)

	switch {
	case status == http.StatusUnauthorized || badKey.Match(body):
		return refuse(messages.OutcomeLoggedOut, "refused the credential", time.Time{})
	case rejected, status == http.StatusPaymentRequired, spentQuota.Match(body), limited && at.Sub(now) > longWait:
		return refuse(messages.OutcomeRateLimited, "says that the quota is spent", at)
	case status/100 == 3:
		return refuse(messages.OutcomeUnavailable,
			"answered with a redirect, which a key does not follow; correct its base URL", time.Time{})
	}
	return at, nil
}

func retryAfter(header http.Header, now time.Time) time.Time {
	value := header.Get("Retry-After")
	if wait, err := time.ParseDuration(value + "s"); err == nil {
		return now.Add(wait)
	}
	at, _ := http.ParseTime(value)
	return at
}

// Believable returns the first of the reset times that lies ahead, and not
// absurdly far, or zero.
func Believable(now time.Time, times ...time.Time) time.Time {
	for _, at := range times {
		if at.After(now) && at.Before(now.Add(latestReset)) {
			return at
		}
	}
	return time.Time{}
}

// OverBudget is the refusal for a run that has used up its budget.
func OverBudget(budget float64) *Refusal {
	reason := fmt.Sprintf("the run has spent its budget of $%g", budget)
	return &Refusal{Outcome: messages.OutcomeOverBudget, Reason: reason}
}
