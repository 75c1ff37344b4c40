package messages

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"
)

// A Parsed is one submission from the wire. If Err is set it must be refused,
// and holds what could be read, so that the refusal reaches who asked.
type Parsed struct {
	Submission
	Err error
}

// Limits on what a source may send.
const (
	MaxTasks   = 10_000 // in one message
	MaxWaiting = 5_000  // messages in the inbox
)

// CheckCount reports whether one message may hold that many tasks.
func CheckCount(tasks int) error {
	if tasks <= MaxTasks {
		return nil
	}
	return fmt.Errorf("the message holds %d tasks, and the limit is %d; none was taken", tasks, MaxTasks)
}

// Submissions are those of one inbox message. Each is parsed only when it is
// asked for, since it takes far more memory then.
type Submissions struct {
	items [][]byte
	whole *Parsed // in their place, for a message that is not an array of them
	size  int
}

// SplitSubmissions reads an inbox message: a JSON object, an array of them, or plain text.
// It finds at least one, unless the array is empty. An array of more than limit,
// which is MaxTasks or more, is one that must be refused.
func SplitSubmissions(data []byte, limit int) Submissions {
	one := func(p Parsed) Submissions { return Submissions{whole: &p, size: len(data)} }
	data = bytes.TrimPrefix(data, []byte("\ufeff"))
	body := bytes.TrimSpace(data)
	switch {
	case string(body) == "[]":
		return Submissions{}
	case bytes.HasPrefix(body, []byte("{")):
		return one(parseObject(body))
	case !startsArrayOfObjects(body):
		plain := Submission{Text: strings.ToValidUTF8(string(data), "\ufffd")}
		return one(Parsed{plain, plain.Check()})
	}
	var items [][]byte
	count := 0
	outlineOf(body, func(item []byte) {
		count++
		if count <= limit {
			items = append(items, bytes.TrimSpace(item))
		}
	})
	if count > limit {
		// It is answered where the first would have been. It has no key, so that the first can be sent again.
		first := parseObject(items[0])
		to := Submission{Channel: first.Channel, Sender: first.Sender, ReplyTo: first.ReplyTo}
		to.Text = Head(first.Text, MaxField)
		return one(Parsed{to, CheckCount(count)})
	}
	if !json.Valid(body) {
		return one(badJSON(body, json.Unmarshal(body, new(struct{}))))
	}
	return Submissions{items: items}
}

func startsArrayOfObjects(body []byte) bool {
	rest, isArray := bytes.CutPrefix(body, []byte("["))
	return isArray && bytes.HasPrefix(bytes.TrimLeft(rest, " \t\r\n\f"), []byte("{"))
}

// Len returns how many there are.
func (s Submissions) Len() int {
	if s.whole != nil {
		return 1
	}
	return len(s.items)
}

// Size returns how many bytes of the message one takes.
func (s Submissions) Size(i int) int {
	if s.whole != nil {
		return s.size
	}
	return len(s.items[i])
}

// Parse returns one of them.
func (s Submissions) Parse(i int) Parsed {
	if s.whole != nil {
		return *s.whole
	}
	return parseObject(s.items[i])
}

// ParseSubmissions returns all submissions of an inbox message.
func ParseSubmissions(data []byte) []Parsed {
	all := SplitSubmissions(data, MaxTasks)
	parsed := make([]Parsed, all.Len())
	for i := range parsed {
		parsed[i] = all.Parse(i)
	}
	return parsed
}

func badJSON(body []byte, err error) Parsed {
	return Parsed{Submission{Text: head(body, MaxField)}, fmt.Errorf("bad JSON: %w", err)}
}

