package proxy

import (
	"fmt"
	"net/http"
	"runtime"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/muster/muster/messages"
)

func TestTheLongestNamePricesAModel(t *testing.T) {
	p := Prices{"gpt": {Input: 1}, "gpt-6": {Input: 2}, "openai/gpt-6": {Input: 3}, "google/gemini": {Input: 4}}
	for model, want := range map[string]float64{"gpt-5": 1, "gpt-6.1": 2, "openai/gpt-6": 3, "gemini-3": 4, "gp": 0, "": 0} {
		for range 20 { // A map has no order.
			if price, known := p.Of(model); price.Input != want || known != (want > 0) {
				t.Fatalf("%q costs %v, want %g", model, price, want)
			}
		}
	}
}

func TestShippedPricesGoByTheWholeName(t *testing.T) {
	for model, want := range map[string]float64{
		"claude-sonnet-4-5-20250929": 3, "anthropic/claude-opus-4-20250514": 15, "claude-opus-5[1m]": 5,
		"gpt-5.5-2026-04-23": 5, "gemini-3.1-pro-preview-customtools": 2, "gemini-2.5-flash-preview-09-2025": 0.3,
		"gpt-4.1": 7, // the configuration's
		"gpt-5.9": 30, "gpt-6.1-sol-pro": 30, "": 30,
	} {
		r := Prices{"gpt-4": {Input: 7}}.Rate(OpenAI, model)
		if r.Input != want || r.Guessed != (want == 30) {
			t.Errorf("%q costs %+v, want %g", model, r, want)
		}
	}
}

func TestTheDearestModelIsDearestInEveryWay(t *testing.T) {
	for line := range strings.Lines(priceText) {
		row := strings.Fields(line)
		if len(row) == 0 || row[0] == "#" {
			continue
		}
		r, top := shipped().byModel[row[1]], shipped().dearest[row[0]]
		if r.CacheRead <= 0 || r.Input > top.Input || r.CacheRead > top.CacheRead || r.CacheWrite > top.CacheWrite {
			t.Errorf("%s costs %+v, and the dearest %+v", row[1], r, top)
		}
	}
	if !strings.Contains(priceText, PricesDate) {
		t.Errorf("the list is not of %s", PricesDate)
	}
}

func TestAnEndlessEventPassesInBoundedMemory(t *testing.T) {
	m, piece := newMeter(OpenAI, true), []byte(strings.Repeat("x", 1<<20))
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	for range 500 {
		_, _ = m.Write(piece)
	}
	_, _ = m.Write([]byte("\n\n" + events(`{"usage":{"input_tokens":7}}`)))
	runtime.ReadMemStats(&after)
	if used := after.TotalAlloc - before.TotalAlloc; used > 12*maxEvent || m.used.Input != 7 {
		t.Errorf("allocated %d bytes, and read %+v", used, m.used)
	}
}

var now = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

