package mockmodel

import (
	"net/http"
	"strings"

	"github.com/klauspost/compress/zstd"
)

// accountHosts are the model services that agents call with a person's login.
var accountHosts = []string{"api.anthropic.com", "chatgpt.com", "cloudcode-pa.googleapis.com"}

// serveAccounts adds what those have beside the public APIs.
func (s *Server) serveAccounts(mux *http.ServeMux) {
	const responses = "/backend-api/codex/responses"
	mux.Handle("POST "+responses, unpacking(s.serve(provider{parseOpenAI, answerOpenAI, failOpenAI})))
	mux.HandleFunc("GET "+responses, func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusUpgradeRequired) // on which Codex gives WebSockets up at once
	})
	for _, method := range []string{"generateContent", "streamGenerateContent"} {
		mux.Handle("POST /v1internal:"+method, s.serve(provider{parseCodeAssist, answerCodeAssist, failGemini}))
	}
	for pattern, answer := range map[string]obj{
		"/tokeninfo": {"expires_in": 3600, "scope": "openid"},
		"/backend-api/wham/accounts/check": {"accounts": []obj{{
			"id": "a", "workspace_backend_origin": "https://chatgpt.com", "account_routing_override": "NO_CONSTRAINT",
		}}},
		"/v1internal:loadCodeAssist": {"currentTier": obj{"id": "standard-tier"}, "cloudaicompanionProject": "sample"},
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, _ *http.Request) { writeJSON(w, http.StatusOK, answer) })
	}
}

// unpacking takes the compressed requests of Codex.
func unpacking(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Content-Encoding") == "zstd" {
			body, _ := zstd.NewReader(r.Body) // it fails only on a bad option
			defer body.Close()
			r.Body = body.IOReadCloser()
		}
		next(w, r)
	}
}

// Code Assist wraps the Gemini API's requests and answers.

func parseCodeAssist(r *http.Request, body obj) request {
	inner, _ := body["request"].(obj)
	r.SetPathValue("call", str(body["model"])+strings.TrimPrefix(r.URL.Path, "/v1internal"))
	return parseGemini(r, inner)
}

func answerCodeAssist(w http.ResponseWriter, req request, rep reply) {
	sendGemini(w, req, obj{"response": geminiResponse(req, rep)})
}
