package proxy

import (
	"bufio"
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/muster/muster/messages"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const key = "dummy-model-key"

// In millionths of a dollar, a token costs 1 as input, 10 as output, 0.1 from
// the cache and 1.25 into it.
var prices = Prices{"m": {Input: 1, Output: 10, CacheRead: 0.1, CacheWrite: 1.25}}

// A rig is a proxy in front of a stand-in.
type rig struct {
	*Proxy
	url, token string
}

func newRig(t *testing.T, api *API, budget float64, upstream http.HandlerFunc) *rig {
	t.Helper()
	server := httptest.NewServer(upstream)
	t.Cleanup(server.Close)
	p, err := Start(prices, budget)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(p.Close)
	url, tokens, err := p.Serve(api, server.URL+"/gateway/?version=1", key)
	if err != nil {
		t.Fatal(err)
	}
	return &rig{p, url, tokens[0]}
}

// send makes a request with the run's token, unless a header replaces it.
func (r *rig) send(ctx context.Context, endpoint, body string, headers ...string) (*http.Response, error) {
	method, path, _ := strings.Cut(endpoint, " ")
	request, err := http.NewRequestWithContext(ctx, method, r.url+path, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Close = true
	request.Header.Set("X-Api-Key", r.token)
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		request.Header.Set(name, value)
	}
	return new(http.Transport).RoundTrip(request)
}

// ask returns the status, and all else that came back.
func (r *rig) ask(t *testing.T, endpoint, body string, headers ...string) (int, string) {
	t.Helper()
	answer, err := r.send(t.Context(), endpoint, body, headers...)
	if err != nil {
		t.Error(err)
		return 0, ""
	}
	defer answer.Body.Close()
	text, _ := io.ReadAll(answer.Body)
	return answer.StatusCode, fmt.Sprint(answer.Header, answer.Trailer) + string(text)
}

func (r *rig) final() Status { r.Close(); return r.Status() }

func events(data ...string) string {
	return "data: " + strings.Join(data, "\r\n\r\ndata: ") + "\r\n\r\n"
}

func answering(text string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		if strings.HasPrefix(text, "data:") {
			w.Header().Set("Content-Type", "text/event-stream; charset=utf-8")
		}
		_, _ = io.WriteString(w, text)
	}
}

func TestTheKeyGoesOnlyWithTheTokenToAModelEndpoint(t *testing.T) {
	seen := make(chan string, 100)
	r := newRig(t, Anthropic, 0, func(_ http.ResponseWriter, r *http.Request) {
		h := r.Header
		seen <- r.Method + " " + r.URL.String() + " " + h.Get("X-Api-Key") + "|" + h.Get("Authorization") + "|" + h.Get("X-Http-Method-Override") + h.Get("Upgrade")
	})
	for _, tc := range []struct {
		endpoint, headers string
		status            int
		upstream          string
	}{
		{"POST /v1/messages?beta=true&fields=id", "X-Http-Method-Override: GET,Connection: upgrade,Upgrade: websocket", 200, "POST /gateway/v1/messages?version=1&beta=true " + key + "||"},
		{"GET /v1/models", "X-Api-Key: other,Authorization: Bearer " + r.token, 200, "GET /gateway/v1/models?version=1 |Bearer " + key + "|"},
		{"POST /v1/messages", "X-Api-Key: " + key, 401, ""},
		{"POST /v1/messages", "X-Api-Key: ", 401, ""},
		{"GET /v1/messages", "", 404, ""},
		{"POST /v1/messages/batches", "", 404, ""},
		{"GET /v1/organizations/api_keys", "", 404, ""},
		{"POST /v1/messages/../files", "", 307, ""},
		{"POST /v1/messages/%2e%2e/files", "", 404, ""},
		{"POST /v1%2Fmessages", "", 404, ""},
		{"POST /v1/messages;x", "", 404, ""},
		{"POST /v1/messages%0A", "", 404, ""},
	} {
		status, text := r.ask(t, tc.endpoint, "{}", strings.FieldsFunc(tc.headers, func(r rune) bool { return r == ',' })...)
		got := ""
		if len(seen) > 0 {
			got = <-seen
		}
		if status != tc.status || got != tc.upstream {
			t.Errorf("%s gives %d %s, and upstream %q; want %d and %q", tc.endpoint, status, text, got, tc.status, tc.upstream)
		}
	}
	for body, want := range map[string]int{"text": 400, `{"background":true}`: 400, `"` + strings.Repeat("x", maxRequest): 413} {
		if status, _ := r.ask(t, "POST /v1/messages", body); status != want || len(seen) > 0 {
			t.Errorf("%.20s gives %d, want %d", body, status, want)
		}
	}
	if s := r.final(); s.Refusal != nil {
		t.Errorf("a bad request ended the run: %v", s.Refusal)
	}
	if answer, err := r.send(t.Context(), "POST /v1/messages", "{}"); err == nil {
		answer.Body.Close()
		t.Error("the token outlived the run")
	}
}

