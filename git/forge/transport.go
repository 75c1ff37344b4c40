package forge

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v4"
)

const (
	answerTimeout = 30 * time.Second // until an answer's header
	maxRetries    = 3
	maxAnswer     = 256 << 20 // bytes; only a CI log comes near
)

// network is shared, so that a Forge that is dropped leaves no connections of its own.
var network = sync.OnceValue(func() http.RoundTripper {
	t := http.DefaultTransport.(*http.Transport).Clone()
	t.ResponseHeaderTimeout = answerTimeout
	return t
})

// A transport carries both SDKs' requests. It adds the token, keeps to rate
// limits, repeats what is safe to repeat, and turns a refusal into an error.
type transport struct {
	api   *url.URL
	fetch func(context.Context) (string, error)

	mu      sync.Mutex
	token   string
	fetched bool
}

func newClient(api *url.URL, token func(context.Context) (string, error)) *http.Client {
	return &http.Client{
		Transport: &transport{api: api, fetch: token},
		CheckRedirect: func(next *http.Request, via []*http.Request) error {
			// Go follows a 301 with a GET, whose success would pass for that of the write.
			if next.Method != via[0].Method || len(via) > 5 {
				return errors.New("the repository has moved; give the project its new address")
			}
			return nil
		},
	}
}

// RoundTrip implements http.RoundTripper.
func (t *transport) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx := request.Context()
	token, err := t.tokenFor(request)
	if err != nil {
		return nil, err
	}
	who := caller{request.URL.Host, token}
	pace := backoff.NewExponentialBackOff(
		backoff.WithInitialInterval(200*time.Millisecond), backoff.WithMaxElapsedTime(0))
	var limited int
	return backoff.RetryWithData(func() (*http.Response, error) {
		if err := who.wait(ctx); err != nil {
			return nil, backoff.Permanent(err)
		}
		response, err := send(request, token)
		if answered(err, http.StatusUnauthorized) { // it may have expired
			t.mu.Lock()
			t.fetched = false
			t.mu.Unlock()
		}
		var refused *refusal
		if errors.As(err, &refused) {
			if until, ok := refused.limit(time.Now(), limited); ok {
				limited++
				return nil, who.pause(until) // a request that was turned away has had no effect
			} else if refused.status < http.StatusInternalServerError {
				return nil, backoff.Permanent(err)
			}
		}
		if err != nil && request.Method == http.MethodPost {
			return nil, backoff.Permanent(err)
		}
		return response, err
	}, backoff.WithContext(backoff.WithMaxRetries(pace, maxRetries), ctx))
}

// tokenFor returns "" for any host but the API's, such as the one that logs are kept on.
func (t *transport) tokenFor(request *http.Request) (string, error) {
	if t.fetch == nil || request.URL.Scheme != t.api.Scheme || !strings.EqualFold(request.URL.Host, t.api.Host) {
		return "", nil
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.fetched {
		token, err := t.fetch(request.Context())
		if token = strings.TrimSpace(token); err != nil {
			return "", err
		} else if strings.ContainsFunc(token, func(c rune) bool { return c <= ' ' || c > '~' }) {
			return "", errors.New("the forge token must be one word; a token_command must print it and nothing else")
		}
		t.token, t.fetched = token, token != ""
	}
	return t.token, nil
}

// send makes one attempt. An answer of 400 or more is a *refusal.
func send(request *http.Request, token string) (response *http.Response, err error) {
	request = request.Clone(request.Context())
	if request.GetBody != nil {
		if request.Body, err = request.GetBody(); err != nil {
			return nil, err
		}
	}
	request.Header.Set("User-Agent", "muster")
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	if response, err = network().RoundTrip(request); err != nil {
		return nil, awayError{err}
	}
	if response.StatusCode < http.StatusBadRequest {
		response.Body = http.MaxBytesReader(nil, response.Body, maxAnswer)
		return response, nil
	}
	defer response.Body.Close()
	var said struct {
		Message string
		Errors  []struct{ Message, Field, Code string }
	}
	_ = json.NewDecoder(io.LimitReader(response.Body, 64<<10)).Decode(&said) // a proxy's page has no message
	for _, detail := range said.Errors {
		said.Message += ": " + cmp.Or(detail.Message, detail.Field+" "+detail.Code)
	}
	if token != "" {
		said.Message = strings.ReplaceAll(said.Message, token, "***") // Gitea can quote one that it does not know
	}
	return nil, &refusal{response.StatusCode, oneLine(said.Message), response.Header}
}

// A refusal is an answer of 400 or more.
type refusal struct {
	status  int
	message string
	header  http.Header
}

func (r *refusal) Error() string {
	return fmt.Sprintf("the forge answered %d, %q", r.status, cmp.Or(r.message, http.StatusText(r.status)))
}

// An awayError is a request that got no answer, or was put off by a rate limit.
type awayError struct{ error }

func (e awayError) Unwrap() error { return e.error }

// Away reports whether the error of a Forge's method may pass: the forge was out
// of reach, failed or limited the rate. Any other error is its no, or a mistake.
func Away(err error) bool {
	var refused *refusal
	if errors.As(err, &refused) {
		return refused.status >= http.StatusInternalServerError || refused.status == http.StatusRequestTimeout
	}
	return Unreachable(err)
}

// Unreachable reports whether the forge gave no answer or limited the rate, so that other requests would fare no better.
// An answer of 500 or more may concern one request alone.
func Unreachable(err error) bool { return errors.As(err, new(awayError)) }

func notFound(err error) bool { return answered(err, http.StatusNotFound) }

func answered(err error, status int) bool {
	var refused *refusal
	return errors.As(err, &refused) && refused.status == status
}

// bare drops the URL from a request's error: that of a log is signed.
func bare(err error) error {
	var failed *url.Error
	if errors.As(err, &failed) {
		return failed.Err
	}
	return err
}
