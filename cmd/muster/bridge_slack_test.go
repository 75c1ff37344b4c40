package main_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gorilla/websocket"
)

type object = map[string]any

// slackChat stands in for Socket Mode and the Web API. It refuses what Slack's
// reference says that it refuses, and sends again what was not acknowledged.
type slackChat struct {
	*chat
	server *httptest.Server
}

func newSlack(u *user) *chat {
	s := &slackChat{chat: &chat{u: u}}
	mux := http.NewServeMux()
	mux.HandleFunc("/socket", s.socket)
	mux.HandleFunc("POST /api/{method}", func(w http.ResponseWriter, r *http.Request) { s.locked(func() { s.call(w, r) }) })
	mux.HandleFunc("GET /files/{id}", func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer xoxb-"+chatSecret {
			u.Error("Slack would answer a download with its sign-in page")
		}
		s.serveFile(w, r.PathValue("id"))
	})
	s.dialect, s.server = s, httptest.NewServer(mux)
	u.Cleanup(s.server.Close)
	return s.chat
}

func (s *slackChat) flags() (args, env []string) {
	return []string{"slack", "--api", s.server.URL + "/api"}, []string{"SLACK_BOT_TOKEN=xoxb-" + chatSecret, "SLACK_APP_TOKEN=xapp-" + chatSecret}
}

func (*slackChat) user(n int) string { return fmt.Sprint("U", n) }
func (*slackChat) botName() string   { return fmt.Sprint("<@U", theBot, ">") }

func ts(p *post) string { return fmt.Sprintf("1700000000.%06d", p.id) }

func (s *slackChat) at(ts string) *post {
	id, _ := strconv.Atoi(strings.TrimPrefix(ts, "1700000000."))
	return s.find(id)
}

func (s *slackChat) wire(p *post) object {
	m := object{"type": "message", "user": s.user(p.author), "text": p.text, "ts": ts(p), "channel": fmt.Sprint("C", p.channel)}
	if p.parent != nil {
		m["thread_ts"] = ts(p.root())
	}
	if p.file != "" {
		m["files"] = []object{{"id": "F1", "name": "notes.txt", "url_private": fmt.Sprint(s.server.URL, "/files/", p.id)}}
	}
	if p.author == robot || p.author == theBot {
		m["bot_id"] = "B1"
	}
	return m
}

func (s *slackChat) message(p *post) any {
	event := s.wire(p)
	if p.channel == direct {
		event["channel_type"] = "im"
	} else if event["type"] = "app_mention"; !strings.Contains(p.text, s.botName()) {
		return nil
	}
	return object{"type": "events_api", "payload": object{"type": "event_callback", "event": event}}
}

func (s *slackChat) press(p *post, user int, data string) any {
	return object{"type": "interactive", "payload": object{
		"type": "block_actions", "user": object{"id": s.user(user)}, "channel": object{"id": fmt.Sprint("C", p.channel)}, "message": s.wire(p),
		"actions": []object{{"type": "button", "block_id": "b", "action_id": data, "value": data}},
	}}
}

func (s *slackChat) socket(w http.ResponseWriter, r *http.Request) {
	conn, err := (&websocket.Upgrader{CheckOrigin: func(*http.Request) bool { return true }}).Upgrade(w, r, nil)
	if err != nil {
		return
	}
	defer conn.Close()
	go func() {
		var ack struct {
			ID int `json:"envelope_id,string"`
		}
		for conn.ReadJSON(&ack) == nil {
			s.locked(func() { s.events[ack.ID] = nil })
		}
	}()
	err = conn.WriteJSON(object{"type": "hello"})
	for next := 0; err == nil; time.Sleep(20 * time.Millisecond) {
		s.locked(func() {
			for ; next < len(s.events); next++ {
				if event, ok := s.events[next].(object); ok {
					_ = conn.WriteJSON(object{"envelope_id": strconv.Itoa(next), "type": event["type"], "payload": event["payload"]}) // the ping fails too
				}
			}
		})
		err = conn.WriteMessage(websocket.PingMessage, nil)
	}
}

