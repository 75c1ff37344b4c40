package mockmodel

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Every successful answer reports this usage.
const inputTokens, outputTokens = 1000, 50

var directive = regexp.MustCompile(`(?m)^"?MOCK-(SH|JS|STATUS|HANG)\b:?[ \t]*(.*)$`)

type obj = map[string]any

// A turn is one piece of user text or one tool result.
type turn struct {
	text     string
	isResult bool
}

// A request is what the script needs from any provider's request body.
type request struct {
	model     string
	turns     []turn
	shellTool string // empty in side requests, such as title generation
	stream    bool
	wantJSON  bool
}

// A reply is a shell command to run or, if there is none, a final text.
type reply struct {
	command, text string
	isCode        bool // the command is JavaScript
}

type provider struct {
	parse  func(r *http.Request, body obj) request
	answer func(w http.ResponseWriter, req request, rep reply)
	fail   func(w http.ResponseWriter, status int, quota bool)
}

// follow answers a request as its script says.
func (p provider) follow(w http.ResponseWriter, r *http.Request, req request) {
	verb, arg, result := script(req.turns)
	switch {
	case verb == "HANG":
		<-r.Context().Done()
	case verb == "STATUS":
		code, kind, _ := strings.Cut(arg, " ")
		status, _ := strconv.Atoi(code)
		if !slices.Contains([]int{401, 429, 500, 529}, status) {
			http.Error(w, "MOCK-STATUS must be 401, 429, 500 or 529", http.StatusBadRequest)
			return
		}
		p.fail(w, status, status == 429 && kind == "quota")
	case req.wantJSON: // Gemini CLI's model router
		const choice = `{"complexity_reasoning":"mock","complexity_score":1,"reasoning":"mock","model_choice":"flash"}`
		p.answer(w, req, reply{text: choice})
	case verb != "" && result != nil:
		p.answer(w, req, reply{text: fmt.Sprintf("MOCK-DONE (prompts seen: %d)\n%.1000s", prompts(req.turns),
			result.text)})
	case verb != "" && req.shellTool != "":
		p.answer(w, req, reply{command: arg, isCode: verb == "JS"})
	default:
		p.answer(w, req, reply{text: "MOCK-DONE"})
	}
}

// script finds the latest directive and the tool result that followed it, if
// any. User text with no directive is skipped, because CLIs add their own.
func script(turns []turn) (verb, arg string, result *turn) {
	for _, t := range slices.Backward(turns) {
		if t.isResult {
			result = &t
		} else if m := directive.FindStringSubmatch(t.text); m != nil {
			return m[1], strings.TrimSpace(m[2]), result
		}
	}
	return "", "", nil
}

// prompts counts the scripted user texts, which shows whether a resumed
// session carried its history.
func prompts(turns []turn) (n int) {
	for _, t := range turns {
		if !t.isResult && directive.MatchString(t.text) {
			n++
		}
	}
	return n
}
