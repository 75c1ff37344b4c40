package mockmodel

import (
	"fmt"
	"net/http"
	"time"
)

// The Anthropic Messages API.

func parseAnthropic(_ *http.Request, body obj) request {
	req := request{model: str(body["model"]), stream: body["stream"] == true, shellTool: shellTool(body["tools"])}
	for _, msg := range objs(body["messages"]) {
		if msg["role"] != "user" {
			continue
		}
		for _, block := range objs(msg["content"]) { // results come before the text of their message
			if block["type"] == "tool_result" {
				req.turns = append(req.turns, turn{text(block["content"]), true})
			}
		}
		req.turns = append(req.turns, turn{text: text(msg["content"])})
	}
	return req
}

func answerAnthropic(w http.ResponseWriter, req request, rep reply) {
	block, stop := obj{"type": "text", "text": rep.text}, "end_turn"
	start, delta := obj{"type": "text", "text": ""}, obj{"type": "text_delta", "text": rep.text}
	if rep.command != "" {
		callID, args := id("toolu_"), shellArgs(req.shellTool, rep.command)
		block, stop = obj{"type": "tool_use", "id": callID, "name": req.shellTool, "input": args}, "tool_use"
		start = obj{"type": "tool_use", "id": callID, "name": req.shellTool, "input": obj{}}
		delta = obj{"type": "input_json_delta", "partial_json": encode(args)}
	}
	usage := obj{"input_tokens": inputTokens, "output_tokens": outputTokens}
	msg := obj{"id": id("msg_"), "type": "message", "role": "assistant", "model": req.model, "content": []obj{},
		"usage": usage}
	if !req.stream {
		msg["content"], msg["stop_reason"] = []obj{block}, stop
		writeJSON(w, http.StatusOK, msg)
		return
	}
	writeSSE(w,
		obj{"type": "message_start", "message": msg},
		obj{"type": "content_block_start", "index": 0, "content_block": start},
		obj{"type": "content_block_delta", "index": 0, "delta": delta},
		obj{"type": "content_block_stop", "index": 0},
		obj{"type": "message_delta", "delta": obj{"stop_reason": stop}, "usage": usage},
		obj{"type": "message_stop"})
}

func failAnthropic(w http.ResponseWriter, status int, quota bool) {
	kind, msg := "api_error", "Internal server error"
	switch {
	case quota:
		kind, msg = "rate_limit_error", "This request would exceed your account's rate limit. Please try again later."
		w.Header().Set("Anthropic-Ratelimit-Unified-Status", "rejected")
		w.Header().Set("Anthropic-Ratelimit-Unified-Representative-Claim", "five_hour")
		w.Header().Set("Anthropic-Ratelimit-Unified-Reset", fmt.Sprint(time.Now().Add(time.Hour).Unix()))
		w.Header().Set("Retry-After", "3600")
	case status == 429:
		kind, msg = "rate_limit_error",
			"This request would exceed your organization's rate limit of 30,000 input tokens per minute."
		w.Header().Set("Retry-After", "1")
	case status == 401:
		kind, msg = "authentication_error", "invalid x-api-key"
	case status == 529:
		kind, msg = "overloaded_error", "Overloaded"
	}
	writeJSON(w, status, obj{"type": "error", "error": obj{"type": kind, "message": msg}, "request_id": id("req_")})
}
