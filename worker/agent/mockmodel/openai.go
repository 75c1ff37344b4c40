package mockmodel

import (
	"cmp"
	"fmt"
	"net/http"
	"time"
)

// The OpenAI Responses API, streaming only.

func parseOpenAI(_ *http.Request, body obj) request {
	req := request{model: str(body["model"]), shellTool: shellTool(body["tools"])}
	for _, item := range objs(body["input"]) {
		switch {
		case item["role"] == "user":
			req.turns = append(req.turns, turn{text: text(item["content"])})
		case item["type"] == "function_call_output", item["type"] == "custom_tool_call_output":
			req.turns = append(req.turns, turn{text(item["output"]), true})
		case item["type"] == "additional_tools":
			req.shellTool = cmp.Or(req.shellTool, shellTool(item["tools"]))
		}
	}
	return req
}

func answerOpenAI(w http.ResponseWriter, req request, rep reply) {
	itemID := id("item_")
	added := obj{"id": itemID, "type": "message", "role": "assistant", "content": []obj{}}
	delta := obj{"type": "response.output_text.delta", "item_id": itemID, "output_index": 0, "content_index": 0,
		"delta": rep.text}
	item := obj{"id": itemID, "type": "message", "role": "assistant", "status": "completed",
		"content": []obj{{"type": "output_text", "text": rep.text, "annotations": []obj{}}}}
	callID := id("call_")
	switch {
	case rep.command != "" && req.shellTool == "exec":
		// Codex's newer models reach the shell only through a JavaScript tool.
		code := fmt.Sprintf("text((await tools.exec_command(%s)).output)",
			encode(shellArgs("exec_command", rep.command)))
		if rep.isCode {
			code = rep.command
		}
		added = obj{"id": itemID, "type": "custom_tool_call", "call_id": callID, "name": "exec", "input": ""}
		delta = obj{"type": "response.custom_tool_call_input.delta", "item_id": itemID, "output_index": 0,
			"delta": code}
		item = obj{"id": itemID, "type": "custom_tool_call", "call_id": callID, "name": "exec", "input": code,
			"status": "completed"}
	case rep.command != "":
		args := encode(shellArgs(req.shellTool, rep.command))
		added = obj{"id": itemID, "type": "function_call", "call_id": callID, "name": req.shellTool, "arguments": ""}
		delta = obj{"type": "response.function_call_arguments.delta", "item_id": itemID, "output_index": 0,
			"delta": args}
		item = obj{"id": itemID, "type": "function_call", "call_id": callID, "name": req.shellTool, "arguments": args,
			"status": "completed"}
	}
	respID := id("resp_")
	usage := obj{"input_tokens": inputTokens, "output_tokens": outputTokens, "total_tokens": inputTokens + outputTokens}
	writeSSE(w,
		obj{"type": "response.created",
			"response": obj{"id": respID, "created_at": time.Now().Unix(), "model": req.model}},
		obj{"type": "response.output_item.added", "output_index": 0, "item": added},
		delta,
		obj{"type": "response.output_item.done", "output_index": 0, "item": item},
		obj{"type": "response.completed",
			"response": obj{"id": respID, "status": "completed", "output": []obj{item}, "usage": usage}})
}

func failOpenAI(w http.ResponseWriter, status int, quota bool) {
	e := obj{"type": "server_error", "code": nil,
		"message": "The server had an error while processing your request. Sorry about that!"}
	switch {
	case quota:
		e = obj{"type": "insufficient_quota", "code": "insufficient_quota",
			"message": "You exceeded your current quota, please check your plan and billing details."}
	case status == 429:
		e = obj{"type": "tokens", "code": "rate_limit_exceeded",
			"message": "Rate limit reached on tokens per min (TPM): " +
				"Limit 30000, Used 29500, Requested 1000. Please try again in 1s."}
		w.Header().Set("Retry-After", "1")
	case status == 401:
		e = obj{"type": "invalid_request_error", "code": "invalid_api_key", "message": "Incorrect API key provided."}
	case status == 529: // OpenAI reports overload as 503.
		status, e = 503, obj{"type": "service_unavailable_error", "code": "server_is_overloaded",
			"message": "Our servers are currently overloaded. Please try again later."}
	}
	e["param"] = nil
	writeJSON(w, status, obj{"error": e})
}
