// Package web is the dashboard: pages that a client of the fleet renders with the rights
// of whoever is signed in, and scripts that keep them up to date and keep what is typed.
package web

import (
	"bytes"
	"context"
	"crypto/sha256"
	"embed"
	"errors"
	"fmt"
	"html/template"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/muster/muster/lead/web/access"
	"github.com/muster/muster/messages"
	"github.com/muster/muster/messages/client"
)

var (
	//go:embed templates
	templates embed.FS
	//go:embed static
	static embed.FS
)

// How long the making of a page may take, and a form with its files.
const (
	pageTimeout = 20 * time.Second
	formTimeout = 100 * time.Second
)

// What the scripts and the server tell each other.
const (
	headerSeen   = "Muster-Seen"   // the Version of the page that asks whether it has changed
	headerScript = "Muster-Script" // a script sends the form, and keeps what was typed
	headerNext   = "Muster-Next"   // where that script should go
)

// A site renders the pages.
type site struct {
	client *client.Client
	words  Words
	base   string
	pages  func() *template.Template // parsed when someone first looks
}

// New returns the dashboard's pages, for an access guard to serve under base. The client is an operator's.
func New(c *client.Client, words Words, base string) http.Handler {
	s := &site{client: c, words: words, base: base, pages: sync.OnceValue(func() *template.Template {
		return template.Must(template.New("").Funcs(functions(words, base)).ParseFS(templates, "templates/*.html"))
	})}
	mux, tasks := http.NewServeMux(), &taskPages{}
	for pattern, build := range map[string]func(*visit) (page, error){
		"GET /{$}":                       inboxPage,
		"POST /{$}":                      withForm(approveTogether),
		"GET /fleet":                     new(fleetPages).page,
		"GET /tasks":                     listPage,
		"GET /new":                       blankForm,
		"POST /new":                      withForm(submit),
		"GET /tasks/{id}":                tasks.page,
		"POST /tasks/{id}":               withForm(tasks.decide),
		"GET /tasks/{id}/rows":           tasks.changes.moreRows,
		"GET /tasks/{id}/timeline":       moreTimeline,
		"GET /tasks/{id}/runs/{run}":     moreLog,
		"GET /tasks/{id}/checks/{check}": moreLog,
		"GET /":                          noPage,
	} {
		mux.Handle(pattern, s.render(build))
	}
	mux.HandleFunc("GET /raw/{blob}", s.raw)
	mux.HandleFunc("GET /tasks/{id}/attached/{blob}", s.attachment)
	mux.Handle("GET /static/", http.FileServerFS(static))
	return mux
}

// A visit is a request, and a client with the name and the rights of the person who made it.
type visit struct {
	*http.Request
	client *client.Client
	words  Words
}

func (s *site) visit(r *http.Request) *visit { return &visit{r, s.client.As(access.Who(r)), s.words} }

// task returns the one that the path names.
func (v *visit) task() (*messages.Task, error) { return v.client.Show(v.Context(), v.PathValue("id")) }

// number reads a number of the dashboard's own making. Anything else is zero.
func number(text string) int {
	n, _ := strconv.ParseUint(text, 10, 62)
	return int(n)
}

func noPage(*visit) (page, error) {
	return page{}, messages.ErrNotFound.Errorf("there is no such page")
}

// A page is a template and its data, or a bare status, or where to go instead.
type page struct {
	template string
	redirect string
	status   int

	Title string
	Tab   string // the item of the menu that it belongs to
	// Version, if set, has the script keep the page up to date. It sends the
	// version back, so that a page that is costly to make can say it is unchanged.
	Version string
	Problem string // why the form that was just sent did nothing
	Done    done
	Who     messages.Identity
	Data    any
}

const anyVersion = "any"

var unchanged = page{status: http.StatusNoContent}

func versionOf(shown ...any) string {
	return fmt.Sprintf("%.12x", sha256.Sum256(messages.Encode(shown)))
}

// with returns the page with an error on top.
func (p page) with(err error) page {
	p.status, p.Problem = statusOf(err), err.Error()
	return p
}

func (s *site) render(build func(*visit) (page, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		timeout := pageTimeout
		if r.Method == http.MethodPost {
			timeout = formTimeout
		}
		ctx, cancel := context.WithTimeout(r.Context(), timeout)
		defer cancel()
		p, err := build(s.visit(r.WithContext(ctx)))
		if err != nil {
			p = page{template: "problem", Title: http.StatusText(statusOf(err))}.with(err)
		}
		p.Who, p.Done = access.Who(r), doneOf(r.URL.Query())
		switch scripted := r.Header.Get(headerScript) != ""; {
		case p.redirect != "" && scripted:
			w.Header().Set(headerNext, s.base+p.redirect)
		case p.redirect != "":
			http.Redirect(w, r, s.base+p.redirect, http.StatusSeeOther)
		case p.Problem != "" && scripted:
			http.Error(w, p.Problem, p.status)
		default:
			s.write(w, p)
		}
	}
}

func (s *site) write(w http.ResponseWriter, p page) {
	var body bytes.Buffer
	if p.template != "" {
		if err := s.pages().ExecuteTemplate(&body, p.template, p); err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(max(p.status, http.StatusOK))
	_, _ = body.WriteTo(w) // the browser may have gone
}

func statusOf(err error) int {
	switch {
	case errors.Is(err, messages.ErrNotFound):
		return http.StatusNotFound
	case errors.Is(err, messages.ErrInvalid):
		return http.StatusBadRequest
	case errors.Is(err, messages.ErrRefused), errors.Is(err, messages.ErrNoWorker):
		return http.StatusConflict
	case errors.Is(err, messages.ErrDamaged):
		return http.StatusInternalServerError
	default:
		return http.StatusServiceUnavailable
	}
}

func head[T any](all []T, n int) []T { return all[:min(n, len(all))] }
