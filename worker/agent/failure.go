package agent

import (
	"net/http"
	"regexp"
	"strings"

	"github.com/muster/muster/messages"
)

// failures recognise each kind of failure in an agent's own words. An error
// may say so anywhere. An answer must be nothing but such a message, because
// good answers speak of rate limits and logins too.
var failures = []struct {
	outcome         messages.Outcome
	inError, answer *regexp.Regexp
}{
	{
		messages.OutcomeLoggedOut,
		regexp.MustCompile(`(?i)\b401\b|unauthori[sz]ed|unauthenticated|api.?key|not logged in|/login|` +
			`(log|sign) ?in again|refresh token|OAuth session expired|ProviderAuth|manual authorization`),
		message(`(invalid api key|not logged in|oauth token (has expired|revoked)|please run /login)`, `401`),
	},
	{
		messages.OutcomeRateLimited,
		regexp.MustCompile(`(?i)\b429\b|rate.?limit|quota|usage limit|hit your .*limit|` +
			`too many requests|credit balance|resource.exhausted`),
		message(`((claude ai )?usage limit reached|you.ve hit your [\w -]*limit|`+
			`(5-hour|weekly|session) limit reached|rate limit (reached|exceeded)|`+
			`quota exceeded|credit balance is too low)`, `429`),
	},
	{
		messages.OutcomeUnavailable,
		regexp.MustCompile(`(?i)\b(50[0234]|529)\b|overloaded|high demand|at capacity|timed out|fetch failed|` +
			`connection (refused|failed|error)|cannot connect|error sending request|stream disconnected`),
		message(`overloaded`, `5\d\d`),
	},
}

// message matches one line that opens with the phrase as a clause of its own,
// or with an API error of that status.
func message(phrase, status string) *regexp.Regexp {
	return regexp.MustCompile(`(?i)^((api )?error: )?` + phrase + `(([.!|]| [·∙]).{0,200})?$|` +
		`^api error: (request rejected \()?` + status + `\b.*$`)
}

// classify names the failure behind an error, by its HTTP status if known.
func classify(status int, text string) messages.Outcome {
	switch {
	case status == http.StatusUnauthorized:
		return messages.OutcomeLoggedOut
	case status == http.StatusTooManyRequests:
		return messages.OutcomeRateLimited
	case status >= http.StatusInternalServerError:
		return messages.OutcomeUnavailable
	}
	for _, f := range failures {
		if f.inError.MatchString(text) {
			return f.outcome
		}
	}
	return messages.OutcomeFailed
}

// refusal reports whether an answer is really the model service's error.
func refusal(answer string) (messages.Outcome, bool) {
	for _, f := range failures {
		if f.answer.MatchString(strings.TrimSpace(answer)) {
			return f.outcome, true
		}
	}
	return "", false
}
