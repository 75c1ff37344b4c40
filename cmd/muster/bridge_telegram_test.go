package main_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf16"
)

// telegramChat stands in for the Bot API. It refuses what that API's reference
// says that it refuses, and keeps an update until a poll names a later one.
type telegramChat struct {
	*chat
	server *httptest.Server
}

const telegramToken = "900:" + chatSecret

func newTelegram(u *user) *chat {
	t := &telegramChat{chat: &chat{u: u}}
	t.dialect, t.server = t, httptest.NewServer(t)
	u.Cleanup(t.server.Close)
	return t.chat
}

func (t *telegramChat) flags() (args, env []string) {
	return []string{"telegram", "--api", t.server.URL, "--token-file", t.u.write("tokens", "\uFEFF# the bot\r\nTOKEN=\""+telegramToken+"\"\r\n")}, nil
}

func (*telegramChat) user(n int) string { return strconv.Itoa(n) }
func (*telegramChat) botName() string   { return "@Muster_Bot" }

const supergroups = -1001000000000

func (t *telegramChat) wire(p *post) object {
	chat := object{"id": supergroups - p.channel, "type": "supergroup", "title": fmt.Sprint("room-", p.channel)}
	if p.channel == direct {
		chat["type"] = "private"
	}
	m := object{"message_id": p.id, "date": 1, "chat": chat, "text": p.text, "from": object{"id": p.author, "is_bot": p.author == robot || p.author == theBot}}
	if before, _, ok := strings.Cut(p.text, t.botName()); ok {
		m["entities"] = []object{{"type": "mention", "offset": len(utf16.Encode([]rune(before))), "length": len(t.botName())}}
	}
	if p.file != "" {
		m["document"] = object{"file_id": strconv.Itoa(p.id), "file_name": "notes.txt"}
		m["caption"], m["caption_entities"], m["text"], m["entities"] = m["text"], m["entities"], nil, nil
	}
	return m
}

func (t *telegramChat) message(p *post) any {
	m := t.wire(p)
	if p.parent != nil {
		m["reply_to_message"] = t.wire(p.parent)
	}
	return object{"update_id": len(t.events) + 1, "message": m}
}

func (t *telegramChat) press(p *post, user int, data string) any {
	return object{"update_id": len(t.events) + 1, "callback_query": object{"id": "q", "from": object{"id": user}, "message": t.wire(p), "data": data}}
}

func (t *telegramChat) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if id, isFile := strings.CutPrefix(r.URL.Path, "/file/bot"+telegramToken+"/"); isFile {
		t.serveFile(w, id)
		return
	}
	var result any
	status, refusal := http.StatusOK, ""
	number := func(name string) int { n, _ := strconv.Atoi(r.FormValue(name)); return n }
	switch method, _ := strings.CutPrefix(r.URL.Path, "/bot"+telegramToken+"/"); method {
	case "getMe":
		result = object{"id": theBot, "is_bot": true, "username": "muster_bot"}
	case "getFile":
		result = object{"file_path": r.FormValue("file_id")}
	case "getUpdates":
		result = t.poll(r, number("offset"), time.Duration(number("timeout"))*time.Second)
	case "answerCallbackQuery":
		if result = true; len([]rune(r.FormValue("text"))) > 200 {
			t.u.Errorf("Telegram would refuse the note %q", r.FormValue("text"))
		}
		t.locked(func() { t.notes = append(t.notes, r.FormValue("text")) })
	case "sendMessage", "editMessageText":
		t.locked(func() {
			if status = t.trouble(); status == http.StatusOK {
				result, status, refusal = t.write(supergroups-number("chat_id"), t.find(number("message_id")), r.FormValue)
			}
		})
	default:
		status = http.StatusUnauthorized
	}
	answer := object{"ok": true, "result": result}
	if status != http.StatusOK {
		answer = object{"ok": false, "error_code": status, "description": cmp.Or(refusal, http.StatusText(status))}
	}
	if status == http.StatusTooManyRequests {
		answer["parameters"] = object{"retry_after": 2}
	}
	if refusal == upgraded {
		answer["parameters"] = object{"migrate_to_chat_id": number("chat_id") - 1}
	}
	respond(w, status, answer)
}

func (t *telegramChat) poll(r *http.Request, offset int, timeout time.Duration) []any {
	t.locked(func() { clear(t.events[:max(offset-1, 0)]) })
	updates := []any{}
	for end := time.Now().Add(timeout); len(updates) == 0 && time.Now().Before(end) && r.Context().Err() == nil; time.Sleep(20 * time.Millisecond) {
		t.locked(func() { updates = append(updates, t.events...) })
		updates = slices.DeleteFunc(updates, func(e any) bool { return e == nil })
	}
	return updates
}

const upgraded = "Bad Request: group chat was upgraded to a supergroup chat"

func (t *telegramChat) write(channel int, old *post, field func(string) string) (result any, status int, refusal string) {
	card := t.read(field)
	switch {
	case channel == t.closed:
		return nil, http.StatusForbidden, "Forbidden: bot was kicked from the supergroup chat"
	case channel == t.moved:
		return nil, http.StatusBadRequest, upgraded
	case old == nil:
		var to struct {
			ID int `json:"message_id"`
		}
		_ = json.Unmarshal([]byte(field("reply_parameters")), &to) // without it, the message is in no thread
		card.channel, card.author, card.parent = channel, theBot, t.find(to.ID)
		old = t.add(card)
	case old.deleted:
		return nil, http.StatusBadRequest, "Bad Request: message to edit not found"
	case old.text == card.text && reflect.DeepEqual(old.buttons, card.buttons):
		return nil, http.StatusBadRequest, "Bad Request: message is not modified"
	default:
		old.text, old.active, old.buttons = card.text, card.active, card.buttons
	}
	return t.wire(old), http.StatusOK, ""
}

// read takes a message apart. Telegram finds mentions, commands and links everywhere but in code.
func (t *telegramChat) read(field func(string) string) post {
	card, units := post{text: field("text"), buttons: map[string]string{}}, utf16.Encode([]rune(field("text")))
	var entities []struct {
		Type           string
		Offset, Length int
	}
	var markup struct {
		Rows [][]map[string]string `json:"inline_keyboard"`
	}
	err := cmp.Or(json.Unmarshal([]byte(field("entities")), &entities), json.Unmarshal([]byte(cmp.Or(field("reply_markup"), "{}")), &markup))
	if err != nil || len(units) == 0 || len(units) > 4096 || field("parse_mode") != "" {
		t.u.Errorf("Telegram would refuse or parse a text of %d characters: %v", len(units), err)
	}
	for _, e := range entities {
		if part := units[e.Offset : e.Offset+e.Length]; e.Type == "pre" {
			clear(part)
		}
	}
	card.active = strings.ReplaceAll(string(utf16.Decode(units)), "\x00", "")
	for _, button := range slices.Concat(markup.Rows...) {
		if card.buttons[button["text"]] = button["callback_data"]; len(button["callback_data"]) > 64 {
			t.u.Errorf("Telegram would refuse the button %v", button)
		}
	}
	return card
}
