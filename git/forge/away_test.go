package forge

import (
	"net/http"
	"net/http/httptest"
	"testing"
)

func TestAnOutageIsToldFromANo(t *testing.T) {
	const closed, cutShort = 0, http.StatusOK
	for _, kind := range []string{GitHub, Gitea} {
		for status, want := range map[int]bool{
			closed: true, cutShort: true, http.StatusBadGateway: true, http.StatusTooManyRequests: true,
			http.StatusUnauthorized: false, http.StatusForbidden: false, http.StatusUnprocessableEntity: false,
		} {
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				if status == http.StatusTooManyRequests {
					w.Header().Set("Retry-After", "600")
				}
				w.Header().Set("Content-Length", "100")
				w.WriteHeader(status)
				_, _ = w.Write([]byte("{"))
			}))
			if status == closed {
				server.Close()
			}
			f, err := Open(Config{Kind: kind, URL: server.URL, Repo: "o/r"})
			if err != nil {
				t.Fatal(err)
			}
			if _, err = f.Create(t.Context(), NewPull{Head: "a", Base: "b"}); err == nil || Away(err) != want {
				t.Errorf("%s, %d: Away is not %v for %v", kind, status, want, err)
			}
			server.Close()
			pauses.Delete(caller{server.Listener.Addr().String(), ""}) // the port will be used again
		}
	}
}
