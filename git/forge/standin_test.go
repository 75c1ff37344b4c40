package forge

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
)

type object = map[string]any

const standInToken = "token-for-the-stand-in"

// A standIn serves the repository acme/shop as GitHub's REST API does. Its
// paths, parameters, statuses and fields are those of GitHub's OpenAPI description.
type standIn struct {
	t     *testing.T
	url   string
	store string // the other host, where logs are kept

	mu       sync.Mutex
	lists    map[string][]object // by path under the repository
	logs     map[string]string   // by job
	trouble  []http.HandlerFunc  // answer the next requests
	requests int
}

func newStandIn(t *testing.T) (*standIn, *Forge) {
	t.Parallel()
	s := &standIn{t: t, lists: map[string][]object{}, logs: map[string]string{}}
	store := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" {
			t.Error("the token went to the host that keeps logs")
		}
		log, ok := s.logs[r.URL.Path[1:]]
		if !ok {
			panic(http.ErrAbortHandler)
		}
		_, _ = io.WriteString(w, log)
	}))
	api := httptest.NewServer(s)
	t.Cleanup(store.Close)
	t.Cleanup(api.Close)
	t.Cleanup(func() { pauses.Delete(caller{api.Listener.Addr().String(), standInToken}) }) // the port will be used again
	s.url, s.store = api.URL, store.URL
	return s, s.open(standInToken)
}

func (s *standIn) open(token string) *Forge {
	return open(s.t, Config{Kind: GitHub, URL: s.url, Repo: "acme/shop"}, token)
}

func (s *standIn) add(path string, items ...object) { s.lists[path] = append(s.lists[path], items...) }

func (s *standIn) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests++
	if len(s.trouble) > 0 {
		next := s.trouble[0]
		s.trouble = s.trouble[1:]
		next(w, r)
		return
	}
	path, ours := strings.CutPrefix(r.URL.Path, "/api/v3/repos/acme/shop/")
	parts, query := strings.Split(path, "/"), r.URL.Query()
	switch last := parts[len(parts)-1]; {
	case r.Header.Get("Authorization") != "Bearer "+standInToken:
		answer(w, 401, object{"message": "Bad credentials"})
	case path == "collaborators/reviewer/permission":
		answer(w, 200, object{"permission": "write", "role_name": "maintain"})
	case path == "collaborators/reader/permission":
		answer(w, 200, object{"permission": "read", "role_name": "read"})
	case !ours || parts[0] == "collaborators":
		answer(w, 404, object{"message": "Not Found"})
	case r.Method == "POST":
		s.create(w, r)
	case path == "pulls":
		s.page(w, r, "", path, func(p object) bool {
			state := cmp.Or(query.Get("state"), "open")
			return (state == "all" || p["state"] == state) && p["head"].(object)["label"] == query.Get("head") && p["base"].(object)["ref"] == query.Get("base")
		})
	case len(parts) == 2 && parts[0] == "pulls":
		s.pull(w, r, last)
	case last == "logs":
		w.Header().Set("Location", s.store+"/"+parts[2]+"?signature=secret")
		w.WriteHeader(http.StatusFound)
	case last == "runs":
		s.page(w, r, "workflow_runs", "actions/runs", func(run object) bool {
			is := func(field, want string) bool { return want == "" || fmt.Sprint(run[field]) == want }
			return is("head_branch", query.Get("branch")) && is("head_sha", query.Get("head_sha")) && is("status", query.Get("status")) && (len(parts) == 2 || is("workflow_id", parts[2]))
		})
	default:
		s.page(w, r, map[string]string{"workflows": "workflows", "jobs": "jobs", "status": "statuses", "check-runs": "check_runs"}[last], path, func(object) bool { return true })
	}
}

// page answers with one page of a list, bare or under a key.
func (s *standIn) page(w http.ResponseWriter, r *http.Request, key, list string, keep func(object) bool) {
	items := slices.DeleteFunc(append([]object{}, s.lists[list]...), func(o object) bool { return !keep(o) })
	query := r.URL.Query()
	page, _ := strconv.Atoi(cmp.Or(query.Get("page"), "1"))
	size, _ := strconv.Atoi(cmp.Or(query.Get("per_page"), "30"))
	size = min(size, 100)
	if page*size < len(items) {
		query.Set("page", strconv.Itoa(page+1))
		w.Header().Set("Link", fmt.Sprintf(`<%s%s?%s>; rel="next"`, s.url, r.URL.Path, query.Encode()))
	}
	if some := items[min((page-1)*size, len(items)):min(page*size, len(items))]; key == "" {
		answer(w, 200, some)
	} else {
		answer(w, 200, object{"total_count": len(items), key: some})
	}
}

func (s *standIn) create(w http.ResponseWriter, r *http.Request) {
	var in struct {
		Head, Base, Title, Body string
		Draft                   bool
	}
	if err := json.NewDecoder(r.Body).Decode(&in); err != nil {
		s.t.Error(err)
	}
	label := "acme:" + in.Head
	if slices.ContainsFunc(s.lists["pulls"], func(p object) bool { return p["state"] == "open" && p["head"].(object)["label"] == label }) {
		answer(w, 422, object{"message": "Validation Failed", "errors": []object{{"resource": "PullRequest", "code": "custom", "message": "A pull request already exists for " + label}}})
		return
	}
	number := len(s.lists["pulls"]) + 1
	pull := object{
		"number": number, "html_url": fmt.Sprint(s.url, "/acme/shop/pull/", number), "state": "open", "merged_at": nil, "title": in.Title, "body": in.Body, "draft": in.Draft,
		"head": object{"label": label, "ref": in.Head, "sha": "c0ffee"}, "base": object{"ref": in.Base},
	}
	s.lists["pulls"] = slices.Insert(s.lists["pulls"], 0, pull) // newest first
	answer(w, 201, pull)
}

func (s *standIn) pull(w http.ResponseWriter, r *http.Request, number string) {
	for _, pull := range s.lists["pulls"] {
		if fmt.Sprint(pull["number"]) == number {
			_ = json.NewDecoder(r.Body).Decode(&pull) // a PATCH's fields
			answer(w, 200, pull)
			return
		}
	}
	answer(w, 404, object{"message": "Not Found"})
}

func answer(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json; charset=utf-8")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
}

// refuse returns trouble: an error with these pairs of header and value.
func refuse(status int, message string, headers ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		for pair := range slices.Chunk(headers, 2) {
			w.Header().Set(pair[0], pair[1])
		}
		answer(w, status, object{"message": message})
	}
}
