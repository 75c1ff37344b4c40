package proxy

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"regexp"
)

const (
	// maxEvent bounds the one event, or the answer that is not a stream, that is
	// held in memory. A longer one passes unread.
	maxEvent = 16 << 20
	// maxModel bounds a model's name.
	maxModel = 200
)

// A meter is a writer that reads the figures in a good answer.
type meter struct {
	api    *API
	stream bool // server-sent events

	model   string
	used    Usage
	final   bool
	said    int    // bytes of the model's own words
	failure []byte // an event that reported an error

	pending []byte // the current event
	blank   bool   // the current line has nothing but its end, so far
	tooLong bool
}

func newMeter(api *API, stream bool) *meter { return &meter{api: api, stream: stream, blank: true} }

func (m *meter) Write(p []byte) (int, error) {
	for part := range bytes.Lines(p) {
		if m.tooLong = m.tooLong || len(m.pending)+len(part) > maxEvent; !m.tooLong {
			m.pending = append(m.pending, part...)
		}
		m.blank = m.blank && len(bytes.Trim(part, "\r\n")) == 0
		if part[len(part)-1] == '\n' {
			if m.stream && m.blank {
				m.flush()
			}
			m.blank = true
		}
	}
	return len(p), nil
}

// flush ends the current event.
func (m *meter) flush() {
	// Most events are a few words of the answer, which need no decoding.
	telling := func(word string) bool { return bytes.Contains(m.pending, []byte(word)) }
	m.said += m.words()
	if !m.tooLong && (telling(`"usage`) || telling(`"error"`) || telling(`"finishReason"`)) {
		m.read(m.data())
	}
	m.pending, m.tooLong = m.pending[:0], false
}

// spoken finds the model's words in an event of any API.
var spoken = regexp.MustCompile(`"(?:delta|text|thinking|partial_json|content|arguments)": ?"((?:[^"\\]|\\.)*)"`)

// words returns how many bytes of the current event are the model's. Most of a stream is wrapping.
func (m *meter) words() (n int) {
	if !m.stream || m.tooLong {
		return len(m.pending)
	}
	for _, at := range spoken.FindAllSubmatchIndex(m.pending, -1) {
		n += at[3] - at[2]
	}
	return n
}

func (m *meter) data() (data []byte) {
	if !m.stream {
		return m.pending
	}
	for line := range bytes.Lines(m.pending) {
		if value, ok := bytes.CutPrefix(line, []byte("data:")); ok {
			data = append(data, value...)
		}
	}
	return data
}

func (m *meter) read(data []byte) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	// Without server-sent events, Gemini streams an array.
	if bytes.HasPrefix(bytes.TrimSpace(data), []byte("[")) {
		_, _ = decoder.Token()
	}
	for decoder.More() {
		// A field of another type is left empty: "message" is text in an error.
		var e event
		if err := decoder.Decode(&e); err != nil {
			if _, mistyped := errors.AsType[*json.UnmarshalTypeError](err); !mistyped {
				return
			}
		}
		whole := cmp.Or(e.Message, e.Response, &e)
		m.model = cmp.Or(whole.Model, whole.ModelVersion, m.model)
		m.model = m.model[:min(len(m.model), maxModel)]
		m.final = m.api.count(&m.used, &e) && m.used != Usage{} || m.final
		if m.failure == nil && (e.Type == "error" || e.Error != nil || whole.Error != nil) {
			m.failure = bytes.Clone(data)
		}
	}
}
