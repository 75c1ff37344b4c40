package proxy

import (
	"bytes"
	"cmp"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/worker/mask"
)

// maxRequest is the most that Anthropic takes, and more than the others need.
const maxRequest = 32 << 20

var (
	// credentialHeaders maps each to what stands before the key.
	credentialHeaders = map[string]string{"Authorization": "Bearer ", "X-Api-Key": "", "X-Goog-Api-Key": ""}
	// droppedHeaders could reach another endpoint, or hide the figures.
	// Without Accept-Encoding, the transport asks for gzip and unpacks it.
	droppedHeaders = strings.Fields(`Accept-Encoding Connection Upgrade Expect Range Cookie X-Goog-Fieldmask
		X-Http-Method X-Http-Method-Override X-Method-Override X-Original-Url X-Rewrite-Url`)
	// parameters are all that the agents send. Google has others that do as the headers above.
	parameters = []string{"alt", "beta", "client_version"}
)

// A service is one upstream, with its keys and the token for each.
type service struct {
	*Proxy
	api          *API
	base         *url.URL
	keys, tokens []string
	secrets      mask.Secrets
}

func (s *service) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if !s.exchange(r.Header) {
		refuse(w, http.StatusUnauthorized, "this is not the run's token")
		return
	}
	// No endpoint has a dot segment or an escape, so none can be read as another.
	endpoint := r.Method + " " + r.URL.EscapedPath()
	billed := s.api.billed.FindStringSubmatch(endpoint)
	if billed == nil && !s.api.free.MatchString(endpoint) {
		refuse(w, http.StatusNotFound, "a run may use the model endpoints only")
		return
	}
	select {
	case s.slots <- struct{}{}:
		defer func() { <-s.slots }()
	case <-r.Context().Done():
		return
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxRequest))
	if err != nil {
		refuse(w, http.StatusRequestEntityTooLarge,
			fmt.Sprintf("a request must arrive whole, with at most %d MiB", maxRequest>>20))
		return
	}
	r.Body, r.ContentLength, r.TransferEncoding = io.NopCloser(bytes.NewReader(body)), int64(len(body)), nil

	c := &call{service: s}
	if billed != nil {
		claim, err := newClaim(body, billed[1:])
		if err != nil {
			refuse(w, http.StatusBadRequest, err.Error())
			return
		}
		claim.api, claim.search = s.api, endpoint == openAISearch
		if err := s.ledger.admit(r.Context(), claim); err != nil {
			refuse(w, http.StatusPaymentRequired, err.Error())
			return
		}
		// Deferred, because an answer that breaks off ends in a panic.
		defer func() { s.ledger.settle(claim, c.close()) }()
	}
	(&httputil.ReverseProxy{
		Rewrite: s.rewrite, ModifyResponse: c.inspect, ErrorHandler: c.fail,
		Transport: s.transport, FlushInterval: -1, ErrorLog: quiet,
	}).ServeHTTP(w, r)
}

// exchange puts the keys in place of their tokens, drops any other credential,
// and reports whether there was a token.
func (s *service) exchange(header http.Header) (found bool) {
	for name, scheme := range credentialHeaders {
		given := header.Get(name)
		header.Del(name)
		for i, token := range s.tokens {
			if subtle.ConstantTimeCompare([]byte(given), []byte(scheme+token)) == 1 {
				header.Set(name, scheme+s.keys[i])
				found = true
			}
		}
	}
	return found
}

func (s *service) rewrite(r *httputil.ProxyRequest) {
	given, query := r.In.URL.Query(), url.Values{}
	for _, name := range parameters {
		if given.Has(name) {
			query.Set(name, given.Get(name))
		}
	}
	r.Out.URL.RawQuery = query.Encode()
	r.SetURL(s.base)
	for _, name := range droppedHeaders {
		r.Out.Header.Del(name)
	}
}

// newClaim reads a request. Its path may have named the model.
func newClaim(body []byte, inPath []string) (*claim, error) {
	var request struct {
		Model            string
		Background       bool
		Tokens           uint32 `json:"max_tokens"`
		Output           uint32 `json:"max_output_tokens"`
		Completion       uint32 `json:"max_completion_tokens"`
		GenerationConfig struct{ MaxOutputTokens uint32 }

		// Each provider has its own name for a faster tier.
		Tier               string `json:"service_tier"`
		ServiceTier, Speed string
	}
	if err := json.Unmarshal(body, &request); err != nil {
		return nil, fmt.Errorf("a request must be plain JSON: %w", err)
	}
	if request.Background {
		return nil, errors.New("a run cannot ask for a background response, whose cost would go unseen")
	}
	limit := max(request.Tokens, request.Output, request.Completion, request.GenerationConfig.MaxOutputTokens)
	return &claim{
		model: messages.Head(cmp.Or(append(inPath, request.Model)...), maxModel),
		size:  len(body), maxOutput: cmp.Or(int64(limit), usualOutput),
		factor: max(tierFactor(request.Tier), tierFactor(request.ServiceTier), tierFactor(request.Speed)),
	}, nil
}

// refuse answers with an error in a shape that all the providers' clients read.
func refuse(w http.ResponseWriter, status int, reason string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(messages.Encode(map[string]any{
		"type": "error", "error": map[string]any{"type": "muster_error", "message": "muster: " + reason},
	}))
}
