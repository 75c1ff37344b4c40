package forge

import (
	"bytes"
	"encoding/gob"
	"io"
	"net/http"
)

// A conditional asks only whether an answer that it has kept still holds. GitHub
// counts no request against the rate limit that it answers with 304.
type conditional struct {
	next http.RoundTripper
	kept *shelf[string, keptAnswer] // by address
}

type keptAnswer struct {
	Header http.Header
	Body   []byte
}

// RoundTrip implements http.RoundTripper.
func (c conditional) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.Method != http.MethodGet {
		return c.next.RoundTrip(request)
	}
	address := request.URL.String()
	kept, has := c.kept.get(address)
	if has {
		request = request.Clone(request.Context())
		request.Header.Set("If-None-Match", kept.Header.Get("ETag"))
	}
	response, err := c.next.RoundTrip(request)
	switch {
	case err != nil:
		return nil, err
	case has && response.StatusCode == http.StatusNotModified:
		response.StatusCode, response.Header = http.StatusOK, kept.Header.Clone()
	case response.StatusCode == http.StatusOK && response.Header.Get("ETag") != "":
		kept.Header = response.Header.Clone()
		if kept.Body, err = io.ReadAll(response.Body); err == nil {
			c.kept.put(address, kept)
		}
	default:
		return response, nil
	}
	response.Body.Close()
	if err != nil {
		return nil, err
	}
	response.Body, response.ContentLength = io.NopCloser(bytes.NewReader(kept.Body)), int64(len(kept.Body))
	return response, nil
}

// Learned counts the answers that the watch has kept. While that stays the same, Save has nothing new.
func (w *Watch) Learned() int { return w.kept.count() }

// Save writes the answers that the watch has kept. They hold no token.
func (w *Watch) Save(out io.Writer) error { return gob.NewEncoder(out).Encode(w.kept.all()) }

// Load takes in what Save wrote. The forge is asked about each answer before it is used, so they may be of any age.
func (w *Watch) Load(in io.Reader) error {
	var answers map[string]keptAnswer
	if err := gob.NewDecoder(in).Decode(&answers); err != nil {
		return err
	}
	for address, answer := range answers {
		w.kept.put(address, answer)
	}
	return nil
}