func TestABadBaseURLIsNotQuoted(t *testing.T) {
	r := newRig(t, OpenAI, 0, answering(""))
	if _, _, err := r.Serve(OpenAI, "user:secret@gateway", key); err == nil || strings.Contains(err.Error(), "secret") {
		t.Errorf("got %v", err)
	}
}

func TestAnEchoedKeyDoesNotComeBack(t *testing.T) {
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a redirect was followed") }))
	defer elsewhere.Close()
	for status, want := range map[int]int{200: 200, 307: 502, 400: 400, 401: 401, 500: 500} {
		r := newRig(t, OpenAI, 0, func(w http.ResponseWriter, _ *http.Request) {
			for name, value := range map[string]string{"Location": elsewhere.URL, "X-Seen": key, "Trailer": "X-Late", "Content-Encoding": "gzip"} {
				w.Header().Set(name, value)
			}
			w.WriteHeader(status)
			packed := gzip.NewWriter(w)
			for _, b := range []byte(`{"error":{"code":"invalid_api_key","message":"not ` + key + `!"}}`) {
				_, _ = packed.Write([]byte{b})
				_ = packed.Flush()
				w.(http.Flusher).Flush()
			}
			_ = packed.Close()
			w.Header().Set("X-Late", key)
		})
		got, text := r.ask(t, "POST /responses", "{}", "Accept-Encoding: br")
		text += fmt.Sprint(r.final().Refusal)
		if got != want || strings.Contains(text, key) || strings.Contains(text, elsewhere.URL) || strings.Count(text, "not ***!") != 2 {
			t.Errorf("%d came back as %d %s", status, got, text)
		}
	}
}

// Each of these answers costs 100 + 200 + 100 millionths, and 100 more where the
// provider counts writes to its cache.
var answers = []struct {
	api            *API
	endpoint, text string
	millionths     float64
}{
	{Anthropic, "POST /v1/messages", events(
		`{"type":"message_start","message":{"model":"m-1","usage":{"input_tokens":100,"output_tokens":1,"cache_read_input_tokens":1000,"cache_creation_input_tokens":80}}}`,
		`{"type":"content_block_delta","delta":{"text":"\"usage\":{\"input_tokens\":7}"}}`,
		`{"type":"message_delta","usage":{"input_tokens":null,"output_tokens":20}}`), 500},
	{Anthropic, "POST /v1/messages", `{"model":"m",` + "\n\n" + `"usage":{"input_tokens":100,"output_tokens":20,"cache_read_input_tokens":1000,
		"cache_creation_input_tokens":65,"cache_creation":{"ephemeral_1h_input_tokens":25}}}`, 500},
	{OpenAI, "POST /responses", events(
		`{"type":"response.created","response":{"model":"m","usage":null,"error":null}}`,
		`{"type":"response.completed","response":{"error":null,"usage":{"input_tokens":1180,"output_tokens":20,`+"\ndata: "+
			`"input_tokens_details":{"cached_tokens":1000,"cache_write_tokens":80},"output_tokens_details":{"reasoning_tokens":5}}}}`), 500},
	{OpenAI, "POST /responses", `{"model":"m","usage":{"input_tokens":1100,"output_tokens":20,"input_tokens_details":{"cached_tokens":1000}}}`, 400},
	{OpenAI, "POST /chat/completions", events(`{"model":"m","usage":null}`,
		`{"model":"m","usage":{"prompt_tokens":1100,"completion_tokens":20,"prompt_tokens_details":{"cached_tokens":1000}}}`, "[DONE]"), 400},
	{Gemini, "POST /v1beta/models/m:streamGenerateContent?alt=sse", events(geminiStart, geminiEnd), 400},
	{Gemini, "POST /v1beta/models/m:streamGenerateContent", "[" + geminiStart + ",\r\n" + geminiEnd + "]", 400},
	{Vertex, "POST /v1beta1/publishers/google/models/m:generateContent", geminiEnd, 400},
}