func (s *slackChat) call(w http.ResponseWriter, r *http.Request) {
	method, token := r.PathValue("method"), "xoxb-"+chatSecret
	if method == "apps.connections.open" {
		token = "xapp-" + chatSecret
	}
	if method == "chat.postMessage" || method == "chat.update" {
		if status := s.trouble(); status != http.StatusOK {
			w.Header().Set("Retry-After", "2")
			w.WriteHeader(status)
			return
		}
	}
	answer := object{"error": "invalid_auth"}
	if r.FormValue("token") == token || r.Header.Get("Authorization") == "Bearer "+token {
		answer = s.answer(method, r.FormValue)
	}
	answer["ok"] = answer["error"] == nil
	respond(w, http.StatusOK, answer)
}

func (s *slackChat) answer(method string, field func(string) string) object {
	channel, _ := strconv.Atoi(strings.TrimPrefix(field("channel"), "C"))
	switch method {
	case "auth.test":
		return object{"user_id": s.user(theBot), "bot_id": "B1"}
	case "apps.connections.open":
		return object{"url": "ws" + strings.TrimPrefix(s.server.URL, "http") + "/socket"}
	case "conversations.info":
		return object{"channel": object{"id": field("channel"), "name": fmt.Sprint("room-", channel)}}
	case "conversations.replies": // a page may have fewer than the limit
		from, _ := strconv.Atoi(field("cursor"))
		for _, p := range s.posts[from:] {
			if p.root() == s.at(field("ts")) && ts(p) < field("latest") {
				return object{"messages": []object{s.wire(p)}, "has_more": true, "response_metadata": object{"next_cursor": strconv.Itoa(p.id)}}
			}
		}
		return object{"messages": []object{}}
	}
	card, old := s.read(field("blocks"), field("text")), s.at(field("ts"))
	switch {
	case channel == s.closed:
		return object{"error": "not_in_channel"}
	case method == "chat.postEphemeral":
		s.notes = append(s.notes, card.text)
		return object{"message_ts": "1"}
	case method == "chat.postMessage":
		card.channel, card.author, card.parent = channel, theBot, s.at(field("thread_ts"))
		old = s.add(card)
	case method != "chat.update":
		return object{"error": "unknown_method"}
	case old == nil || old.deleted:
		return object{"error": "message_not_found"}
	default:
		old.text, old.active, old.buttons = card.text, card.active, card.buttons
	}
	return object{"channel": field("channel"), "ts": ts(old)}
}

type slackElement struct {
	Type, URL, Value string
	ActionID         string `json:"action_id"`
	Text             json.RawMessage
	Elements         []slackElement
}

// read takes a message apart. Slack finds mentions in its text, and in no text element of its blocks.
func (s *slackChat) read(blocks, text string) post {
	card := post{active: text, buttons: map[string]string{}}
	var elements []slackElement
	if err := json.Unmarshal([]byte(blocks), &elements); err != nil || len(elements) > 50 || len(text) > 4000 {
		s.u.Errorf("Slack would refuse %q with %.200s: %v", text, blocks, err)
	}
	var ids []string
	for ; len(elements) > 0; elements = elements[1:] {
		var label struct{ Type, Text string }
		switch e := elements[0]; {
		case e.Type == "text" && json.Unmarshal(e.Text, &label.Text) == nil && label.Text != "":
			card.text += label.Text + "\n"
		case e.Type == "link":
			card.text += e.URL + "\n"
		case e.Type == "button" && json.Unmarshal(e.Text, &label) == nil && label.Type == "plain_text" && len(label.Text) <= 75 && !slices.Contains(ids, e.ActionID):
			card.buttons[label.Text], ids = e.Value, append(ids, e.ActionID)
		case (strings.HasPrefix(e.Type, "rich_text") || e.Type == "actions") && len(e.Elements) > 0 && len(e.Elements) <= 25:
			elements = append(elements, e.Elements...)
		default:
			s.u.Errorf("Slack would refuse or act on the element %+v", e)
		}
	}
	if len([]rune(card.text)) > 12000 {
		s.u.Errorf("Slack would refuse blocks of %d characters", len([]rune(card.text)))
	}
	return card
}