// wireSubmission takes any JSON value for each field, so that one wrong type
// does not hide the key and reply_to, and its error can name the field.
type wireSubmission struct {
	Text            json.RawMessage `json:"text"`
	Task            json.RawMessage `json:"task"`
	Key             json.RawMessage `json:"key"`
	Project         json.RawMessage `json:"project"`
	Priority        json.RawMessage `json:"priority"`
	Tier            json.RawMessage `json:"access_tier"`
	Channel         json.RawMessage `json:"channel_id"`
	Chat            json.RawMessage `json:"chat_id"`
	Sender          json.RawMessage `json:"user_id"`
	RoomName        json.RawMessage `json:"room_name"`
	Target          json.RawMessage `json:"target_worker"`
	Requested       json.RawMessage `json:"requested_worker"`
	FanOut          json.RawMessage `json:"fan_out"`
	InteractionType json.RawMessage `json:"interaction_type"`
	Agent           json.RawMessage `json:"agent"`
	Model           json.RawMessage `json:"model"`
	Preset          json.RawMessage `json:"preset"`
	Candidates      json.RawMessage `json:"candidates"`
	Attachments     json.RawMessage `json:"attachments"`
	Unit            json.RawMessage `json:"unit"`
	ReplyTo         json.RawMessage `json:"reply_to"`
	Batch           json.RawMessage `json:"batch"`
	BatchBudget     json.RawMessage `json:"batch_budget"`
	MaxParallel     json.RawMessage `json:"max_parallel"`
	Retry           json.RawMessage `json:"retry"`
	After           json.RawMessage `json:"after"`
	Item            json.RawMessage `json:"item"`
	Issue           json.RawMessage `json:"issue"`
	Signal          json.RawMessage `json:"signal"`
	Own             json.RawMessage `json:"own"`
}

func parseObject(body []byte) Parsed {
	var w wireSubmission
	if body[0] != '{' {
		return badJSON(body, errors.New("each item of an array must be an object"))
	}
	if err := json.Unmarshal(body, &w); err != nil {
		return badJSON(body, err)
	}
	var f fields
	s := Submission{
		Text:            cmp.Or(f.text("text", w.Text), f.text("task", w.Task)),
		Key:             f.id("key", w.Key),
		Project:         f.text("project", w.Project),
		Priority:        Priority(strings.ToLower(f.text("priority", w.Priority))),
		Tier:            Tier(strings.ToLower(f.text("access_tier", w.Tier))),
		Channel:         cmp.Or(f.id("channel_id", w.Channel), f.id("chat_id", w.Chat)),
		Sender:          f.id("user_id", w.Sender),
		RoomName:        f.id("room_name", w.RoomName),
		Target:          cmp.Or(f.text("target_worker", w.Target), f.text("requested_worker", w.Requested)),
		FanOut:          typed[bool](&f, "fan_out", "bool", w.FanOut),
		InteractionType: f.text("interaction_type", w.InteractionType),
		Agent:           f.text("agent", w.Agent),
		Model:           f.text("model", w.Model),
		Preset:          f.text("preset", w.Preset),
		Candidates:      list[string](&f, "candidates", w.Candidates),
		Attachments:     list[Attachment](&f, "attachments", w.Attachments),
		Unit:            object[Unit](&f, "unit", w.Unit),
		ReplyTo:         f.opaque("reply_to", w.ReplyTo),
		Batch:           f.text("batch", w.Batch),
		BatchBudget:     typed[float64](&f, "batch_budget", "number", w.BatchBudget),
		MaxParallel:     f.count("max_parallel", w.MaxParallel),
		Retry:           typed[bool](&f, "retry", "bool", w.Retry),
		After:           f.ids("after", w.After),
		Item:            object[Item](&f, "item", w.Item),
		Issue:           object[IssueRef](&f, "issue", w.Issue),
		Signal:          f.text("signal", w.Signal),
		Own:             object[OwnRun](&f, "own", w.Own),
	}
	return Parsed{s, cmp.Or(f.err, s.Check())}
}

// fields converts the values of a wireSubmission and keeps the first error.
type fields struct{ err error }

func (f *fields) fail(format string, args ...any) {
	f.err = cmp.Or(f.err, fmt.Errorf(format, args...))
}

