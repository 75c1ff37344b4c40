package proxy

import "regexp"

// An API is how one provider's model endpoints are called and counted.
type API struct {
	Name string
	URL  string // the provider's own base URL

	maker string // as in prices.txt

	// A method and a path below the base URL must match one of these. A group in
	// billed is the model.
	billed, free *regexp.Regexp
	// count takes in the figures of one event, and reports whether they are the last.
	count func(used *Usage, e *event) (final bool)
}

// The APIs.
var (
	Anthropic = &API{
		Name: "Anthropic", URL: "https://api.anthropic.com", maker: "anthropic",
		billed: regexp.MustCompile(`^POST /v1/messages$`),
		free:   regexp.MustCompile(`^(POST /v1/messages/count_tokens|GET /v1/models)$`),
		count:  countAnthropic,
	}
	// OpenAI is both Responses and Chat Completions.
	OpenAI = &API{
		Name: "OpenAI", URL: "https://api.openai.com/v1", maker: "openai",
		billed: regexp.MustCompile(`^POST /(?:responses|responses/compact|chat/completions|alpha/search)$`),
		free:   regexp.MustCompile(`^GET /models$`),
		count:  countOpenAI,
	}
	Gemini = google("Gemini", "https://generativelanguage.googleapis.com", "models")
	// Vertex is Vertex AI with an API key.
	Vertex = google("Vertex AI", "https://aiplatform.googleapis.com", "publishers/google/models")
)

// openAISearch is the billed endpoint by which Codex searches the web. It uses no model.
const openAISearch = "POST /alpha/search"

func google(name, url, models string) *API {
	model := `^POST /v1(?:alpha|beta|beta1)?/` + models + `/(\w[\w.@-]*):`
	return &API{
		Name: name, URL: url, maker: "google",
		billed: regexp.MustCompile(model + `(?:generateContent|streamGenerateContent)$`),
		free:   regexp.MustCompile(model + `countTokens$`),
		count:  countGemini,
	}
}

// An event holds what the proxy reads of any API's answer, or of one piece of it.
type event struct {
	Model, ModelVersion string
	Usage               *figures
	UsageMetadata       *googleFigures
	Candidates          []struct{ FinishReason string }
	Type                string
	Error               any

	// Anthropic's first event, and each of OpenAI's about the whole response,
	// wrap the fields above.
	Message, Response *event
}

type figures struct {
	Input  uint32 `json:"input_tokens"`
	Output uint32 `json:"output_tokens"`

	// Anthropic's are beside the input.
	CacheRead  uint32 `json:"cache_read_input_tokens"`
	CacheWrite uint32 `json:"cache_creation_input_tokens"`
	Lifetimes  struct {
		Hour uint32 `json:"ephemeral_1h_input_tokens"`
	} `json:"cache_creation"`
	Tools struct {
		Searches uint32 `json:"web_search_requests"`
	} `json:"server_tool_use"`

	// OpenAI's are part of it. Chat Completions has its own names.
	InputCache  cacheFigures `json:"input_tokens_details"`
	Prompt      uint32       `json:"prompt_tokens"`
	Completion  uint32       `json:"completion_tokens"`
	PromptCache cacheFigures `json:"prompt_tokens_details"`
}

type cacheFigures struct {
	Read  uint32 `json:"cached_tokens"`
	Write uint32 `json:"cache_write_tokens"`
}

type googleFigures struct {
	PromptTokenCount, CachedContentTokenCount, ToolUsePromptTokenCount uint32
	CandidatesTokenCount, ThoughtsTokenCount                           uint32
}

// countAnthropic keeps the highest of each figure: they are running totals, and
// the last event may leave some out.
func countAnthropic(used *Usage, e *event) bool {
	f := e.Usage
	if e.Message != nil {
		f = e.Message.Usage
	}
	if f == nil {
		return false
	}
	used.Input = max(used.Input, int64(f.Input))
	used.Output = max(used.Output, int64(f.Output))
	used.CacheRead = max(used.CacheRead, int64(f.CacheRead))
	used.CacheWrite = max(used.CacheWrite, int64(f.CacheWrite), int64(f.Lifetimes.Hour))
	used.ForAnHour = max(used.ForAnHour, int64(f.Lifetimes.Hour))
	used.Searches = max(used.Searches, int64(f.Tools.Searches))
	return e.Message == nil
}

func countOpenAI(used *Usage, e *event) bool {
	f := e.Usage
	if e.Response != nil {
		f = e.Response.Usage
	}
	if f == nil {
		return false
	}
	*used = Inclusive(int64(max(f.Input, f.Prompt)), int64(max(f.Output, f.Completion)),
		int64(max(f.InputCache.Read, f.PromptCache.Read)), int64(max(f.InputCache.Write, f.PromptCache.Write)))
	return true
}

// countGemini adds thoughts to the output, as Google does on the bill.
func countGemini(used *Usage, e *event) bool {
	if f := e.UsageMetadata; f != nil && f.PromptTokenCount > 0 {
		*used = Inclusive(int64(f.PromptTokenCount)+int64(f.ToolUsePromptTokenCount),
			int64(f.CandidatesTokenCount)+int64(f.ThoughtsTokenCount), int64(f.CachedContentTokenCount), 0)
	}
	// A prompt that is blocked gets figures and no candidates.
	ended := len(e.Candidates) == 0 || e.Candidates[0].FinishReason != ""
	return ended && *used != Usage{}
}
