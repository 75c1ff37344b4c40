package access

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestOnlyTheBrowserThatOpenedTheLinkGetsThrough(t *testing.T) {
	f := newFleet(t)
	s := f.start()
	token := f.token(s)
	g := s.Guard([]string{"", "lead.example.com"}, http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	send := func(method, url string, headers ...string) *httptest.ResponseRecorder {
		r, w := httptest.NewRequest(method, url, nil), httptest.NewRecorder()
		for _, header := range headers {
			name, value, _ := strings.Cut(header, ": ")
			r.Header.Add(name, value)
		}
		g.ServeHTTP(w, r)
		return w
	}
	const root = "http://127.0.0.1:4280"
	login := send("GET", root+"/?token="+token)
	set, err := http.ParseSetCookie(login.Header().Get("Set-Cookie"))
	if err != nil || !set.HttpOnly || set.Path == "/" ||
		set.Path != login.Header().Get("Location") || set.Value == token {
		t.Fatalf("the link answers with %v (%v)", login.Header(), err)
	}
	cookie, home := "Cookie: muster="+set.Value, root+set.Path
	link := []string{cookie, "Sec-Fetch-Site: cross-site", "Sec-Fetch-Mode: navigate", "Sec-Fetch-Dest: document"}

	for name, c := range map[string]struct {
		got  *httptest.ResponseRecorder
		want int
	}{
		"a page":                       {send("GET", home, cookie), 200},
		"its own form":                 {send("POST", home, cookie, "Sec-Fetch-Site: same-origin"), 200},
		"its own form, without TLS":    {send("POST", home, cookie, "Origin: "+root), 200},
		"beside another port's cookie": {send("GET", home, "Cookie: muster=x", cookie), 200},
		"a link from elsewhere":        {send("GET", home, link...), 200},
		"through a tunnel":             {send("GET", "http://localhost:9000"+set.Path, cookie), 200},
		"by its own name":              {send("GET", "http://Lead.example.com"+set.Path, cookie), 200},
		"no cookie":                    {send("GET", home), 401},
		"a form with no cookie":        {send("POST", home+"new"), 401},
		"a wrong cookie":               {send("GET", home, "Cookie: muster="+token), 401},
		"the link again":               {send("GET", root+"/?token="+token), 401},
		"a wrong token":                {send("GET", root+"/?token=x"), 401},
		"an empty token":               {send("GET", root+"/?token="), 401},
		"outside the path":             {send("GET", root+"/", cookie), 401},
		"a foreign host":               {send("GET", "http://other.example.com"+set.Path, cookie), 403},
		"the link on a foreign host":   {send("GET", "http://other.example.com/?token="+f.token(s)), 403},
		"a foreign address":            {send("GET", "http://192.0.2.9"+set.Path, cookie), 403},
		"a form from elsewhere":        {send("POST", home, link...), 403},
		"a script on another port":     {send("GET", home, cookie, "Sec-Fetch-Site: same-site"), 403},
		"another port, without TLS":    {send("POST", home, cookie, "Origin: http://127.0.0.1:3000"), 403},
	} {
		if c.got.Code != c.want || c.got.Header().Get("Content-Security-Policy") != policy {
			t.Errorf("%s: got %d with %v, want %d", name, c.got.Code, c.got.Header(), c.want)
		}
		answer := c.got.Body.String() + c.got.Header().Get("Location") + c.got.Header().Get("Set-Cookie")
		if strings.Contains(answer, s.Path()) {
			t.Errorf("%s: the answer gives the path away", name)
		}
	}
}
