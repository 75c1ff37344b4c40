package access

import (
	"context"
	"crypto/subtle"
	"embed"
	"errors"
	"html/template"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/muster/muster/messages"
)

const (
	cookieName = "muster"
	policy     = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
		"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)

var (
	//go:embed door
	door     embed.FS
	doorPage = template.Must(template.ParseFS(door, "door/door.html"))
)

// A guard lets through only a browser that is signed in.
//
// A browser sends a host's cookies to all of its ports, and other programs serve on
// them. So the pages lie under a random path, which is the cookie's too: no other
// port can ask for a URL that the cookie would go with.
type guard struct {
	signIns *SignIns
	hosts   []string
	next    http.Handler
}

// Guard returns a handler for the root of a server, which passes on what is asked under Path, without
// that path. It answers to loopback, to the address that a request reached, to the name in its links,
// and to the given host names.
func (s *SignIns) Guard(hosts []string, next http.Handler) http.Handler {
	if root, err := url.Parse(s.root); err == nil {
		hosts = append(slices.Clip(hosts), root.Hostname())
	}
	return &guard{signIns: s, hosts: hosts, next: http.StripPrefix(s.path, next)}
}

type whoKey struct{}

// Who returns the person who made a request that the guard has passed on.
func Who(r *http.Request) messages.Identity { return r.Context().Value(whoKey{}).(messages.Identity) }

func (g *guard) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	for name, value := range map[string]string{
		"Content-Security-Policy": policy, "X-Content-Type-Options": "nosniff",
		"Referrer-Policy": "same-origin", "Cache-Control": "no-store",
		"Cross-Origin-Opener-Policy": "same-origin", "Cross-Origin-Resource-Policy": "same-origin",
	} {
		w.Header().Set(name, value)
	}
	switch {
	case !g.knows(r):
		http.Error(w, "The dashboard does not answer to this host name. "+
			"Use a link from `muster dashboard`, or give the lead this address with --dashboard-url.", http.StatusForbidden)
	case crossSite(r):
		http.Error(w, "The dashboard takes no requests from other sites.", http.StatusForbidden)
	case r.URL.Path == "/door/door.css", r.URL.Path == "/door/door.js":
		http.FileServerFS(door).ServeHTTP(w, r)
	case r.Method == http.MethodGet && r.URL.Path == "/" && r.URL.Query().Has("token"):
		g.signIn(w, r)
	default:
		g.admit(w, r)
	}
}

func (g *guard) signIn(w http.ResponseWriter, r *http.Request) {
	secret, err := g.signIns.redeem(r.URL.Query().Get("token"))
	if err != nil {
		turnAway(w, "This link has been used, or is more than ten minutes old.", err)
		return
	}
	g.setCookie(w, r, secret, int(signInLasts.Seconds()))
	http.Redirect(w, r, g.signIns.path+"/", http.StatusSeeOther)
}

func (g *guard) admit(w http.ResponseWriter, r *http.Request) {
	who, secret, err := g.identify(r)
	switch {
	case err != nil:
		turnAway(w, "You are not signed in.", err)
	case r.Method == http.MethodPost && r.URL.Path == g.signIns.path+"/sign-out":
		if err := g.signIns.end(secret); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		g.setCookie(w, r, "", -1)
		http.Redirect(w, r, g.signIns.path+"/", http.StatusSeeOther)
	default:
		g.next.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), whoKey{}, who)))
	}
}

// identify tries each cookie, since a program on another port may have set one of the same name.
func (g *guard) identify(r *http.Request) (who messages.Identity, secret string, err error) {
	prefix := g.signIns.path + "/"
	if subtle.ConstantTimeCompare([]byte(r.URL.Path[:min(len(r.URL.Path), len(prefix))]), []byte(prefix)) == 1 {
		for _, cookie := range r.CookiesNamed(cookieName) {
			if who, err = g.signIns.who(cookie.Value); !errors.Is(err, messages.ErrNotFound) {
				return who, cookie.Value, err
			}
		}
	}
	return who, "", messages.ErrNotFound
}

func (g *guard) setCookie(w http.ResponseWriter, r *http.Request, secret string, seconds int) {
	http.SetCookie(w, &http.Cookie{
		Name: cookieName, Value: secret, Path: g.signIns.path + "/", MaxAge: seconds, HttpOnly: true,
		SameSite: http.SameSiteLaxMode, // or a link that was clicked in another site's page would not work
		Secure:   r.Header.Get("X-Forwarded-Proto") == "https" || strings.HasPrefix(g.signIns.root, "https:"),
	})
}

// turnAway says how to sign in, unless the fault is the lead's.
func turnAway(w http.ResponseWriter, why string, err error) {
	if !errors.Is(err, messages.ErrNotFound) {
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(http.StatusUnauthorized)
	_ = doorPage.Execute(w, why) // the browser may have gone
}

// knows reports whether the Host header names this server. Another site can point its own name here.
func (g *guard) knows(r *http.Request) bool {
	host := (&url.URL{Host: r.Host}).Hostname()
	ip := net.ParseIP(host)
	reached, _ := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	is := func(name string) bool { return name != "" && strings.EqualFold(name, host) }
	return is("localhost") || ip.IsLoopback() || reached != nil &&
		ip.Equal(reached.IP) || slices.ContainsFunc(g.hosts, is)
}

// crossSite reports whether a page of another origin made the request, other than by a link that opens a page.
func crossSite(r *http.Request) bool {
	if r.Method == http.MethodGet && r.Header.Get("Sec-Fetch-Mode") == "navigate" &&
		r.Header.Get("Sec-Fetch-Dest") == "document" {
		return false
	}
	// The library passes every GET, so each request is shown to it as a POST.
	return new(http.CrossOriginProtection).Check(&http.Request{
		Method: http.MethodPost, URL: r.URL, Host: r.Host, Header: r.Header,
	}) != nil
}
