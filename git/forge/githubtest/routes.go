package githubtest

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

// These are the paths of Enterprise Server, which a host other than github.com is taken for.
const (
	rest    = "/api/v3"
	graphQL = "/api/graphql"
)

// contents is followed by a path of any length.
const contents = "/contents/"

var notFound = Refuse(http.StatusNotFound, "Not Found")

func (s *Server) route(w http.ResponseWriter, r *http.Request) {
	path, ours := strings.CutPrefix(r.URL.Path, rest+"/repos/"+Name+"/")
	parts, query := strings.Split(path, "/"), r.URL.Query()
	asks := func(name string, value any) bool {
		return query.Get(name) == "" || query.Get(name) == fmt.Sprint(value)
	}
	inState := func(o Object) bool {
		return query.Get("state") == "all" || o["state"] == cmp.Or(query.Get("state"), "open")
	}
	switch last := parts[len(parts)-1]; {
	case r.Header.Get("Authorization") != "Bearer "+Token:
		answer(w, 401, Object{"message": "Bad credentials"})
	case s.Denied != "" && strings.HasSuffix(path, s.Denied):
		answer(w, 403, Object{"message": "Resource not accessible by personal access token"})
	case r.URL.Path == graphQL:
		s.lastEdit(w, r)
	case r.URL.Path == rest+"/user":
		answer(w, 200, User(s.Login))
	case path == "collaborators/reviewer/permission":
		answer(w, 200, Object{"permission": "write", "role_name": "maintain"})
	case path == "collaborators/reader/permission":
		answer(w, 200, Object{"permission": "read", "role_name": "triage"})
	case strings.Contains(r.URL.Path, contents):
		s.contents(w, r)
	case !ours || parts[0] == "collaborators":
		notFound(w, r)
	case r.Method == http.MethodPost && path == "pulls":
		s.createPull(w, r)
	case r.Method == http.MethodPost:
		comment := Object{"id": 1000 + s.Requests, "user": User(s.Login), "created_at": time.Now()}
		s.Add(path, comment)
		s.edit(w, r, 201, comment)
	case strings.HasPrefix(path, "issues/comments/"):
		s.one(w, r, slices.Concat(slices.Collect(maps.Values(s.Lists))...), "id", last)
	case len(parts) == 2 && (parts[0] == "pulls" || parts[0] == "issues"):
		s.one(w, r, s.Lists[parts[0]], "number", last)
	case path == "pulls":
		s.page(w, r, "", s.pulls(query.Get("sort")), func(p Object) bool {
			return inState(p) && asks("head", p["head"].(Object)["label"]) && asks("base", p["base"].(Object)["ref"])
		})
	case path == "issues":
		s.page(w, r, "", s.Lists[path], func(issue Object) bool {
			named := func(l Object) bool { return strings.EqualFold(l["name"].(string), query.Get("labels")) }
			return inState(issue) && (!query.Has("labels") || slices.ContainsFunc(issue["labels"].([]Object), named))
		})
	case last == "logs":
		w.Header().Set("Location", s.store+"/"+parts[2]+"?signature=secret")
		w.WriteHeader(http.StatusFound)
	case last == "runs":
		s.page(w, r, "workflow_runs", s.Lists["actions/runs"], func(run Object) bool {
			return asks("branch", run["head_branch"]) && asks("head_sha", run["head_sha"]) && asks("status", run["status"]) &&
				(len(parts) == 2 || fmt.Sprint(run["workflow_id"]) == parts[2])
		})
	default:
		key := map[string]string{"workflows": "workflows", "jobs": "jobs", "status": "statuses", "check-runs": "check_runs"}[last]
		s.page(w, r, key, s.Lists[path], func(Object) bool { return true })
	}
}

// contents answers with a file, or with those of a folder.
func (s *Server) contents(w http.ResponseWriter, r *http.Request) {
	wanted := strings.Replace(strings.TrimPrefix(r.URL.Path, rest+"/repos/acme/"), contents, "/", 1)
	var files []Object
	for name, text := range s.Files {
		if name == wanted {
			answer(w, 200, Object{"type": "file", "encoding": "base64", "content": base64.StdEncoding.EncodeToString([]byte(text)) + "\n"})
			return
		} else if base, in := strings.CutPrefix(name, wanted+"/"); in {
			files = append(files, Object{"type": "file", "name": base})
		}
	}
	if files == nil {
		notFound(w, r)
	} else {
		answer(w, 200, files)
	}
}

