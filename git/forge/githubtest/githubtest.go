// Package githubtest stands in for GitHub's REST API on loopback, for tests. Each request and
// each answer is checked against GitHub's OpenAPI description, if that is at hand.
package githubtest

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
	"time"
)

// Token is the only one that the server takes.
const Token = "token-for-the-stand-in"

// Name is that of the only repository. Its users are "reviewer", who may write, and "reader", who may not.
const Name = "acme/shop"

// Object is one of JSON.
type Object = map[string]any

// A Server serves one repository until the test ends. A test may use its fields between requests.
type Server struct {
	URL     string
	Lists   map[string][]Object // by path under the repository
	Logs    map[string]string   // by job
	Files   map[string]string   // by REPOSITORY/PATH, in any of the owner's
	Edits   map[int]time.Time   // when an issue's body was last edited
	Denied  string              // the end of the paths that the token may not read
	Trouble []http.HandlerFunc  // answer the next requests
	Login   string              // the token's user

	Requests int // all of them
	Counted  int // those that count against the rate limit, as an answer of 304 does not

	t     *testing.T
	store string // the other host, where logs are kept
	mu    sync.Mutex
}

// Start starts one.
func Start(t *testing.T) *Server {
	t.Helper()
	s := &Server{t: t, Lists: map[string][]Object{}, Logs: map[string]string{}, Files: map[string]string{}, Edits: map[int]time.Time{}, Login: "reviewer"}
	if _, err := description(); err != nil {
		t.Fatal(err)
	}
	store := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" {
			t.Error("the token went to the host that keeps logs")
		}
		log, ok := s.Logs[r.URL.Path[1:]]
		if !ok {
			panic(http.ErrAbortHandler)
		}
		_, _ = io.WriteString(w, log)
	}))
	api := httptest.NewServer(http.HandlerFunc(s.serve))
	t.Cleanup(store.Close)
	t.Cleanup(api.Close)
	s.URL, s.store = api.URL, store.URL
	return s
}

// Add adds to the end of a list.
func (s *Server) Add(path string, items ...Object) { s.Lists[path] = append(s.Lists[path], items...) }

// User returns an account.
func User(login string) Object { return Object{"login": login} }

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.Requests++
	s.Counted++
	if len(s.Trouble) > 0 {
		next := s.Trouble[0]
		s.Trouble = s.Trouble[1:]
		next(w, r)
		return
	}
	sent, _ := io.ReadAll(r.Body)
	r.Body = io.NopCloser(bytes.NewReader(sent))
	made := httptest.NewRecorder()
	s.route(made, r)
	if d, _ := description(); d != nil && r.URL.Path != graphQL {
		if err := d.check(r, sent, made); err != nil {
			s.t.Errorf("GitHub's description does not allow %s %s: %v", r.Method, r.URL, err)
		}
	}
	if r.Method == http.MethodGet && made.Code == http.StatusOK {
		tag := fmt.Sprintf(`W/"%x"`, sha256.Sum256(made.Body.Bytes()))
		if w.Header().Set("ETag", tag); r.Header.Get("If-None-Match") == tag {
			s.Counted--
			w.WriteHeader(http.StatusNotModified)
			return
		}
	}
	maps.Copy(w.Header(), made.Header())
	w.WriteHeader(made.Code)
	_, _ = made.Body.WriteTo(w)
}

func answer(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json; charset=utf-8")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
}

// Refuse returns trouble: an error with these pairs of header and value.
func Refuse(status int, message string, headers ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		for pair := range slices.Chunk(headers, 2) {
			w.Header().Set(pair[0], pair[1])
		}
		answer(w, status, Object{"message": message})
	}
}