var serviceErrors = []struct {
	status        int
	headers, body string
	want          messages.Outcome
	wait          time.Duration
}{
	{401, "Retry-After: 5", `<html>`, messages.OutcomeLoggedOut, 0},
	{400, "", `{"error":{"details":[{"reason":"API_KEY_INVALID"}]}}`, messages.OutcomeLoggedOut, 0},
	{400, "", `{"error":{"message":"prompt is too long"}}`, "", 0},
	{403, "", `{"error":{"type":"permission_error"}}`, "", 0},
	{429, "Retry-After: 1.5", `{"error":{"code":"rate_limit_exceeded"}}`, "", 1500 * time.Millisecond},
	{429, "Retry-After: 99999999999", `{}`, "", 0},
	{429, "Retry-After: Tue, 01 Jan 2030 01:00:00 GMT", `{}`, messages.OutcomeRateLimited, time.Hour},
	{429, "Anthropic-Ratelimit-Unified-Status: rejected;Anthropic-Ratelimit-Unified-Reset: 1893456060", `{}`, messages.OutcomeRateLimited, time.Minute},
	{429, "", `{"error":{"type":"usage_limit_reached","resets_at":1893463200}}`, messages.OutcomeRateLimited, 2 * time.Hour},
	{429, "", `{"error":{"code":"insufficient_quota"}}`, messages.OutcomeRateLimited, 0},
	{429, "", `{"violations":[{"quotaId": "GenerateRequestsPerMinutePerProject"}]}`, "", 0},
	{429, "", `{"violations":[{"quotaId": "GenerateRequestsPerDayPerProject"}]}`, messages.OutcomeRateLimited, 0},
	{400, "", `{"error":{"message":"Your credit balance is too low to access the API."}}`, messages.OutcomeRateLimited, 0},
	{400, "", `{"error":{"message":"You will regain access on 2030-01-02 at 00:00 UTC."}}`, messages.OutcomeRateLimited, 24 * time.Hour},
	{529, "Retry-After: 600", `{}`, "", 10 * time.Minute},
	{308, "", ``, messages.OutcomeUnavailable, 0},
}

func judged(status int, headers, body string) (time.Time, *Refusal) {
	header := http.Header{}
	for line := range strings.SplitSeq(headers, ";") {
		name, value, _ := strings.Cut(line, ": ")
		header.Set(name, value)
	}
	return OpenAI.judge(status, header, []byte(body), now)
}

func TestWhichErrorsEndARun(t *testing.T) {
	for _, tc := range serviceErrors {
		at, refusal := judged(tc.status, tc.headers, tc.body)
		if refusal == nil {
			refusal = &Refusal{RetryAt: at}
		}
		if refusal.Outcome != tc.want || refusal.RetryAt.IsZero() != (tc.wait == 0) || tc.wait > 0 && at.Sub(now) != tc.wait {
			t.Errorf("%v gives %q at %s", tc, refusal.Outcome, at)
		}
	}
}

func FuzzErrors(f *testing.F) {
	for _, tc := range serviceErrors {
		f.Add(tc.status, tc.headers, tc.body)
	}
	f.Fuzz(func(t *testing.T, status int, headers, body string) {
		at, refusal := judged(status, headers, body)
		if !at.IsZero() && (!at.After(now) || at.Sub(now) > latestReset) {
			t.Errorf("it resets at %s", at)
		}
		if refusal != nil && (len(refusal.Reason) > 2*maxQuote || !utf8.ValidString(refusal.Reason)) {
			t.Errorf("the reason is %q", refusal.Reason)
		}
		if c, err := newClaim([]byte(body), nil); err == nil && c.maxOutput <= 0 {
			t.Errorf("as a request, it claims %+v", c)
		}
	})
}

// FuzzMeter checks that figures do not depend on how an answer arrives, and
// never lower what a run has spent.
func FuzzMeter(f *testing.F) {
	for _, tc := range answers {
		f.Add([]byte(tc.text), strings.HasPrefix(tc.text, "data:"), uint8(6))
	}
	f.Fuzz(func(t *testing.T, answer []byte, stream bool, size uint8) {
		for _, api := range []*API{Anthropic, OpenAI, Gemini} {
			whole, pieces := newMeter(api, stream), newMeter(api, stream)
			_, _ = whole.Write(answer)
			for rest := answer; len(rest) > 0; {
				n, _ := pieces.Write(rest[:min(len(rest), int(size)+1)])
				rest = rest[n:]
			}
			whole.flush()
			pieces.flush()
			told := func(m *meter) string { return fmt.Sprint(m.used, m.final, m.model, string(m.failure)) }
			if u := whole.used; told(whole) != told(pieces) || min(u.Input, u.Output, u.CacheRead, u.ForAnHour, u.CacheWrite-u.ForAnHour) < 0 {
				t.Errorf("%s: %s at once, and %s in pieces", api.Name, told(whole), told(pieces))
			}
		}
	})
}