const (
	geminiStart = `{"candidates":[{}],"usageMetadata":{"promptTokenCount":1090}}`
	geminiEnd   = `{"candidates":[{"finishReason":"STOP"}],"usageMetadata":{"promptTokenCount":1090,"toolUsePromptTokenCount":10,` +
		`"cachedContentTokenCount":1000,"candidatesTokenCount":15,"thoughtsTokenCount":5}}`
)

func TestCostsAreCountedAsEachProviderDoes(t *testing.T) {
	for _, tc := range answers {
		for _, compressed := range []bool{false, true} {
			r := newRig(t, tc.api, 0, func(w http.ResponseWriter, r *http.Request) {
				if compressed {
					packed := gzip.NewWriter(w)
					defer packed.Close()
					w.Header().Set("Content-Encoding", "gzip")
					answering(tc.text)(packing{w, packed}, r)
					return
				}
				answering(tc.text)(w, r)
			})
			_, text := r.ask(t, tc.endpoint, `{"model":"alias"}`)
			if s := r.final(); math.Abs(s.USD*1e6-tc.millionths) > 1e-6 || s.Estimated || s.Waiting || !strings.HasSuffix(text, tc.text) {
				t.Errorf("%s gives %+v, want %g millionths for:\n%s", tc.endpoint, s, tc.millionths, text)
			}
		}
	}
}

type packing struct {
	http.ResponseWriter
	to io.Writer
}

func (p packing) Write(b []byte) (int, error) { return p.to.Write(b) }

func TestEveryCallHasACost(t *testing.T) {
	const used = `{"usage":{"input_tokens":1000,"output_tokens":100}}`
	long := strings.Replace(used, "1000", "300000", 1)
	words := `{"type":"response.output_text.delta","item_id":"` + strings.Repeat("x", 300) + `","delta":"a\"bcd"}`
	for name, tc := range map[string]struct {
		endpoint, request, answer string
		millionths                float64
	}{
		"shipped":         {"/responses", `{"model":"gpt-6.1-sol"}`, used, 3000},
		"a long prompt":   {"/responses", `{"model":"gpt-6.1-sol"}`, long, 1_201_500},
		"a faster tier":   {"/responses", `{"model":"m","service_tier":"priority"}`, used, 4000},
		"an unknown tier": {"/responses", `{"model":"m","service_tier":"warp"}`, used, 12000},
		"an own alias":    {"/responses", `{"model":"m"}`, `{"model":"gpt-5",` + used[1:], 2000},
		"unpriced":        {"/responses", `{"model":"other"}`, used, 48000},
		"estimated":       {"/responses", `{"model":"m" }  `, events(words, words), 5 + 40},
		"a search":        {"/alpha/search", `{"model":"other"}`, `{}`, 10000},
	} {
		r := newRig(t, OpenAI, 0, answering(tc.answer))
		r.ask(t, "POST "+tc.endpoint, tc.request)
		s := r.final()
		if math.Abs(s.USD*1e6-tc.millionths) > 1e-6 || s.Estimated != (name == "estimated") ||
			(len(s.Unpriced) == 1) != (name == "unpriced") {
			t.Errorf("%s: %+v, want %g millionths", name, s, tc.millionths)
		}
	}
}

