package mockmodel

import (
	"cmp"
	"net/http"
	"strings"
)

// The Gemini generateContent and streamGenerateContent APIs.

func parseGemini(r *http.Request, body obj) request {
	model, method, _ := strings.Cut(r.PathValue("call"), ":")
	config, _ := body["generationConfig"].(obj)
	req := request{model: model, stream: method == "streamGenerateContent",
		wantJSON: config["responseMimeType"] == "application/json"}
	for _, group := range objs(body["tools"]) {
		req.shellTool = cmp.Or(req.shellTool, shellTool(group["functionDeclarations"]))
	}
	for _, content := range objs(body["contents"]) {
		if content["role"] != "user" {
			continue
		}
		for _, part := range objs(content["parts"]) {
			if call, ok := part["functionResponse"].(obj); ok {
				req.turns = append(req.turns, turn{encode(call["response"]), true})
			} else {
				req.turns = append(req.turns, turn{text: str(part["text"])})
			}
		}
	}
	return req
}

func answerGemini(w http.ResponseWriter, req request, rep reply) {
	sendGemini(w, req, geminiResponse(req, rep))
}

func geminiResponse(req request, rep reply) obj {
	part := obj{"text": rep.text}
	if rep.command != "" {
		part = obj{"functionCall": obj{"name": req.shellTool, "args": shellArgs(req.shellTool, rep.command)}}
	}
	return obj{
		"candidates": []obj{{"index": 0, "finishReason": "STOP",
			"content": obj{"role": "model", "parts": []obj{part}}}},
		"usageMetadata": obj{"promptTokenCount": inputTokens, "candidatesTokenCount": outputTokens,
			"totalTokenCount": inputTokens + outputTokens},
		"modelVersion": req.model,
		"responseId":   id(""),
	}
}

func sendGemini(w http.ResponseWriter, req request, resp obj) {
	if req.stream {
		writeSSE(w, resp)
	} else {
		writeJSON(w, http.StatusOK, resp)
	}
}

func failGemini(w http.ResponseWriter, status int, quota bool) {
	const rpc = "type.googleapis.com/google.rpc."
	e := obj{"status": "INTERNAL", "message": "An internal error has occurred. Please retry."}
	switch status {
	case 429:
		period := "Minute"
		if quota {
			period = "Day"
		}
		e = obj{"status": "RESOURCE_EXHAUSTED",
			"message": "You exceeded your current quota, please check your plan and billing details.", "details": []obj{
				{"@type": rpc + "QuotaFailure",
					"violations": []obj{{"quotaId": "GenerateRequestsPer" + period + "PerProjectPerModel"}}},
				{"@type": rpc + "RetryInfo", "retryDelay": "1s"},
			}}
	case 401:
		e = obj{"status": "UNAUTHENTICATED", "message": "Request had invalid authentication credentials."}
	case 529: // Gemini reports overload as 503.
		status, e = 503, obj{"status": "UNAVAILABLE", "message": "The model is overloaded. Please try again later."}
	}
	e["code"] = status
	writeJSON(w, status, obj{"error": e})
}
