// Package web is the dashboard: pages that an ordinary operator's client of the
// fleet renders, and a little script that keeps them up to date.
package web

import (
	"bytes"
	"context"
	"embed"
	"errors"
	"html/template"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/messages/client"
)

var (
	//go:embed templates
	templates embed.FS
	//go:embed static
	static embed.FS
)

const (
	// actor is the name under which the lead records what is done here.
	actor = "dashboard"
	// pageTimeout bounds the making of a page.
	pageTimeout = 20 * time.Second
)

// A Phrase is a few words with a label, and a tone: good, warn, bad, busy, quiet or none.
type Phrase struct{ Label, Text, Tone string }

// Words say what things mean, so that the dashboard and the command line say it alike.
type Words interface {
	Event(*messages.Event) Phrase
	Standing(*messages.Task) Phrase // its state, and what became of it
	Check(*messages.Task) Phrase    // in a word or two
	Facts(*messages.Task) []Phrase  // its check, evidence, flags, runs and cost
	Change(*messages.RunChange) string
	Speaker(messages.Note) string // who said it, and what it is
	Notes(messages.Worker) string
	Headline(text string) string
	Visible(line string) string // shows the characters that would hide or reorder others
	Output(line string) string  // the same, after dropping a program's own colours
	Dollars(usd float64) string
	Age(time.Duration) string
}

// A Dashboard is an http.Handler for the root of a server.
type Dashboard struct {
	*guard
	client *client.Client
	words  Words
	pages  func() *template.Template // parsed when someone first looks
	trend  trend
}

// New returns a dashboard on an operator's client, with new secrets. It answers
// to loopback, to the address that a request reached, and to the given host names.
func New(c *client.Client, words Words, hosts []string) *Dashboard {
	mux := http.NewServeMux()
	d := &Dashboard{guard: newGuard(hosts, mux), client: c.As(actor), words: words}
	d.pages = sync.OnceValue(func() *template.Template {
		return template.Must(template.New("").Funcs(template.FuncMap{
			"base":  func() string { return d.base },
			"words": func() Words { return words },
			"since": func(t time.Time) string { return words.Age(time.Since(t)) },
			"prose": d.prose,
		}).ParseFS(templates, "templates/*.html"))
	})

	for pattern, build := range map[string]func(*http.Request) (page, error){
		"GET /{$}":                       d.fleet,
		"GET /tasks":                     d.tasks,
		"GET /new":                       d.blankForm,
		"POST /new":                      d.submit,
		"GET /tasks/{id}":                d.task,
		"POST /tasks/{id}":               d.decide,
		"GET /tasks/{id}/timeline":       d.moreTimeline,
		"GET /tasks/{id}/runs/{run}":     d.moreLog,
		"GET /tasks/{id}/checks/{check}": d.moreLog,
		"GET /":                          noPage,
	} {
		mux.Handle(pattern, d.render(build))
	}
	mux.HandleFunc("GET /raw/{blob}", d.raw)
	mux.Handle("GET /static/", http.FileServerFS(static))
	return d
}

func noPage(*http.Request) (page, error) {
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
	Data    any
}

const (
	headerSeen = "Muster-Seen"
	anyVersion = "any"
)

func (d *Dashboard) render(build func(*http.Request) (page, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), pageTimeout)
		defer cancel()
		p, err := build(r.WithContext(ctx))
		if err != nil {
			p = page{template: "problem", Title: http.StatusText(statusOf(err))}.with(err)
		}
		if p.redirect != "" {
			http.Redirect(w, r, d.base+p.redirect, http.StatusSeeOther)
			return
		}
		var body bytes.Buffer
		if p.template != "" {
			if err := d.pages().ExecuteTemplate(&body, p.template, p); err != nil {
				http.Error(w, err.Error(), http.StatusInternalServerError)
				return
			}
		}
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		w.WriteHeader(max(p.status, http.StatusOK))
		_, _ = body.WriteTo(w) // the browser may have gone
	}
}

// with returns the page with an error on top.
func (p page) with(err error) page {
	p.status, p.Problem = statusOf(err), err.Error()
	return p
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

// prose makes a text of several lines fit to read.
func (d *Dashboard) prose(text string) string {
	lines := strings.Split(strings.TrimRight(text, "\r\n"), "\n")
	for i, line := range lines {
		lines[i] = d.words.Output(line)
	}
	return strings.Join(lines, "\n")
}
