package forge

import (
	"bytes"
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
	header http.Header
	body   []byte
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
		request.Header.Set("If-None-Match", kept.header.Get("ETag"))
	}
	response, err := c.next.RoundTrip(request)
	switch {
	case err != nil:
		return nil, err
	case has && response.StatusCode == http.StatusNotModified:
		response.StatusCode, response.Header = http.StatusOK, kept.header.Clone()
	case response.StatusCode == http.StatusOK && response.Header.Get("ETag") != "":
		kept.header = response.Header.Clone()
		if kept.body, err = io.ReadAll(response.Body); err == nil {
			c.kept.put(address, kept)
		}
	default:
		return response, nil
	}
	response.Body.Close()
	if err != nil {
		return nil, err
	}
	response.Body, response.ContentLength = io.NopCloser(bytes.NewReader(kept.body)), int64(len(kept.body))
	return response, nil
}