// page answers with one page of a list, bare or under a key.
func (s *Server) page(w http.ResponseWriter, r *http.Request, key string, list []Object, keep func(Object) bool) {
	items := slices.DeleteFunc(append([]Object{}, list...), func(o Object) bool { return !keep(o) })
	query := r.URL.Query()
	page, _ := strconv.Atoi(cmp.Or(query.Get("page"), "1"))
	size, _ := strconv.Atoi(cmp.Or(query.Get("per_page"), "30"))
	size = min(size, 100)
	if page*size < len(items) {
		query.Set("page", strconv.Itoa(page+1))
		w.Header().Set("Link", fmt.Sprintf(`<%s%s?%s>; rel="next"`, s.URL, r.URL.Path, query.Encode()))
	}
	if some := items[min((page-1)*size, len(items)):min(page*size, len(items))]; key == "" {
		answer(w, 200, some)
	} else {
		answer(w, 200, Object{"total_count": len(items), key: some})
	}
}

// pulls returns them as a listing has them, which is with fewer fields.
func (s *Server) pulls(sort string) (listed []Object) {
	for _, pull := range s.Lists["pulls"] {
		pull = maps.Clone(pull)
		delete(pull, "merged")
		delete(pull, "comments")
		delete(pull, "review_comments")
		listed = append(listed, pull)
	}
	if sort == "updated" {
		slices.SortStableFunc(listed, func(a, b Object) int {
			return b["updated_at"].(time.Time).Compare(a["updated_at"].(time.Time))
		})
	}
	return listed
}

func (s *Server) createPull(w http.ResponseWriter, r *http.Request) {
	var in struct {
		Head, Base, Title, Body string
		Draft                   bool
	}
	if err := json.NewDecoder(r.Body).Decode(&in); err != nil {
		s.t.Error(err)
	}
	label := "acme:" + in.Head
	twin := func(p Object) bool { return p["state"] == "open" && p["head"].(Object)["label"] == label }
	if slices.ContainsFunc(s.Lists["pulls"], twin) {
		why := Object{"resource": "PullRequest", "code": "custom", "message": "A pull request already exists for " + label}
		answer(w, 422, Object{"message": "Validation Failed", "errors": []Object{why}})
		return
	}
	pull := s.AddPull(in.Head, in.Base, "c0ffee", time.Now())
	pull["title"], pull["body"], pull["draft"] = in.Title, in.Body, in.Draft
	answer(w, 201, pull)
}

// AddPull opens a pull request, and returns it for the test to change.
func (s *Server) AddPull(branch, base, commit string, at time.Time) Object {
	number := len(s.Lists["pulls"]) + 1
	pull := Object{
		"number": number, "html_url": fmt.Sprint(s.URL, "/", Name, "/pull/", number), "state": "open", "merged_at": nil,
		"head": Object{"label": "acme:" + branch, "ref": branch, "sha": commit}, "base": Object{"ref": base}, "updated_at": at,
	}
	s.Lists["pulls"] = slices.Insert(s.Lists["pulls"], 0, pull) // newest first
	return pull
}

// one answers with the item of a list that has this value in a field.
func (s *Server) one(w http.ResponseWriter, r *http.Request, list []Object, field, value string) {
	if at := slices.IndexFunc(list, func(o Object) bool { return fmt.Sprint(o[field]) == value }); at >= 0 {
		s.edit(w, r, 200, list[at])
	} else {
		notFound(w, r)
	}
}

// edit sets any fields that the request has, and answers with the item.
func (s *Server) edit(w http.ResponseWriter, r *http.Request, status int, item Object) {
	_ = json.NewDecoder(r.Body).Decode(&item) // a GET has none
	answer(w, status, item)
}

// lastEdit answers the one GraphQL query that muster has.
func (s *Server) lastEdit(w http.ResponseWriter, r *http.Request) {
	var in struct{ Variables struct{ Number int } }
	if err := json.NewDecoder(r.Body).Decode(&in); err != nil {
		s.t.Error(err)
	}
	issue := Object{"lastEditedAt": nil}
	if at, edited := s.Edits[in.Variables.Number]; edited {
		issue["lastEditedAt"] = at
	}
	answer(w, 200, Object{"data": Object{"repository": Object{"issue": issue}}})
}
