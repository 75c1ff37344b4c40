// Package forge opens and follows pull requests, and reads issues and CI results, on
// GitHub and on Gitea or Forgejo.
package forge

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"time"
)

// The kinds of forge. Forgejo has Gitea's API.
const (
	GitHub = "github"
	Gitea  = "gitea"
)

const (
	callTimeout = 4 * time.Minute // for one method, with its pages, retries and waits
	maxPages    = 20              // of any listing
	maxTitle    = 240             // characters; both forges stop near 255
	maxBody     = 60_000          // characters; GitHub refuses more than 65,536
)

// A Config names one repository on a forge. What is empty follows from Remote.
type Config struct {
	Kind   string // GitHub or Gitea
	URL    string // of the forge's web pages
	Repo   string // OWNER/NAME
	Remote string // the repository's git URL
	// Token is asked again once the forge has refused its answer. What it returns is
	// sent to the forge's API and to no other host. Nil or "" sends none.
	Token func(context.Context) (string, error)
	// TokenSource is where a person puts the token, such as a variable's name. Errors name it.
	TokenSource string
}

// A State is where a pull request stands.
type State string

// The states.
const (
	Opened State = "open"
	Merged State = "merged"
	Closed State = "closed" // and not merged
)

// A Pull is a pull request.
type Pull struct {
	Number int64
	URL    string
	State  State
	Draft  bool
	Head   string // the commit
	Body   string
}

// A NewPull asks to merge the branch Head into the branch Base.
type NewPull struct {
	Head, Base  string
	Title, Body string
	Draft       bool
}

// A Forge is one repository on a forge. It is safe for concurrent use.
type Forge struct {
	place
	http *http.Client
	site site

	tokenSource string
}

// A site is what differs between the kinds of forge.
type site interface {
	find(ctx context.Context, head, base string) (*Pull, error)
	create(ctx context.Context, pull NewPull) (*Pull, error)
	setBody(ctx context.Context, number int64, body string) error
	pull(ctx context.Context, number int64) (*Pull, error)
	// reviews returns a pull request's reviews and, if asked, the remarks on its lines.
	reviews(ctx context.Context, number int64, remarks bool) ([]comment, error)
	mayWrite(ctx context.Context, user string) (bool, error)
	// branchRuns returns runs on a branch, newest first: for each workflow in
	// use, at least the latest that passed or failed.
	branchRuns(ctx context.Context, branch string) ([]run, error)
	// commitRuns returns a commit's runs, newest first.
	commitRuns(ctx context.Context, commit string) ([]run, error)
	failedJobs(ctx context.Context, run int64) ([]job, error)
}

// Open checks c, and asks the forge nothing.
func Open(c Config) (*Forge, error) { return newForge(c, nil) }

// newForge makes each request conditional if it is given a place to keep the answers.
func newForge(c Config, kept *shelf[string, keptAnswer]) (*Forge, error) {
	at, err := locate(c)
	if err != nil {
		return nil, err
	}
	f := &Forge{place: at, http: newClient(at.api, c.Token), tokenSource: c.TokenSource}
	if kept != nil {
		f.http.Transport = conditional{f.http.Transport, kept}
	}
	if at.kind == Gitea {
		f.site = giteaSite{at, f.http}
		return f, nil
	}
	f.site, err = newGitHub(at, f.http)
	return f, err
}

// Kind returns GitHub or Gitea.
func (f *Forge) Kind() string { return f.kind }

// Reach asks whether the token can see the repository.
func (f *Forge) Reach(ctx context.Context) error {
	_, err := call(ctx, f, "try the token", func(ctx context.Context) (struct{}, error) {
		return get[struct{}](ctx, f, f.at())
	})
	return err
}

// Find returns the pull request from a branch of this repository into base: the
// open one, else one that is merged or closed, else nil.
func (f *Forge) Find(ctx context.Context, head, base string) (*Pull, error) {
	return call(ctx, f, "find the pull request of "+head, func(ctx context.Context) (*Pull, error) {
		return f.site.find(ctx, head, base)
	})
}

// Create opens a pull request. After an error it may still exist: Find tells.
func (f *Forge) Create(ctx context.Context, pull NewPull) (*Pull, error) {
	pull.Title, pull.Body = fmt.Sprintf("%.*s", maxTitle, pull.Title), fmt.Sprintf("%.*s", maxBody, pull.Body)
	return call(ctx, f, "open a pull request for "+pull.Head, func(ctx context.Context) (*Pull, error) {
		return f.site.create(ctx, pull)
	})
}

// SetBody replaces a pull request's description.
func (f *Forge) SetBody(ctx context.Context, number int64, body string) error {
	_, err := call(ctx, f, fmt.Sprint("update pull request ", number), func(ctx context.Context) (any, error) {
		return nil, f.site.setBody(ctx, number, fmt.Sprintf("%.*s", maxBody, body))
	})
	return err
}

// Pull reads a pull request.
func (f *Forge) Pull(ctx context.Context, number int64) (*Pull, error) {
	return call(ctx, f, fmt.Sprint("read pull request ", number), func(ctx context.Context) (*Pull, error) {
		return f.site.pull(ctx, number)
	})
}

// call bounds one method's time, and words its error.
func call[T any](ctx context.Context, f *Forge, what string, do func(context.Context) (T, error)) (T, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	result, err := do(ctx)
	var broken *net.OpError
	if errors.Is(err, context.DeadlineExceeded) || errors.Is(err, io.ErrUnexpectedEOF) || errors.As(err, &broken) {
		err = awayError{bare(err)} // an answer was cut short
	}
	if err != nil {
		err = fmt.Errorf("%s in %s/%s/%s: %w%s", what, f.web, f.owner, f.name, bare(err), f.advice(err))
	}
	return result, err
}

func (f *Forge) advice(err error) string {
	var refused *refusal
	if !errors.As(err, &refused) {
		return ""
	}
	in := ""
	if f.tokenSource != "" {
		in = ", from " + f.tokenSource
	}
	switch refused.status {
	case http.StatusUnauthorized:
		return "; give the worker a valid token" + in
	case http.StatusForbidden:
		return "; check that the worker has a token that may write pull requests and issues, and read CI" + in
	case http.StatusNotFound:
		return "; check that the worker has a token that can see the repository" + in +
			"; also check the project's forge.url, forge.repo and forge.kind (now " + f.kind + ")"
	default:
		return ""
	}
}

func state(closed, merged bool) State {
	switch {
	case merged:
		return Merged
	case closed:
		return Closed
	default:
		return Opened
	}
}

// oneLine keeps a name that others chose from adding lines of its own.
func oneLine(text string) string {
	return fmt.Sprintf("%.300s", strings.Join(strings.Fields(text), " "))
}
