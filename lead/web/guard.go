package web

import (
	"crypto/rand"
	"crypto/subtle"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

const (
	cookieName = "muster"
	policy     = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
		"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)

// A guard lets through only a browser that has opened the link.
//
// A browser sends a host's cookies to all of its ports, and a run may serve on
// one of them. So the pages lie under a random path, which is the cookie's too:
// no other port can ask for a URL that the cookie would go with. All three
// secrets end with the process, since a run could then take over the port itself.
type guard struct {
	token   string // in the link
	session string // in the cookie
	base    string // the path
	hosts   []string
	next    http.Handler
}

func newGuard(hosts []string, next http.Handler) *guard {
	base := "/" + strings.ToLower(rand.Text())
	return &guard{
		token: rand.Text(), session: rand.Text(), base: base, hosts: hosts, next: http.StripPrefix(base, next),
	}
}

// Link returns the path and query that open the dashboard, with an operator's rights.
func (g *guard) Link() string { return "/?token=" + g.token }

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
			"Use the link that muster printed, or give the name with --advertise or --http.", http.StatusForbidden)
	case crossSite(r):
		http.Error(w, "The dashboard takes no requests from other sites.", http.StatusForbidden)
	case r.Method == http.MethodGet && same(r.URL.Query().Get("token"), g.token):
		// Lax, or a link that was clicked in another site's page would not work.
		http.SetCookie(w, &http.Cookie{
			Name: cookieName, Value: g.session, Path: g.base + "/", HttpOnly: true, SameSite: http.SameSiteLaxMode,
			Secure: r.Header.Get("X-Forwarded-Proto") == "https",
		})
		http.Redirect(w, r, g.base+"/", http.StatusSeeOther)
	case same(r.URL.Path[:min(len(r.URL.Path), len(g.base)+1)], g.base+"/") &&
		slices.ContainsFunc(r.CookiesNamed(cookieName), func(c *http.Cookie) bool { return same(c.Value, g.session) }):
		g.next.ServeHTTP(w, r)
	default:
		http.Error(w, "Open the dashboard with the link that `muster up` or `muster lead` printed. "+
			"Each start prints a new one.", http.StatusUnauthorized)
	}
}

func same(given, secret string) bool {
	return subtle.ConstantTimeCompare([]byte(given), []byte(secret)) == 1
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