func TestAModelWithNoPriceIsBounded(t *testing.T) {
	for _, tc := range answers {
		r := newRig(t, tc.api, 0.0005, answering(strings.ReplaceAll(tc.text, `"model":"m`, `"model":"x`)))
		endpoint := strings.Replace(tc.endpoint, "/m:", "/x:", 1)
		first, _ := r.ask(t, endpoint, `{"model":"x"}`)
		if second, _ := r.ask(t, endpoint, `{"model":"x"}`); first != http.StatusOK || second != http.StatusPaymentRequired {
			t.Errorf("%s gives %d, then %d", endpoint, first, second)
		}
	}
}

func TestAQuotaCountsForItsModel(t *testing.T) {
	r := newRig(t, Gemini, 0, func(w http.ResponseWriter, r *http.Request) {
		if strings.Contains(r.URL.Path, "small") {
			http.Error(w, `{"quotaId":"GenerateRequestsPerDay"}`, http.StatusTooManyRequests)
			return
		}
		answering(geminiEnd)(w, r)
	})
	r.ask(t, "POST /v1beta/models/small:generateContent", "{}")
	if s := r.Status(); s.Quota == nil || s.Refusal != nil {
		t.Errorf("after the small model: %+v", s)
	}
	status, _ := r.ask(t, "POST /v1beta/models/m:generateContent", "{}")
	if s := r.final(); status != http.StatusOK || s.Quota != nil {
		t.Errorf("the other model gives %d and %+v", status, s)
	}
}

func TestCallsInParallelOverspendByOneAtMost(t *testing.T) {
	const each, budget = 0.01, 0.035
	var served atomic.Int32
	together := make(chan struct{})
	r := newRig(t, Anthropic, budget, func(w http.ResponseWriter, r *http.Request) {
		// The three that fit are served at the same time.
		if served.Add(1) == 3 {
			close(together)
		}
		<-together
		answering(`{"usage":{"output_tokens":1000}}`)(w, r)
	})
	var calls sync.WaitGroup
	for range 3 * maxCalls {
		calls.Go(func() { r.ask(t, "POST /v1/messages", `{"model":"m","max_tokens":1000}`) })
	}
	calls.Wait()
	if s := r.final(); served.Load() != 4 || s.USD > budget+each || !s.Spent || s.Refusal.Outcome != messages.OutcomeOverBudget {
		t.Errorf("%d calls were served: %+v", served.Load(), s)
	}
}

func TestAnAnswerStreamsAndHangingUpOnItIsNotFree(t *testing.T) {
	r := newRig(t, OpenAI, 0.001, func(w http.ResponseWriter, r *http.Request) {
		answering(events(`{"type":"response.created"}`))(w, r)
		w.(http.Flusher).Flush()
		<-r.Context().Done()
	})
	request := `{"model":"m","input":"` + strings.Repeat("x", 4000) + `"}`
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	answer, err := r.send(ctx, "POST /responses", request)
	if err != nil {
		t.Fatal(err)
	}
	if line, err := bufio.NewReader(answer.Body).ReadString('\n'); err != nil || !r.Status().Waiting {
		t.Errorf("got %q, %v and %+v", line, err, r.Status())
	}
	answer.Body.Close()
	if status, _ := r.ask(t, "POST /responses", request); status != http.StatusPaymentRequired || !r.final().Estimated {
		t.Errorf("the next call got %d, after %+v", status, r.Status())
	}
}

func TestAQuotaWithinAStreamCostsNothing(t *testing.T) {
	r := newRig(t, OpenAI, 0, answering(events(`{"type":"response.failed","response":{"error":{"code":"insufficient_quota","message":"Pay."}}}`)))
	r.ask(t, "POST /responses", `{"model":"m"}`)
	if s := r.final(); s.USD != 0 || s.Quota == nil || s.Quota.Reason != "OpenAI says that the quota is spent: Pay." {
		t.Errorf("got %+v", s)
	}
}
