// Package mockmodel lets tests run the real agent CLIs with no model and no
// network. It stands in for the Anthropic, OpenAI and Gemini APIs, well enough
// for an agent to run one shell command and finish.
//
// The stand-in obeys the latest user text that holds one of these lines:
//
//	MOCK-SH: <command>      call the agent's shell tool, then answer MOCK-DONE and its output
//	MOCK-JS: <code>         likewise with Codex's tool for JavaScript, by which it reaches its other tools
//	MOCK-STATUS: <code>     fail with 401, 429, 500 or 529, as the provider would
//	MOCK-STATUS: 429 quota  fail as for a spent quota
//	MOCK-HANG               never answer
package mockmodel

import (
	"cmp"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
)

// A Server is a running stand-in.
type Server struct {
	URL string

	handler http.Handler

	mu    sync.Mutex
	calls []Call
	spent string
}

// A Call is one request for the model.
type Call struct {
	Model      string
	Credential string // the key or token that came with it
	Body       string
}

// Start serves the stand-in on loopback until the test ends.
func Start(tb testing.TB) *Server {
	tb.Helper()
	s := new(Server)
	mux := http.NewServeMux()
	mux.Handle("POST /v1/messages", s.serve(provider{parseAnthropic, answerAnthropic, failAnthropic}))
	mux.Handle("POST /v1/responses", s.serve(provider{parseOpenAI, answerOpenAI, failOpenAI}))
	mux.Handle("POST /v1beta/models/{call}", s.serve(provider{parseGemini, answerGemini, failGemini}))
	mux.Handle("POST /v1beta1/publishers/google/models/{call}",
		s.serve(provider{parseGemini, answerGemini, failGemini}))
	mux.HandleFunc("POST /v1/alpha/search", func(w http.ResponseWriter, _ *http.Request) {
		writeJSON(w, http.StatusOK, obj{"output": "MOCK-FOUND"})
	})
	s.serveAccounts(mux)
	s.handler = mux
	server := httptest.NewServer(mux)
	tb.Cleanup(server.Close)
	s.URL = server.URL
	return s
}

// BaseURLs returns the variables that send all three providers' calls here.
func (s *Server) BaseURLs() []string {
	return []string{"ANTHROPIC_BASE_URL=" + s.URL, "OPENAI_BASE_URL=" + s.URL + "/v1",
		"GOOGLE_GEMINI_BASE_URL=" + s.URL, "GOOGLE_VERTEX_BASE_URL=" + s.URL}
}

// SpendQuota makes each model whose name has that part answer as for a spent quota.
func (s *Server) SpendQuota(part string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.spent = part
}

// Calls returns the calls so far.
func (s *Server) Calls() []Call {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.calls)
}

func (s *Server) serve(p provider) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var body obj
		if err := json.NewDecoder(r.Body).Decode(&body); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		req := p.parse(r, body)
		bearer := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
		credential := cmp.Or(r.Header.Get("X-Api-Key"), r.Header.Get("X-Goog-Api-Key"), bearer)
		s.mu.Lock()
		s.calls = append(s.calls, Call{Model: req.model, Credential: credential, Body: encode(body)})
		spent := s.spent != "" && strings.Contains(req.model, s.spent)
		s.mu.Unlock()
		if spent {
			p.fail(w, http.StatusTooManyRequests, true)
			return
		}
		p.follow(w, r, req)
	}
}