// head is Head, without a copy of the whole.
func head(raw []byte, limit int) string {
	return strings.ToValidUTF8(Head(string(raw[:min(len(raw), limit+1)]), limit), "\ufffd")
}

func typed[T string | bool | float64](f *fields, name, kind string, raw json.RawMessage) (none T) {
	if absent(raw) {
		return none
	}
	var value T
	if json.Unmarshal(raw, &value) != nil {
		f.fail("%s must be a %s, not %s", name, kind, head(raw, 40))
		return none
	}
	return value
}

func (f *fields) text(name string, raw json.RawMessage) string {
	if len(raw) > 0 && raw[0] == '"' && bytes.IndexByte(raw, '\\') < 0 && utf8.Valid(raw) {
		return string(raw[1 : len(raw)-1]) // there is nothing to decode
	}
	return typed[string](f, name, "string", raw)
}

func absent(raw json.RawMessage) bool { return len(raw) == 0 || string(raw) == "null" }

// id reads a string, or a number exactly as it was written: Telegram's ids do
// not survive a float.
func (f *fields) id(name string, raw json.RawMessage) (id string) {
	switch {
	case absent(raw):
	case raw[0] == '"':
		id = f.text(name, raw)
		// Decoding turns every broken character into this one, which would make two ids one.
		if strings.ContainsRune(id, utf8.RuneError) {
			f.fail("%s is not valid Unicode; send JSON as UTF-8", name)
			return ""
		}
	case raw[0] == '-' || '0' <= raw[0] && raw[0] <= '9':
		id = string(raw)
		if strings.ContainsAny(id, ".eE") { // a float may have lost digits, and 100.0 would not be 100
			f.fail("%s must be a string or a whole number, not %s; put it in quotes", name, Head(id, 40))
		}
	default:
		f.fail("%s must be a string or a number, not %s", name, head(raw, 40))
	}
	return id
}

// ids reads a list of ids, or one.
func (f *fields) ids(name string, raw json.RawMessage) (ids []string) {
	if absent(raw) {
		return nil
	} else if raw[0] != '[' {
		return []string{f.id(name, raw)}
	}
	for _, item := range list[json.RawMessage](f, name, raw) {
		ids = append(ids, f.id(name, item))
	}
	return ids
}

func (f *fields) count(name string, raw json.RawMessage) int {
	var number float64 // a data frame writes 2 as 2.0
	if !absent(raw) && (json.Unmarshal(raw, &number) != nil || number != float64(int32(number))) {
		f.fail("%s must be a whole number, not %s", name, head(raw, 40))
		return 0
	}
	return int(number)
}

func object[T any](f *fields, name string, raw json.RawMessage) *T {
	if absent(raw) {
		return nil
	}
	v := new(T)
	if err := DecodeRequest(raw, v); err != nil {
		f.fail("%s does not have the right shape: %s", name, head(raw, 80))
		return nil
	}
	return v
}

// opaque keeps JSON that is handed back later, on one line.
func (f *fields) opaque(name string, raw json.RawMessage) json.RawMessage {
	if absent(raw) {
		return nil
	}
	var compact bytes.Buffer
	if err := json.Compact(&compact, raw); err != nil {
		f.fail("bad JSON in %s: %v", name, err)
		return nil
	}
	if !utf8.Valid(raw) { // it goes into events, which a strict reader could then not parse
		f.fail("%s is not valid Unicode; send JSON as UTF-8", name)
		return nil
	}
	if compact.Len() > MaxReplyTo {
		f.fail("%s is %d bytes; the limit is %d", name, compact.Len(), MaxReplyTo)
		return nil
	}
	if depth := outlineOf(raw, nil).depth; depth > MaxDepth {
		f.fail("%s nests %d deep; the limit is %d", name, depth, MaxDepth)
		return nil
	}
	return bytes.Clone(compact.Bytes()) // the buffer has the size of what was sent, spaces and all
}

func list[T any](f *fields, name string, raw json.RawMessage) []T {
	if items := object[[]T](f, name, raw); items != nil {
		return *items
	}
	return nil
}
